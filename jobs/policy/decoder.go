package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/errand-bot/errand/jobs/spelling"
	"github.com/errand-bot/errand/jobs/yamlfile"
	"github.com/errand-bot/errand/sandbox"
)

// decoder turns values into settings. It notes each mistake and carries on, so its methods return no errors.
type decoder struct {
	ceiling    Ceiling
	ecosystems Ecosystems
	// file is the one that is being read.
	file     File
	mistakes []*Error
	// muted is set while the key that is being read has no text, of which all further complaints would only follow.
	muted bool
}

// fields are the keys that a block may have.
type fields map[string]field

// field is how one key is read, with what the [Schema] says of it.
type field struct {
	shape shape
	about string
	read  func(yamlfile.Entry)
}

// into stores what a method of the decoder reads.
func into[T any](target *T, read func(yamlfile.Entry) T) func(yamlfile.Entry) {
	return func(e yamlfile.Entry) { *target = read(e) }
}

func (d *decoder) fail(line int, problem, fix string) {
	if !d.muted {
		d.mistakes = append(d.mistakes, &Error{Line: line, Problem: problem, Fix: fix})
	}
}

func (d *decoder) is(e yamlfile.Entry, want yamlfile.Kind, example string) bool {
	if e.Value.Kind != want {
		names := map[yamlfile.Kind]string{yamlfile.Empty: "empty", yamlfile.Text: "text", yamlfile.List: "a list", yamlfile.Map: "a block of settings"}
		problem := fmt.Sprintf("%s must be %s, but is %s", e.Key, names[want], names[e.Value.Kind])
		d.fail(e.Line, problem, "write it like "+example)
	}
	return e.Value.Kind == want
}

// faultyKeys are those of a block whose mistakes have been noted, so that what follows from them need not be.
type faultyKeys struct {
	all  bool
	keys []string
}

func (f faultyKeys) include(keys ...string) bool {
	return f.all || slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(f.keys, key) })
}

// block treats a key with no value as left out.
func (d *decoder) block(e yamlfile.Entry, example string, known fields) (faulty faultyKeys) {
	d.muted = false
	if !d.is(e, yamlfile.Map, example) {
		return faultyKeys{all: true}
	}
	for _, child := range e.Value.Entries {
		key, before := child.Key, len(d.mistakes)
		f, ok := known[key]
		if !ok {
			names := slices.Sorted(maps.Keys(known))
			d.fail(child.Line, fmt.Sprintf("unknown key %s in %s", quote(key), e.Key), suggest(key, names))
			key, _ = spelling.Nearest(key, names)
		} else if child.Value.Kind != yamlfile.Empty {
			f.read(child)
		}
		d.muted = false
		if len(d.mistakes) > before {
			faulty.keys = append(faulty.keys, key)
		}
	}
	return faulty
}

// inner is a field that is a block itself.
func (d *decoder) inner(about, example string, known fields) field {
	return field{blockOf(known), about, func(e yamlfile.Entry) { d.block(e, example, known) }}
}

func suggest(word string, names []string) string {
	if name, ok := spelling.Nearest(word, names); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of " + strings.Join(names, ", ")
}

var entryName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$`)

// named lists the entries of a block whose keys the user chooses.
func (d *decoder) named(e yamlfile.Entry, example string) []yamlfile.Entry {
	d.is(e, yamlfile.Map, example)
	for _, child := range e.Value.Entries {
		if !entryName.MatchString(child.Key) {
			d.fail(child.Line, quote(child.Key)+" cannot be a name", "use up to 64 letters, digits and _ . : -")
		}
	}
	return e.Value.Entries
}

func (d *decoder) text(e yamlfile.Entry, example string) string {
	if !d.is(e, yamlfile.Text, e.Key+": "+example) {
		d.muted = true
	}
	return e.Value.Text
}

func (d *decoder) boolean(e yamlfile.Entry) bool {
	switch strings.ToLower(d.text(e, "false")) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		d.fail(e.Line, fmt.Sprintf("%s cannot be %s", e.Key, quote(e.Value.Text)), "use true or false")
	}
	return false
}

func choice[T ~string](d *decoder, e yamlfile.Entry, options ...T) T {
	chosen := T(d.text(e, string(options[0])))
	if !slices.Contains(options, chosen) {
		var names []string
		for _, option := range options {
			names = append(names, string(option))
		}
		d.fail(e.Line, fmt.Sprintf("%s cannot be %s", e.Key, quote(string(chosen))), suggest(string(chosen), names))
	}
	return chosen
}

// duration reads Go's notation, or whole days. operatorKey is where the operator sets the limit.
func (d *decoder) duration(e yamlfile.Entry, limit time.Duration, operatorKey string) time.Duration {
	text := d.text(e, "30m")
	duration, ok := yamlfile.ParseDuration(text)
	if !ok || duration == 0 {
		d.fail(e.Line, fmt.Sprintf("%s cannot be %s", e.Key, quote(text)), "use a time such as 90s, 30m, 24h or 3d")
	} else if duration > limit {
		problem := fmt.Sprintf("%s is over the operator's limit of %s", e.Key, yamlfile.FormatDuration(limit))
		d.fail(e.Line, problem, "lower it, or "+askOperator(operatorKey, yamlfile.FormatDuration(duration)))
	}
	return duration
}

// list reads a list of text, in which a single item may stand alone. Each result carries its own line.
func (d *decoder) list(e yamlfile.Entry, example string) []yamlfile.Entry {
	if e.Value.Kind == yamlfile.Text {
		return []yamlfile.Entry{e}
	}
	d.is(e, yamlfile.List, e.Key+": "+example)
	var items []yamlfile.Entry
	for _, item := range e.Value.Items {
		if item.Kind != yamlfile.Text || item.Text == "" {
			d.fail(item.Line, "each item of "+e.Key+" must be text", "write it like "+e.Key+": "+example)
			continue
		}
		items = append(items, yamlfile.Entry{Key: e.Key, Line: item.Line, Value: item})
	}
	return items
}

func (d *decoder) globs(e yamlfile.Entry) []string {
	var globs []string
	for _, item := range d.list(e, `["src/**", "**/*.go"]`) {
		glob := d.relativePath(item)
		if strings.HasPrefix(glob, "!") || !doublestar.ValidatePattern(glob) {
			d.fail(item.Line, quote(glob)+" is not a glob", "close each [ and {, and do not start with !")
		}
		if glob == "." {
			glob = "**"
		}
		globs = append(globs, glob)
	}
	return globs
}

func (d *decoder) relativePath(e yamlfile.Entry) string {
	text := d.text(e, "path/from/the/root")
	if text == "" || path.IsAbs(text) || slices.Contains(strings.Split(text, "/"), "..") || strings.Contains(text, `\`) {
		problem := fmt.Sprintf("%s in %s is not a path inside the repository", quote(text), e.Key)
		d.fail(e.Line, problem, `write it from the repository's root, with / between folders and no leading / or ".."`)
	}
	return path.Clean(text)
}

// outputPath also accepts the sandbox's home folder, where a report does not litter the tree.
func (d *decoder) outputPath(e yamlfile.Entry) string {
	if name := path.Clean(e.Value.Text); strings.HasPrefix(name, sandbox.Home+"/") {
		return name
	}
	if path.IsAbs(e.Value.Text) {
		problem := fmt.Sprintf("%s in %s cannot be read back", quote(e.Value.Text), e.Key)
		d.fail(e.Line, problem, "use a path from the repository's root, or one under "+sandbox.Home)
		return e.Value.Text
	}
	return d.relativePath(e)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (d *decoder) env(e yamlfile.Entry) map[string]string {
	if !d.is(e, yamlfile.Map, "env: {NAME: value}") || len(e.Value.Entries) == 0 {
		return nil
	}
	env := map[string]string{}
	for _, variable := range e.Value.Entries {
		if !variableName.MatchString(variable.Key) {
			d.fail(variable.Line, quote(variable.Key)+" cannot name a variable", "write it like env: {NAME: value}")
		}
		env[variable.Key] = d.literal(variable.Value, "the value of "+variable.Key)
	}
	return env
}

// literal reads text that a process will receive.
func (d *decoder) literal(v *yamlfile.Value, what string) string {
	if v.Kind == yamlfile.List || v.Kind == yamlfile.Map {
		d.fail(v.Line, what+" must be text", "put it in quotes")
	}
	if strings.ContainsRune(v.Text, 0) {
		d.fail(v.Line, what+" holds a NUL character", "remove it")
	}
	return v.Text
}
