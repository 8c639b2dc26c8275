package worktree

import (
	"context"
	"slices"
	"strings"
)

// namedObject is a ref and what it names.
type namedObject struct{ id, name string }

// refList is written as git's packed-refs is: on each line an id, a space and a full name.
type refList []namedObject

const refFormat = "--format=%(objectname) %(refname)"

// parseRefs passes over any line that is not a ref.
func parseRefs(text string) (list refList) {
	for line := range strings.SplitSeq(text, "\n") {
		id, name, _ := strings.Cut(line, " ")
		if len(id) == 40 && strings.HasPrefix(name, "refs/") {
			list = append(list, namedObject{id, name})
		}
	}
	return list
}

func (l refList) String() string {
	var text strings.Builder
	for _, ref := range l {
		text.WriteString(ref.id + " " + ref.name + "\n")
	}
	return text.String()
}

func (l refList) ids() []string {
	ids := make([]string, len(l))
	for i, ref := range l {
		ids[i] = ref.id
	}
	return ids
}

// under returns the refs whose names begin with prefix.
func (l refList) under(prefix string) refList {
	return slices.DeleteFunc(slices.Clone(l), func(ref namedObject) bool { return !strings.HasPrefix(ref.name, prefix) })
}

// refs lists the mirror's refs, or those below some folders of them.
func (m *Mirror) refs(ctx context.Context, folders ...string) (refList, error) {
	out, err := m.call(nil, append([]string{"for-each-ref", refFormat}, folders...)...).run(ctx)
	return parseRefs(out), err
}

// without returns the items that others lacks.
func without[T comparable](items, others []T) []T {
	unwanted := setOf(others)
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return unwanted[item] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
