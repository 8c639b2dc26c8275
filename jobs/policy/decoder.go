package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// decoder turns values into settings. It keeps the first problem and carries on, so its methods return no errors.
type decoder struct {
	ceiling Ceiling
	problem *Error
}

// fields says what to do with each key that a block may have.
type fields map[string]func(entry)

func (d *decoder) fail(line int, problem, fix string) {
	if d.problem == nil {
		d.problem = &Error{Line: line, Problem: problem, Fix: fix}
	}
}

func (d *decoder) is(e entry, want kind, example string) bool {
	if e.value.kind != want {
		names := map[kind]string{emptyKind: "empty", textKind: "text", listKind: "a list", mapKind: "a block of settings"}
		problem := fmt.Sprintf("%s must be %s, but is %s", e.key, names[want], names[e.value.kind])
		d.fail(e.line, problem, "write it like "+example)
	}
	return e.value.kind == want
}

// block treats a key with no value as left out.
func (d *decoder) block(e entry, example string, known fields) {
	if !d.is(e, mapKind, example) {
		return
	}
	for _, child := range e.value.entries {
		read, ok := known[child.key]
		if !ok {
			names := slices.Sorted(maps.Keys(known))
			d.fail(child.line, fmt.Sprintf("unknown key %s in %s", quote(child.key), e.key), suggest(child.key, names))
		} else if child.value.kind != emptyKind {
			read(child)
		}
	}
}

func suggest(word string, names []string) string {
	if name, ok := nearest(word, names); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of " + strings.Join(names, ", ")
}

var entryName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$`)

// named lists the entries of a block whose keys the user chooses.
func (d *decoder) named(e entry, example string) []entry {
	d.is(e, mapKind, example)
	for _, child := range e.value.entries {
		if !entryName.MatchString(child.key) {
			d.fail(child.line, quote(child.key)+" cannot be a name", "use up to 64 letters, digits and _ . : -")
		}
	}
	return e.value.entries
}

func (d *decoder) text(e entry, example string) string {
	d.is(e, textKind, e.key+": "+example)
	return e.value.text
}

func (d *decoder) boolean(e entry) bool {
	switch strings.ToLower(d.text(e, "false")) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		d.fail(e.line, fmt.Sprintf("%s cannot be %s", e.key, quote(e.value.text)), "use true or false")
	}
	return false
}

func choice[T ~string](d *decoder, e entry, options ...T) T {
	chosen := T(d.text(e, string(options[0])))
	if !slices.Contains(options, chosen) {
		var names []string
		for _, option := range options {
			names = append(names, string(option))
		}
		d.fail(e.line, fmt.Sprintf("%s cannot be %s", e.key, quote(string(chosen))), suggest(string(chosen), names))
	}
	return chosen
}

// duration reads Go's notation, or whole days. operatorKey is where the operator sets the limit.
func (d *decoder) duration(e entry, limit time.Duration, operatorKey string) time.Duration {
	text := d.text(e, "30m")
	duration, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		duration = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || duration <= 0 {
		d.fail(e.line, fmt.Sprintf("%s cannot be %s", e.key, quote(text)), "use a time such as 90s, 30m, 24h or 3d")
	} else if duration > limit {
		problem := fmt.Sprintf("%s is over the operator's limit of %s", e.key, formatDuration(limit))
		d.fail(e.line, problem, "lower it, or "+askOperator(operatorKey, formatDuration(duration)))
	}
	return duration
}

// list reads a list of text, in which a single item may stand alone. Each result carries its own line.
func (d *decoder) list(e entry, example string) []entry {
	if e.value.kind == textKind {
		return []entry{e}
	}
	d.is(e, listKind, e.key+": "+example)
	var items []entry
	for _, item := range e.value.items {
		if item.kind != textKind || item.text == "" {
			d.fail(item.line, "each item of "+e.key+" must be text", "write it like "+e.key+": "+example)
		}
		items = append(items, entry{key: e.key, line: item.line, value: item})
	}
	return items
}

func (d *decoder) globs(e entry) []string {
	var globs []string
	for _, item := range d.list(e, `["src/**", "**/*.go"]`) {
		glob := d.relativePath(item)
		if strings.HasPrefix(glob, "!") || !doublestar.ValidatePattern(glob) {
			d.fail(item.line, quote(glob)+" is not a glob", "close each [ and {, and do not start with !")
		}
		if glob == "." {
			glob = "**"
		}
		globs = append(globs, glob)
	}
	return globs
}

func (d *decoder) relativePath(e entry) string {
	text := d.text(e, "path/from/the/root")
	if text == "" || path.IsAbs(text) || slices.Contains(strings.Split(text, "/"), "..") || strings.Contains(text, `\`) {
		problem := fmt.Sprintf("%s in %s is not a path inside the repository", quote(text), e.key)
		d.fail(e.line, problem, `write it from the repository's root, with / between folders and no leading / or ".."`)
	}
	return path.Clean(text)
}

// outputPath also accepts the sandbox's home folder, where a report does not litter the tree.
func (d *decoder) outputPath(e entry) string {
	if name := path.Clean(e.value.text); strings.HasPrefix(name, homeDir+"/") {
		return name
	}
	if path.IsAbs(e.value.text) {
		problem := fmt.Sprintf("%s in %s cannot be read back", quote(e.value.text), e.key)
		d.fail(e.line, problem, "use a path from the repository's root, or one under "+homeDir)
	}
	return d.relativePath(e)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (d *decoder) env(e entry) map[string]string {
	if !d.is(e, mapKind, "env: {NAME: value}") || len(e.value.entries) == 0 {
		return nil
	}
	env := map[string]string{}
	for _, variable := range e.value.entries {
		if !variableName.MatchString(variable.key) {
			d.fail(variable.line, quote(variable.key)+" cannot name a variable", "write it like env: {NAME: value}")
		}
		env[variable.key] = d.literal(variable.value, "the value of "+variable.key)
	}
	return env
}

// literal reads text that a process will receive.
func (d *decoder) literal(v *value, what string) string {
	if v.kind == listKind || v.kind == mapKind {
		d.fail(v.line, what+" must be text", "put it in quotes")
	}
	if strings.ContainsRune(v.text, 0) {
		d.fail(v.line, what+" holds a NUL character", "remove it")
	}
	return v.text
}
