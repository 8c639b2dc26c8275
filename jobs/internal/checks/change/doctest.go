package change

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// isDoctestOf reports whether a test is the examples in a docstring of this file.
// pytest puts the module into its name, and unittest names it like the function that it is about.
func (f *file) isDoctestOf(t report.Case) bool {
	if f.rules().Doctest == nil || f.kind == Tests || !runnerNames(f.path, t) {
		return false
	}
	return slices.Contains(strings.Split(t.Declared, "."), asModule(f.path).word) ||
		!strings.HasPrefix(strings.ToLower(t.Declared), "test") && (f.doctest(base, t).file != nil || f.doctest(head, t).file != nil)
}

// doctest returns the examples under the function or class that a test is named after, or else all in the file.
func (f *file) doctest(s side, t report.Case) excerpt {
	o, text := f.outline(s), f.text[s]
	if found := o.functions[t.Declared[strings.LastIndex(t.Declared, ".")+1:]]; len(found) == 1 {
		text = strings.Join(o.raw[found[0].line:o.blockEnd(found[0].line)], "\n")
	}
	examples := strings.Join(f.rules().Doctest.FindAllString(text, -1), "\n")
	if examples == "" {
		return excerpt{}
	}
	return excerpt{file: f, body: examples, raw: examples}
}

func (f *file) doctestsChanged() bool {
	example := f.rules().Doctest
	return example != nil && !slices.Equal(example.FindAllString(f.text[base], -1), example.FindAllString(f.text[head], -1))
}
