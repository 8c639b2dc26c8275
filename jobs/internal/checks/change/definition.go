package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// definition is a test's source in a changed file, without its name. It is zero for a test in no changed file.
type definition struct {
	file string
	body string
	// inCode is set when the test is in a file that the mixed trees treat as code.
	inCode bool
}

type definitionKey struct {
	side                  side
	suite, declared, file string
	line                  int
}

// Test is what a change did to one test's source.
type Test struct {
	// File holds the test. It is empty when no changed file does.
	File string
	// Added and Edited are never both set.
	Added, Edited bool
	// OnlyRenames is set for an edit that does no more than follow names that changed in the code.
	OnlyRenames bool
	// InCode is set when the test cannot be parted from the code, so it cannot run against the other side.
	InCode bool
	// UsesChange is set when the test mentions something on a changed line of code.
	UsesChange bool
}

// Compare sets a test's source on the base beside its source on the head.
func (c *Change) Compare(old, now report.Case) Test {
	before, after := c.definition(base, old), c.definition(head, now)
	if after.file == "" {
		// A test whose name is computed cannot be found, so the changed tests as a whole answer for it.
		return Test{OnlyRenames: c.onlyFollows, UsesChange: slices.ContainsFunc(c.files, func(f *file) bool {
			return f.kind == Tests && c.mayHold(head, f.path, now) && c.usesChange(f.text[head])
		})}
	}
	t := Test{File: after.file, Added: before.file == "", InCode: after.inCode, UsesChange: c.usesChange(after.body)}
	if a, b := tokens(before.body), tokens(after.body); !t.Added && !slices.Equal(a, b) {
		t.Edited, t.OnlyRenames = true, c.vocabulary.renamed(a, b)
	}
	t.OnlyRenames = t.OnlyRenames || c.onlyFollows
	return t
}

func (c *Change) usesChange(source string) bool {
	return slices.ContainsFunc(wordPattern.FindAllString(source, -1), func(word string) bool {
		return c.vocabulary.changed[word] && !commonWords[word]
	})
}

func (c *Change) definition(s side, t report.Case) definition {
	key := definitionKey{s, t.Suite, t.Declared, t.File, t.Line}
	d, ok := c.definitions[key]
	if ok {
		return d
	}
	for _, f := range c.files {
		if body, inCode := f.find(s, t); body != "" && c.mayHold(s, f.path, t) {
			d = definition{f.path, d.body + body, d.inCode || inCode}
		}
	}
	c.definitions[key] = d
	return d
}

// mayHold rules out the files that a test's suite shows it is not in.
func (c *Change) mayHold(s side, name string, t report.Case) bool {
	switch ext := path.Ext(name); {
	case t.Suite == "":
		return true
	case ext == ".go":
		return c.goPackage(s, name) == t.Suite
	case ext == ".py":
		return slices.Contains(strings.Split(t.Suite, "."), strings.TrimSuffix(path.Base(name), ext))
	case path.Ext(t.Suite) == ext:
		return path.Base(t.Suite) == path.Base(name)
	}
	return true
}

var goModule = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

// goPackage returns the import path of a file's folder, or nothing outside a module.
func (c *Change) goPackage(s side, name string) string {
	for root := path.Dir(name); ; root = path.Dir(root) {
		if m := goModule.FindStringSubmatch(c.read(s, path.Join(root, "go.mod"))); m != nil {
			return path.Join(m[1], strings.TrimPrefix(path.Dir("./"+name)+"/", root+"/"))
		}
		if root == "." {
			return ""
		}
	}
}

// GoPackages lists the packages whose tests changed. It returns nothing when a change could reach other packages'
// tests too, as a fixture or a shared helper could.
func (c *Change) GoPackages() []string {
	var packages []string
	for _, name := range c.TestFiles(false) {
		if !strings.HasSuffix(name, "_test.go") || c.goPackage(base, name) != c.goPackage(head, name) {
			return nil
		}
		packages = append(packages, c.goPackage(head, name))
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// find returns the source of every test of that name in the file.
func (f *file) find(s side, t report.Case) (body string, inCode bool) {
	text := f.text[s]
	if t.File != "" {
		if f.path != t.File && !strings.HasSuffix(f.path, "/"+t.File) {
			return "", false
		}
		return example(text, t.Line), f.kind != Tests
	}
	if t.Declared == "" || !strings.Contains(text, t.Declared) {
		return "", false
	}
	name := regexp.QuoteMeta(strings.ToValidUTF8(t.Declared, ""))
	function, call := `\b(?:func|def|fn|function)\s+`+name+`\b`, `\b(?:it|test)(?:\.\w+)?\(\s*["'\x60]`+name+`["'\x60]`
	patterns := []string{function, call, `["'\x60]` + name + `["'\x60]`, `(?:^|\W)` + name + `(?:\W|$)`}
	switch ext := path.Ext(f.path); {
	case ext == ".rs" && f.kind == Code:
		text, patterns = f.inline[s].tests(), patterns[:1]
	case f.kind == Code && strings.HasPrefix(strings.ToLower(t.Declared), "test"):
		patterns, inCode = patterns[:2], true
	case f.kind == Code:
		patterns, inCode = patterns[1:2], true
	case f.kind != Tests:
		return "", false
	case ext == ".go" || ext == ".py" || ext == ".rs":
		patterns = patterns[:1]
	}
	lines := strings.SplitAfter(text, "\n")
	for _, pattern := range patterns {
		declares := regexp.MustCompile(pattern)
		for i := 0; i < len(lines); i++ {
			if declares.MatchString(lines[i]) {
				end := blockEnd(lines, i)
				body += strings.Join(lines[blockStart(lines, i):i], "") + strings.Replace(lines[i], t.Declared, "_", 1) +
					strings.Join(lines[i+1:end], "")
				i = end - 1
			}
		}
		if body != "" {
			break
		}
	}
	return body, inCode
}

// example returns the fenced block that opens at a line, or with no line the whole text.
func example(text string, line int) string {
	lines := strings.SplitAfter(text, "\n")
	if line < 1 || line > len(lines) {
		return text
	}
	lines = lines[line-1:]
	if end := slices.IndexFunc(lines[1:], func(l string) bool { return strings.Contains(l, "```") }); end >= 0 {
		lines = lines[:end+1]
	}
	return strings.Join(lines, "")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// blockStart takes in the decorators and attributes above a declaration.
func blockStart(lines []string, declaration int) int {
	start := declaration
	for i := declaration - 1; i >= 0; i-- {
		text := strings.TrimSpace(lines[i])
		if strings.HasPrefix(text, "@") || strings.HasPrefix(text, "#[") && !strings.Contains(text, " fn ") {
			start = i
		} else if text == "" || indent(lines[i]) <= indent(lines[declaration]) && text[0] != ')' && text[0] != ']' {
			break
		}
	}
	return start
}

var shellClause = regexp.MustCompile(`^\s*(?:then|else|elif|fi|do|done)\b`)

// blockEnd follows a declaration for as long as a bracket is open or the lines are indented further.
func blockEnd(lines []string, declaration int) int {
	depth := 0
	for i := declaration; i < len(lines); i++ {
		line := lines[i]
		outside := strings.TrimSpace(line) != "" && indent(line) <= indent(lines[declaration])
		if i > declaration && depth <= 0 && outside && !shellClause.MatchString(line) {
			return i
		}
		for _, r := range quoted.ReplaceAllString(line, "") {
			if strings.ContainsRune("({[", r) {
				depth++
			} else if strings.ContainsRune(")}]", r) {
				depth--
			}
		}
	}
	return len(lines)
}
