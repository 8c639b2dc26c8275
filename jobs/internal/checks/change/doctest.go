package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

var doctestExample = regexp.MustCompile(`(?m)^[ \t]*>>> .*(?:\n[ \t]*[^\s"'].*|\n[ \t]*["'][^"'].*)*`)

// isDoctestOf reports whether a test is the examples in a docstring of this file. pytest names it by its dotted path.
func (f *file) isDoctestOf(t report.Case) bool {
	return path.Ext(f.path) == ".py" && f.kind != Tests && runnerNames(f.path, t) &&
		slices.Contains(strings.Split(t.Declared, "."), asModule(f.path).word)
}

// doctest returns the examples under the function or class that a test is named after, or else all in the file.
func (f *file) doctest(s side, t report.Case) excerpt {
	o, text := f.outline(s), f.text[s]
	if found := o.functions[t.Declared[strings.LastIndex(t.Declared, ".")+1:]]; len(found) == 1 {
		text = strings.Join(o.raw[found[0].line:o.blockEnd(found[0].line)], "\n")
	}
	examples := strings.Join(doctestExample.FindAllString(text, -1), "\n")
	if examples == "" {
		return excerpt{}
	}
	return excerpt{file: f, body: examples, raw: examples}
}

func (f *file) doctestsChanged() bool {
	return path.Ext(f.path) == ".py" &&
		!slices.Equal(doctestExample.FindAllString(f.text[base], -1), doctestExample.FindAllString(f.text[head], -1))
}
