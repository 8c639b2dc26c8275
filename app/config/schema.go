package config

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// schema is as much of JSON Schema as the settings need.
type schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Type       []string           `json:"type"`
	Enum       []any              `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Minimum    *int               `json:"minimum,omitempty"`
	Default    any                `json:"default,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Others     any                `json:"additionalProperties,omitempty"` // false, or a schema
}

// enums are the values that settings can have, by key, with [] for the items of a list.
type enums map[string][]string

func choices(presets []string) enums {
	return enums{
		"profiles.*.workspace.lifetime": {LifetimeFresh, LifetimeShared},

		"publish":                      {PublishAuto, PublishApprove},
		"github.mode":                  {ModeWebhook, ModePoll},
		"model.provider":               providers,
		"egress.max_mode":              {EgressClosed, EgressAllowlist, EgressUnrestricted},
		"sandbox.backend":              backends,
		"sandbox.min_isolation":        isolations,
		"sandbox.kubernetes.isolation": isolations[1:],
		"sandbox.ssh.egress":           {EgressFromServer, EgressFromMachine},
		"log.format":                   {"text", "json"},
		"log.level":                    {"debug", "info", "warn", "error"},
		"egress.presets[]":             presets,

		"profiles.*.engine":           engines,
		"profiles.*.model.provider":   providers,
		"profiles.*.capabilities[]":   capabilities,
		"profiles.*.egress.mode":      {EgressClosed, EgressAllowlist, EgressUnrestricted},
		"profiles.*.egress.presets[]": presets,
	}
}

// Schema returns a JSON Schema of the operator's file, for editors. It knows the keys, their types and the choices;
// only [Parse] knows how settings bear on each other.
func Schema(presets ...string) ([]byte, error) {
	root := choices(presets).schemaOf(reflect.ValueOf(fixedDefaults()).Elem(), "")
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = "The operator's errand.yml"
	content, err := json.MarshalIndent(root, "", "  ")
	return append(content, '\n'), err
}

// schemaOf describes the setting whose default is v.
func (e enums) schemaOf(v reflect.Value, key string) *schema {
	var s *schema
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		return e.schemaOf(reflect.Zero(t.Elem()), key)
	case reflect.Struct:
		s = &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
		for _, field := range settingsOf(t) {
			s.Properties[field.name] = e.schemaOf(v.FieldByIndex(field.Index), yamlfile.Child(key, field.name))
		}
	case reflect.Map:
		s = &schema{Type: []string{"object"}, Others: e.schemaOf(reflect.Zero(t.Elem()), key+".*")}
	case reflect.Slice:
		s = &schema{Type: []string{"array"}, Items: e.schemaOf(reflect.Zero(t.Elem()), key+"[]")}
	default:
		s = scalarSchema(v)
		if v.IsZero() {
			s.Default = nil
		}
	}
	// A key with no value takes its default.
	s.Type = append(s.Type, "null")
	if names := e[key]; names != nil {
		for _, name := range names {
			s.Enum = append(s.Enum, name)
		}
		s.Enum = append(s.Enum, nil)
	}
	return s
}

func scalarSchema(v reflect.Value) *schema {
	switch value := v.Interface().(type) {
	case time.Duration:
		const pattern = `^(0|([0-9.]+ *(d|h|m|s|ms|us|µs|ns) *)+)$`
		return &schema{Type: []string{"string", "integer"}, Pattern: pattern, Default: formatDuration(value)}
	case Size:
		return &schema{Type: []string{"string"}, Pattern: `^[0-9.]+ *[A-Za-z]+$`, Default: value.String()}
	case USD:
		return &schema{Type: []string{"number", "string"}, Pattern: `^\$?[0-9.]+$`, Minimum: new(0), Default: value}
	case float64:
		return &schema{Type: []string{"number"}, Minimum: new(0), Default: value}
	case int, int64:
		return &schema{Type: []string{"integer"}, Minimum: new(0), Default: value}
	case bool:
		return &schema{Type: []string{"boolean"}, Default: value}
	}
	return &schema{Type: []string{"string", "number"}, Default: v.String()}
}
