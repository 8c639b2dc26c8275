package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// excerpt is the source of every test of one name in one file. It is zero where the file has none.
type excerpt struct {
	file *file
	// spans are ranges of lines, which count from 0 and leave out their ends.
	spans [][2]int
	// body is the code without the test's name, and raw the same with its comments.
	body, raw string
	// whole is set for a test that is a whole script.
	whole bool
}

// definition is a test's source in the changed files. It has several parts where tests share a name.
type definition []excerpt

func (d definition) body() string {
	var body strings.Builder
	for _, e := range d {
		body.WriteString(e.body)
	}
	return body.String()
}

type definitionKey struct {
	side                  side
	suite, declared, file string
	line                  int
}

func keyOf(s side, t report.Case) definitionKey {
	return definitionKey{s, t.Suite, t.Declared, t.File, t.Line}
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
	if len(after) == 0 {
		// A test whose name is computed cannot be found, so the changed tests as a whole answer for it.
		return Test{OnlyRenames: c.onlyFollows, UsesChange: slices.ContainsFunc(c.files, func(f *file) bool {
			return f.kind == Tests && c.mayHold(head, f.path, now) && c.usesChange(f.text[head])
		})}
	}
	t := Test{
		File: after[len(after)-1].file.path, Added: len(before) == 0, UsesChange: c.usesChange(after.body()),
		InCode: slices.ContainsFunc(after, excerpt.inCode),
	}
	if a, b := tokens(before.body()), tokens(after.body()); !t.Added && !slices.Equal(a, b) {
		t.Edited = true
		t.OnlyRenames = c.vocabulary.renamed(a, b)
	}
	t.OnlyRenames = t.OnlyRenames || c.onlyFollows
	return t
}

// inCode reports whether a test is in a file that the mixed trees leave with the code.
func (e excerpt) inCode() bool {
	isInline := e.file.rules().InlineTests != nil && len(e.spans) > 0
	return e.file.kind != Tests && !isInline
}

// Place returns the file and line of a test on the head, or else on the base. It knows only the changed files.
func (c *Change) Place(t report.Case) (name string, line int) {
	for _, s := range []side{head, base} {
		if d := c.definition(s, t); len(d) > 0 {
			return d[0].file.path, d[0].line()
		}
	}
	return "", 0
}

func (e excerpt) line() int {
	if len(e.spans) == 0 || e.whole {
		return 0
	}
	return e.spans[0][0] + 1
}

func (c *Change) usesChange(source string) bool {
	return slices.ContainsFunc(wordPattern.FindAllString(source, -1), func(word string) bool {
		return c.vocabulary.changed[word] && !commonWords[word]
	})
}

func (c *Change) definition(s side, t report.Case) definition {
	d, found := c.definitions[keyOf(s, t)]
	if found {
		return d
	}
	for _, f := range c.files {
		if f.text[s] == "" || !c.mayHold(s, f.path, t) {
			continue
		}
		e := f.find(s, t)
		if e.whole {
			d = definition{e}
			break
		}
		if e.file != nil {
			d = append(d, e)
		}
	}
	c.definitions[keyOf(s, t)] = d
	return d
}

// mayHold rules out the files that a test's suite shows it is not in.
func (c *Change) mayHold(s side, name string, t report.Case) bool {
	switch rules := known.SourceOf(name); {
	case t.Suite == "":
		return true
	case rules.Packages != nil:
		return c.trees[s].suite(rules.Packages, path.Dir(name)) == t.Suite
	case rules.SuiteIsModule:
		return runnerNames(name, t)
	case path.Ext(t.Suite) == path.Ext(name):
		return path.Base(t.Suite) == path.Base(name)
	}
	return true
}

// runnerNames reports whether a runner gives a file as a test's own: by its path, or as its module or class.
func runnerNames(name string, t report.Case) bool {
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	return endsIn(name, t.Source) || endsIn(name, t.Suite) || slices.Contains(strings.Split(t.Suite, "."), stem)
}

// endsIn reports whether a path from the root may be one that a runner gives from the folder in which it started.
func endsIn(name, reported string) bool {
	reported = strings.TrimPrefix(reported, "./")
	rest, ok := strings.CutSuffix(name, reported)
	return ok && reported != "" && (rest == "" || strings.HasSuffix(rest, "/"))
}

// isScriptOf reports whether a test is this file as a whole.
func (f *file) isScriptOf(t report.Case) bool {
	return t.Line == 0 && (endsIn(f.path, t.File) || endsIn(f.path, t.Declared))
}

// find returns the source of every test of that name in the file.
func (f *file) find(s side, t report.Case) excerpt {
	if f.isScriptOf(t) && (f.kind == Tests || t.File != "") {
		o := f.outline(s)
		return excerpt{file: f, spans: [][2]int{{0, len(o.raw)}}, body: f.code(s), raw: f.text[s], whole: true}
	}
	if f.isDoctestOf(t) {
		return f.doctest(s, t)
	}
	if t.File != "" {
		if !endsIn(f.path, t.File) {
			return excerpt{}
		}
		text := example(f.text[s], t.Line)
		return excerpt{file: f, body: text, raw: text}
	}
	o := f.outline(s)
	var e excerpt
	for _, d := range o.inClass(f.declarations(o, t), t.Suite) {
		if len(e.spans) > 0 && d.line < e.spans[len(e.spans)-1][1] {
			continue
		}
		start, end := o.blockStart(d.line), o.blockEnd(d.line)
		unnamed := func(lines []string) string {
			own := strings.Replace(lines[d.line], d.spelling, "_", 1)
			return strings.Join(slices.Concat(lines[start:d.line], []string{own}, lines[d.line+1:end]), "\n") + "\n"
		}
		e.file = f
		e.spans = append(e.spans, [2]int{start, end})
		e.body += unnamed(o.code)
		e.raw += unnamed(o.raw)
	}
	return e
}

// declarations tries the ways in which a file of this kind may declare a test, from the surest down.
func (f *file) declarations(o *outline, t report.Case) []declaration {
	name := t.Declared
	switch rules := f.rules(); {
	case name == "" || failureList.MatchString(f.path) || f.kind != Tests && !f.mayBeProduct():
		return nil
	case rules.TestsAreFunctions && (f.kind == Tests || rules.InlineTests != nil):
		return o.functions[name]
	}
	if found := o.functions[name]; len(found) > 0 && strings.HasPrefix(strings.ToLower(name), "test") {
		return found
	}
	if found := o.calls(name); len(found) > 0 || f.kind != Tests {
		return found
	}
	if found := o.functions[name]; len(found) > 0 {
		return found
	}
	if found := o.labels[labelKey(name)]; len(found) > 0 {
		return found
	}
	if qualifiedClass.MatchString(t.Suite) && f.language != nil && !runnerNames(f.path, t) {
		return nil // A test of another class may be named like a method that this file calls.
	}
	return o.words(name)
}

var qualifiedClass = regexp.MustCompile(`^(?:[a-z_]\w*\.)+[A-Z]\w*$`)

// example returns the fenced block that opens at a line.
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
