package rust

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// testItem is an item under #[cfg(test)] or #[test], with its attributes and doc comments.
type testItem struct {
	start, end int
	// scope names the modules and impl blocks around it.
	scope string
}

// Source is a file whose inline tests have been found.
type Source struct {
	text  string
	items []testItem
	// ends maps each scope to the offset at which it closes.
	ends map[string]int
}

var (
	testAttribute = regexp.MustCompile(`^#\s*\[\s*(cfg\s*\(\s*(all\s*\(\s*)?test\s*[,)]|(\w+::)*(test|rstest)\s*[\](])`)
	scopeOpening  = regexp.MustCompile(`(?:^|\s)((?:mod|impl)[\s<][^{;]*)$`)
	literal       = regexp.MustCompile(`^(?:"(?s:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\])')`)
	rawString     = regexp.MustCompile(`^r(#*)"`)
)

// blankOut replaces comments and literals with spaces, so that brackets can be counted.
func blankOut(text string) string {
	blank := []byte(text)
	for i := 0; i < len(text); {
		n := opaqueLength(text[i:])
		for j := i; j < i+n; j++ {
			blank[j] = ' '
		}
		i += max(n, 1)
	}
	return string(blank)
}

func opaqueLength(rest string) int {
	through := func(from int, closer string) int {
		if i := strings.Index(rest[from:], closer); i >= 0 {
			return from + i + len(closer)
		}
		return len(rest)
	}
	switch {
	case strings.HasPrefix(rest, "//"):
		return through(0, "\n")
	case strings.HasPrefix(rest, "/*"):
		for i, depth := 0, 0; i+1 < len(rest); i++ {
			switch rest[i : i+2] {
			case "/*":
				depth, i = depth+1, i+1
			case "*/":
				depth, i = depth-1, i+1
				if depth == 0 {
					return i + 1
				}
			}
		}
		return len(rest)
	case rest[0] == '"' || rest[0] == '\'':
		return len(literal.FindString(rest))
	case rest[0] == 'r':
		if m := rawString.FindStringSubmatch(rest); m != nil {
			return through(len(m[0]), `"`+m[1])
		}
	}
	return 0
}

// endOfItem returns the offset after the item that starts at from.
func endOfItem(blank string, from int) int {
	depth := 0
	for i := from; i < len(blank); i++ {
		switch blank[i] {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
			if depth < 0 {
				return i
			}
			if depth == 0 && blank[i] == '}' && !strings.HasPrefix(strings.TrimLeft(blank[i+1:], " "), ";") {
				return i + 1
			}
		case ';':
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(blank)
}

// Parse finds the inline tests in the text of a file. It counts brackets, and is no parser of the language.
func Parse(text string) Source {
	f := Source{text: text, ends: map[string]int{"": len(text)}}
	blank, scopes := blankOut(text), []string{""}
	itemStart := 0 // just after the previous item
	for i := 0; i < len(blank); i++ {
		scope := scopes[len(scopes)-1]
		switch blank[i] {
		case '#':
			if testAttribute.MatchString(blank[i:]) {
				end := endOfItem(blank, i)
				f.items = append(f.items, testItem{startOfItem(text, blank, itemStart), end, scope})
				i, itemStart = end-1, end
			} else if strings.HasPrefix(blank[i:], "#![") { // An inner attribute belongs to the scope, not the next item.
				i += max(strings.IndexByte(blank[i:], ']'), 0)
				itemStart = i + 1
			}
		case '{':
			if m := scopeOpening.FindStringSubmatch(blank[itemStart:i]); m != nil && !strings.Contains(blank[itemStart:i], "fn ") {
				scopes = append(scopes, scope+"/"+strings.Join(strings.Fields(m[1]), " "))
			} else {
				i = max(endOfItem(blank, i)-1, i)
			}
			itemStart = i + 1
		case '}':
			if len(scopes) > 1 {
				f.ends[scope], scopes = i, scopes[:len(scopes)-1]
			}
			itemStart = i + 1
		case ';':
			itemStart = i + 1
		}
	}
	return f
}

// startOfItem finds an item's first attribute, or the doc comments above that, after the previous item.
func startOfItem(text, blank string, previous int) int {
	start := len(blank) - len(strings.TrimLeft(blank[previous:], " \t\r\n"))
	for {
		before := strings.TrimRight(text[previous:start], " \t\r\n")
		line := before[strings.LastIndexByte(before, '\n')+1:]
		if !strings.HasPrefix(strings.TrimSpace(line), "///") {
			return start
		}
		start = previous + len(before) - len(strings.TrimLeft(line, " \t"))
	}
}

// IsEmpty reports whether no text was parsed.
func (f Source) IsEmpty() bool { return f.text == "" }

// HasTests reports whether the file has any test item.
func (f Source) HasTests() bool { return len(f.items) > 0 }

// Tests is the text of the test items alone.
func (f Source) Tests() string {
	var b strings.Builder
	for _, item := range f.items {
		b.WriteString(f.text[item.start:item.end] + "\n")
	}
	return b.String()
}

// TestsInPlace is the text of the test items, each on the lines that it has in the file.
func (f Source) TestsInPlace() string {
	var b strings.Builder
	done := 0
	for _, item := range f.items {
		before := f.text[done:item.start]
		margin := len(before) - len(strings.TrimRight(before, " \t"))
		b.WriteString(strings.Repeat("\n", strings.Count(before, "\n")))
		b.WriteString(f.text[item.start-margin : item.end])
		done = item.end
	}
	return b.String()
}

// WithTestsOf returns f's code with other's test items. They take the places of f's own, scope by scope and in order,
// which keeps the difference small. Those of a scope that f lacks are left out.
func (f Source) WithTestsOf(other Source) string {
	type splice struct {
		start, end int
		text       string
	}
	waiting := map[string][]string{}
	for _, item := range other.items {
		waiting[item.scope] = append(waiting[item.scope], other.text[item.start:item.end])
	}
	var splices []splice
	for _, item := range f.items {
		s := splice{start: item.start, end: item.end}
		if queue := waiting[item.scope]; len(queue) > 0 {
			s.text = queue[0]
			waiting[item.scope] = queue[1:]
		}
		splices = append(splices, s)
	}
	for scope, queue := range waiting {
		if end, ok := f.ends[scope]; ok && len(queue) > 0 {
			splices = append(splices, splice{end, end, "\n" + strings.Join(queue, "\n\n") + "\n"})
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var b strings.Builder
	done := 0
	for _, s := range splices {
		b.WriteString(f.text[done:s.start] + s.text)
		done = s.end
	}
	return b.String() + f.text[done:]
}
