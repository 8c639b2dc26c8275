package worktree

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var abbreviation = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// Version returns the commit that people mean by a tag, with or without its "v" or its project's name, or by the
// beginning of an id. It is empty if they can mean none.
func (r *Repo) Version(ctx context.Context, name string) (string, error) {
	tags := r.mirror.showing().refs.under(tagRefs)
	number := strings.TrimLeft(name, "vV")
	var object string
	for _, ending := range []string{tagRefs + name, tagRefs + "v" + number, tagRefs + number, tagRefs + "v" + number + ".0", tagRefs + number + ".0",
		"-" + number, "-v" + number} {
		if i := slices.IndexFunc(tags, func(tag namedObject) bool { return strings.HasSuffix(tag.name, ending) }); i >= 0 && object == "" {
			object = tags[i].id
		}
	}
	if object == "" && !abbreviation.MatchString(name) {
		return "", nil
	} else if object == "" {
		object = name
	}
	commit, err := r.call("rev-parse", "--verify", "--quiet", object+"^{commit}").run(ctx)
	if _, unknown := errors.AsType[*gitError](err); unknown {
		return "", nil
	}
	return strings.TrimSpace(commit), err
}

// Midpoints returns the commits that a bad one reaches and no good one does, itself included. The first is the one whose
// result would rule out the most of the others.
func (r *Repo) Midpoints(ctx context.Context, bad string, good ...string) ([]string, error) {
	out, err := r.call("rev-list", "--bisect-all", "--stdin").walking([]string{bad}, good).run(ctx)
	var commits []string
	for line := range strings.Lines(out) {
		commits = append(commits, strings.Fields(line)[0])
	}
	return commits, err
}
