package source

import (
	"cmp"
	"slices"
	"strings"
)

// Inline is a file of code in which the tests have been found, for a language that keeps the two together.
type Inline struct {
	Text  string
	Items []TestItem
	// ScopeEnds maps each scope to the offset at which it closes. The whole file is the scope "".
	ScopeEnds map[string]int
}

// TestItem is a declaration that exists only for the tests, by its offsets.
type TestItem struct {
	Start, End int
	// Scope names the blocks around it.
	Scope string
}

// IsEmpty reports whether no text was parsed.
func (f Inline) IsEmpty() bool { return f.Text == "" }

// HasTests reports whether the file has any test item.
func (f Inline) HasTests() bool { return len(f.Items) > 0 }

// Tests is the text of the test items alone.
func (f Inline) Tests() string {
	var b strings.Builder
	for _, item := range f.Items {
		b.WriteString(f.Text[item.Start:item.End] + "\n")
	}
	return b.String()
}

// TestsInPlace is the text of the test items, each on the lines that it has in the file.
func (f Inline) TestsInPlace() string {
	var b strings.Builder
	done := 0
	for _, item := range f.Items {
		before := f.Text[done:item.Start]
		margin := len(before) - len(strings.TrimRight(before, " \t"))
		b.WriteString(strings.Repeat("\n", strings.Count(before, "\n")))
		b.WriteString(f.Text[item.Start-margin : item.End])
		done = item.End
	}
	return b.String()
}

// WithTestsOf returns f's code with other's test items. They take the places of f's own, scope by scope and in order,
// which keeps the difference small. Those of a scope that f lacks are left out.
func (f Inline) WithTestsOf(other Inline) string {
	type splice struct {
		start, end int
		text       string
	}
	waiting := map[string][]string{}
	for _, item := range other.Items {
		waiting[item.Scope] = append(waiting[item.Scope], other.Text[item.Start:item.End])
	}
	var splices []splice
	for _, item := range f.Items {
		s := splice{start: item.Start, end: item.End}
		if queue := waiting[item.Scope]; len(queue) > 0 {
			s.text = queue[0]
			waiting[item.Scope] = queue[1:]
		}
		splices = append(splices, s)
	}
	for scope, queue := range waiting {
		if end, ok := f.ScopeEnds[scope]; ok && len(queue) > 0 {
			splices = append(splices, splice{end, end, "\n" + strings.Join(queue, "\n\n") + "\n"})
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var b strings.Builder
	done := 0
	for _, s := range splices {
		b.WriteString(f.Text[done:s.start] + s.text)
		done = s.end
	}
	return b.String() + f.Text[done:]
}
