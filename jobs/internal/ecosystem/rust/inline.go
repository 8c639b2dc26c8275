package rust

import (
	"path"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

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

// InlineTests finds the items under #[cfg(test)] or #[test], with their attributes and doc comments. It counts brackets,
// and is no parser of the language.
func InlineTests(text string) source.Inline {
	f := source.Inline{Text: text, ScopeEnds: map[string]int{"": len(text)}}
	blank, scopes := blankOut(text), []string{""}
	itemStart := 0 // just after the previous item
	for i := 0; i < len(blank); i++ {
		scope := scopes[len(scopes)-1]
		switch blank[i] {
		case '#':
			if testAttribute.MatchString(blank[i:]) {
				end := endOfItem(blank, i)
				f.Items = append(f.Items, source.TestItem{Start: startOfItem(text, blank, itemStart), End: end, Scope: scope})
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
				f.ScopeEnds[scope] = i
				scopes = scopes[:len(scopes)-1]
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

// isTestModule reports whether a file is, or is inside, a module declared as "#[cfg(test)] mod name;". Every version
// that declares the module must mark it, so that code cannot be passed off as tests.
func isTestModule(name string, versions func(name string) []string) bool {
	for module := strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod"); module != "."; module = path.Dir(module) {
		declaration := regexp.MustCompile(`\bmod\s+` + regexp.QuoteMeta(path.Base(module)) + `\s*;`)
		dir := path.Dir(module)
		asTest, asCode := false, false
		for _, parent := range []string{dir + ".rs", dir + "/mod.rs", dir + "/lib.rs", dir + "/main.rs"} {
			for _, text := range versions(path.Clean(parent)) {
				if declaration.MatchString(text) {
					marked := declaration.MatchString(InlineTests(text).Tests())
					asTest, asCode = asTest || marked, asCode || !marked
				}
			}
		}
		if asTest && !asCode {
			return true
		}
	}
	return false
}
