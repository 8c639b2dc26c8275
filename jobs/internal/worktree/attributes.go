package worktree

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Git converts a file as it writes it, and converts it back as it adds it. Where the two do not cancel out, a file that
// nobody touched seems changed in every line. That happens in two ways: the file was committed against its own
// attributes (see [Repo.unnormalized]), or the attributes have been edited since the file was written. Each such file gets a
// line in info/attributes, which outranks the repository's own, both for Errand's git and for the agent's.

// converting are the attributes by which git itself converts a file. A filter needs config, and Errand's git has none.
var converting = []string{"text", "crlf", "eol", "ident", "working-tree-encoding"}

// unconverted has git write and add a file byte for byte.
const unconverted = "-text -ident !working-tree-encoding"

// conversion has the state of each converting attribute of one file, as git check-attr prints it.
type conversion map[string]string

// String spells it as a line of attributes does.
func (c conversion) String() string {
	var words []string
	for _, name := range converting {
		switch state := c[name]; state {
		case "set":
			words = append(words, name)
		case "unset":
			words = append(words, "-"+name)
		case "":
			words = append(words, "!"+name)
		default:
			words = append(words, name+"="+state)
		}
	}
	return strings.Join(words, " ")
}

// attributes returns the states of the named attributes for those of the paths that have any.
func (i index) attributes(ctx context.Context, paths []string, names ...string) (map[string]conversion, error) {
	out, err := i.call(append([]string{"check-attr", "--cached", "-z", "--stdin"}, names...)...).reading(nulList(paths)).run(ctx)
	found := map[string]conversion{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) { // path, attribute, state
		if len(fields) < 3 || fields[2] == "unspecified" {
			continue
		}
		if found[fields[0]] == nil {
			found[fields[0]] = conversion{}
		}
		found[fields[0]][fields[1]] = fields[2]
	}
	return found, err
}

func (r *Repo) attributes(ctx context.Context, commit string, paths []string, names ...string) (map[string]conversion, error) {
	index, err := r.newIndex(ctx, commit)
	if err != nil {
		return nil, err
	}
	defer index.remove()
	return index.attributes(ctx, paths, names...)
}

func editsAttributes(differences []Change) bool {
	return slices.ContainsFunc(differences, func(d Change) bool { return path.Base(d.Path) == attributesFile })
}

// pins returns, for each changed file whose conversion the work has altered, the one under which it was written.
func (r *Repo) pins(ctx context.Context, at Checkpoint) (map[string]string, error) {
	differences, err := r.Differences(ctx, at.Start, at.Commit)
	if err != nil || !editsAttributes(differences) {
		return nil, err
	}
	// A merge writes files under the attributes that it brings.
	if _, merged, err := r.agentCommits(ctx, at.Commit, at.Start); err != nil || len(merged) > 0 {
		return nil, err
	}
	edited := pathsOf(slices.DeleteFunc(differences, func(d Change) bool { return !d.Old.Exists() || !d.New.Exists() }))
	before, err := r.attributes(ctx, at.Start, edited, converting...)
	if err != nil {
		return nil, err
	}
	after, err := r.attributes(ctx, at.Commit, edited, converting...)
	pins := map[string]string{}
	for _, name := range edited {
		if !maps.Equal(before[name], after[name]) {
			pins[name] = before[name].String()
		}
	}
	return pins, err
}

// keepBytes gives the sandbox the overrides for a checkpoint, and for further commits whose files it is about to have.
func (w *Worktree) keepBytes(ctx context.Context, at Checkpoint, also ...string) error {
	overrides, err := w.repo.pins(ctx, at)
	if err != nil {
		return err
	}
	w.overrides = map[string]string{}
	maps.Copy(w.overrides, overrides)
	for _, commit := range slices.Compact(append([]string{at.Start, at.Commit}, also...)) {
		unnormalized, err := w.repo.unnormalized(ctx, commit)
		if err != nil {
			return err
		}
		for _, name := range unnormalized {
			w.overrides[name] = unconverted
		}
	}
	return w.sendOverrides(ctx)
}

// pinEdited follows an edit to the attributes, and reports whether the files must be captured again.
func (w *Worktree) pinEdited(ctx context.Context, now Checkpoint) (again bool, err error) {
	pins, err := w.repo.pins(ctx, now)
	maps.DeleteFunc(pins, func(name, _ string) bool { return w.overrides[name] != "" })
	if err != nil || len(pins) == 0 {
		return false, err
	}
	maps.Copy(pins, w.overrides)
	w.overrides = pins
	return true, w.sendOverrides(ctx, "reread")
}

func (w *Worktree) sendOverrides(ctx context.Context, args ...string) error {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.overrides)) {
		lines.WriteString(attributePattern(name) + " " + w.overrides[name] + "\n")
	}
	digest := shortDigest(lines.String())
	if digest == w.overridden || (lines.Len() == 0 && w.overridden == "") {
		return nil
	}
	_, err := w.run(ctx, strings.NewReader("# "+digest+"\n"+lines.String()), append([]string{"override"}, args...)...)
	if err == nil {
		w.overridden = digest
	}
	return err
}

var wildcard = regexp.MustCompile(`[*?\[\\]`)

// attributePattern matches one path and no other. It is quoted as in C, which git undoes before it reads wildcards.
func attributePattern(name string) string {
	pattern := []byte(`"/`)
	for _, b := range []byte(wildcard.ReplaceAllString(name, `\$0`)) {
		if b < ' ' || b == '"' || b == '\\' || b > '~' {
			pattern = fmt.Appendf(pattern, `\%03o`, b)
		} else {
			pattern = append(pattern, b)
		}
	}
	return string(pattern) + `"`
}
