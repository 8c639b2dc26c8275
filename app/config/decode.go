package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// A decoder fills a Config from a file's values. Errors never quote a value, which could be a misplaced secret.
type decoder struct {
	*report
	// dir is the file's folder, from which relative paths start.
	dir string
}

// decode leaves v as it is for an empty value, which thus means the default.
func (d decoder) decode(value *yamlfile.Value, v reflect.Value, key string) {
	if value.Kind == yamlfile.Empty {
		return
	}
	if !d.given(key) {
		d.lines[key] = value.Line
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(value, v.Elem(), key)
	case reflect.Struct, reflect.Map:
		if value.Kind == yamlfile.Map {
			d.decodeSection(value.Entries, v, key)
		} else {
			d.at(key, "must be a section: write its settings as `key: value`, one on each line")
		}
	case reflect.Slice:
		if value.Kind == yamlfile.List {
			d.decodeList(value.Items, v, key)
		} else {
			d.at(key, "must be a list: write [first, second], or [] for none")
		}
	default:
		text := value.Text
		if value.Block && v.Type() != reflect.TypeFor[settings.Content]() {
			text = strings.TrimSpace(text)
		}
		if want, ok := setScalar(v, text); !ok || value.Kind != yamlfile.Text {
			d.at(key, "must be %s", want)
		}
	}
}

func (d decoder) decodeSection(entries []yamlfile.Entry, v reflect.Value, section string) {
	for _, entry := range entries {
		key := yamlfile.Child(section, entry.Key)
		if entry.Value.Kind != yamlfile.Empty || v.Kind() == reflect.Map {
			d.lines[key] = entry.Line
		}
		if v.Kind() == reflect.Map {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			element := reflect.New(v.Type().Elem()).Elem()
			d.decode(entry.Value, element, key)
			v.SetMapIndex(reflect.ValueOf(entry.Key), element)
			continue
		}
		fields := settingsOf(v.Type())
		if i := slices.IndexFunc(fields, func(s setting) bool { return s.name == entry.Key }); i >= 0 {
			field := v.FieldByIndex(fields[i].Index)
			d.decode(entry.Value, field, key)
			if fields[i].Tag.Get("path") == "host" {
				d.resolve(field, key)
			}
		} else if len(d.errors) < maxErrors {
			d.atLine(entry.Line, "unknown key %.60q; %s", key, adviseOnKey(section, entry.Key, v.Type()))
		}
	}
}

func (d decoder) decodeList(items []*yamlfile.Value, v reflect.Value, key string) {
	v.SetZero()
	for i, item := range items {
		element := reflect.New(v.Type().Elem()).Elem()
		d.decode(item, element, yamlfile.Item(key, i))
		v.Set(reflect.Append(v, element))
	}
}

// setScalar also returns what such a value looks like.
func setScalar(v reflect.Value, text string) (want string, ok bool) {
	switch p := v.Addr().Interface().(type) {
	case *time.Duration:
		*p, ok = yamlfile.ParseDuration(text)
		return "a duration with a unit, such as 30s, 10m, 2h or 14d", ok
	case *Size:
		*p, ok = parseSize(text)
		return "a size with a unit, such as 512KiB, 50MB or 4GiB", ok
	case *USD:
		n, ok := parseNumber(strings.TrimPrefix(text, "$"))
		*p = USD(n)
		return "an amount in dollars, such as 10 or 2.50", ok
	case *float64:
		*p, ok = parseNumber(text)
		return "a number, such as 2 or 0.5", ok
	case *int, *int64:
		n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, v.Type().Bits()-1)
		v.SetInt(int64(n))
		return "a whole number that is not negative, such as 4", err == nil
	case *Text:
		*p = Text(strings.TrimSpace(text))
		return "text", true
	case *settings.Content:
		*p = settings.Content(text)
		return "text", true
	case *bool:
		*p = strings.EqualFold(text, "true")
		return "true or false", *p || strings.EqualFold(text, "false")
	}
	v.SetString(text)
	return "one line of text", !strings.ContainsFunc(text, unicode.IsControl)
}

// A setting is a struct's field under its name in the file.
type setting struct {
	reflect.StructField
	name string
}

func settingsOf(section reflect.Type) []setting {
	var found []setting
	for _, field := range reflect.VisibleFields(section) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			found = append(found, setting{field, name})
		}
	}
	return found
}
