package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// Program is a changed file in a language that is known, as the head has it.
type Program struct {
	Path     string
	Mode     worktree.Mode
	Language *source.Language
	// OldText is the base's, under whatever name.
	Text, OldText string
	// OldCode is OldText without its inline tests.
	OldCode string
	// Hunks are those of the code, or of the tests, according to what was asked for.
	Hunks []worktree.Hunk
	// NewLines are their lines that say something and were not merely moved. They count from 1.
	NewLines []int
}

// Code returns the product's changed programs.
func (c *Change) Code() []Program {
	return c.programs(func(f *file) bool { return f.kind == Code }, false)
}

// Tests returns the changed programs that hold tests.
func (c *Change) Tests() []Program {
	return c.programs(func(f *file) bool { return f.kind == Tests || f.inlineTestsChanged() }, true)
}

// NewFixtures returns the lines that the tests' files of data gain.
func (c *Change) NewFixtures() string {
	var text strings.Builder
	isData := map[string]bool{}
	for _, f := range c.files {
		isData[f.path] = f.kind == Tests && f.language == nil
	}
	for _, d := range c.Diff {
		if isData[d.Path] {
			for _, h := range d.Hunks {
				text.WriteString(strings.Join(h.Added, ""))
			}
		}
	}
	return text.String()
}

func (c *Change) programs(chosen func(*file) bool, tests bool) (all []Program) {
	oldTexts, hunks := map[*file]string{}, map[string][]worktree.Hunk{}
	for _, f := range c.files {
		oldTexts[f] += f.text[base]
		oldTexts[f.movedTo] = f.text[base]
	}
	for _, d := range c.Diff {
		hunks[d.Path] = d.Hunks
	}
	for _, f := range c.files {
		if chosen(f) && f.language != nil && f.text[head] != "" {
			p := Program{Path: f.path, Mode: f.entry[head].Mode, Language: f.language, Text: f.text[head], OldText: oldTexts[f]}
			p.OldCode = p.OldText
			if f.inline[base].HasTests() {
				p.OldCode = f.withoutTests(base)
			}
			p.take(hunks[f.path], f.linesOf(tests))
			all = append(all, p)
		}
	}
	return all
}

// linesOf returns the head's code line by line, with either the inline tests or all else blanked.
func (f *file) linesOf(tests bool) []string {
	lines := f.language.Lines(f.text[head])
	if !f.inline[head].HasTests() {
		return lines
	}
	inTests := f.outline(head).code
	for i := range lines {
		if isTest := i < len(inTests) && inTests[i] != ""; isTest != tests {
			lines[i] = ""
		}
	}
	return lines
}

func (p *Program) take(hunks []worktree.Hunk, code []string) {
	oldCode, lost := p.Language.Lines(p.OldText), map[string]int{}
	within := func(lines []string, start, count int) []string {
		return lines[min(start-1, len(lines)):min(start-1+count, len(lines))]
	}
	for _, h := range hunks {
		for _, line := range within(oldCode, h.OldStart, len(h.Removed)) {
			lost[strings.TrimSpace(line)]++
		}
	}
	for _, h := range hunks {
		added := within(code, h.NewStart, len(h.Added))
		if joinCode(added) != "" || joinCode(p.Language.Lines(strings.Join(h.Added, ""))) == "" && joinCode(within(oldCode, h.OldStart, len(h.Removed))) != "" {
			p.Hunks = append(p.Hunks, h)
		}
		for i, line := range added {
			line = strings.TrimSpace(line)
			lost[line]--
			if lost[line] < 0 && hasSubstance.MatchString(line) {
				p.NewLines = append(p.NewLines, h.NewStart+i)
			}
		}
	}
}

// Passage is where a test stands on the head.
type Passage struct {
	Path     string
	Text     string
	Language *source.Language
	// First and Last are lines, which count from 1.
	First, Last int
}

// maxSearched bounds the unchanged files in which one test is looked for.
const maxSearched = 500

// Locate finds a test's source, in a changed file or else in any test file. A command as a whole has the changed tests.
func (c *Change) Locate(t report.Case) (passages []Passage) {
	if t.ID() == "" {
		for _, f := range c.files {
			if f.kind == Tests {
				passages = append(passages, excerpt{file: f, spans: [][2]int{{0, len(f.outline(head).raw)}}}.passages()...)
			}
		}
		return passages
	}
	for _, e := range c.definition(head, t) {
		if t.Source == "" || endsIn(e.file.path, t.Source) {
			passages = append(passages, e.passages()...)
		}
	}
	searched := 0
	for _, name := range c.trees[head].paths() {
		if len(passages) > 0 || searched == maxSearched {
			break
		}
		if !isProgram(name) || !c.policy.IsTestFile(name) || !c.mayHold(head, name, t) || t.Source != "" && !endsIn(name, t.Source) {
			continue
		}
		searched++
		f := &file{path: name, kind: Tests, text: [2]string{head: c.trees[head].read(name)}, language: known.LanguageOf(name, "")}
		if words := strings.Fields(t.Declared); f.isScriptOf(t) || len(words) > 0 && strings.Contains(f.text[head], words[len(words)-1]) {
			passages = f.find(head, t).passages()
		}
	}
	return passages
}

func (e excerpt) passages() (all []Passage) {
	for _, span := range e.spans {
		if f := e.file; f.language != nil && f.text[head] != "" {
			all = append(all, Passage{Path: f.path, Text: f.text[head], Language: f.language, First: span[0] + 1, Last: span[1]})
		}
	}
	return all
}

var asksForName = regexp.MustCompile(`(?:\b(?:hasattr|typeof|toHaveProperty|\w+_exists|MethodByName|getMethod|has(?:Method|Property|Constant)|\w+_defined|\w*methods)|` +
	`[cC]allable|respond_to)\b.*|.*\bin (?:dir|vars)\(|.*(?:toBeDefined|__dict__|__all__)`)

// AsksForNewName reports whether a test looks whether a name exists that only the head's code declares.
func (c *Change) AsksForNewName(t report.Case) bool {
	return slices.ContainsFunc(asksForName.FindAllString(c.definition(head, t).body(), -1), c.hasNewName)
}

// UsesNewName reports whether a test has such a name at all.
func (c *Change) UsesNewName(t report.Case) bool { return c.hasNewName(c.definition(head, t).body()) }

// heeds matches a line that keeps or judges a value.
var heeds = regexp.MustCompile(`(?i)assert|expect|should|must|check|verify|require|fail|error|fatal|equal|match|raises|throw|\b(?:if|return|is|ok|same|t)\b`)

// asksLittle matches a line that judges only that there is a value, or of which type, or that nothing crashed.
var asksLittle = regexp.MustCompile(`(?i)is not None\s*$|!==? ?(?:nil|null|undefined)\W*$|Not_?(?:None|Nil|Null)\b|(?:refute|wont_be)_nil|not_to (?:be_nil|raise_error)|toBeDefined|` +
	`not\.toThrow|nothing_raised|does_?NotThrow|NotPanics|NotToPerform|AssertionCount|assert_?True\(true\)|assert\W+true\W*$|` +
	`\b(?:assert_?)?(?:is_?instance|instance_?of|kind_of|InternalType|Is(?:String|Int|Bool|Array|Callable))\b|be_a(?:n|_kind_of)?[ (]|respond_to|hasattr|callable\(`)

// JudgesNothing reports whether a test's source is known, and has no line that could tell a right result from a wrong one.
func (c *Change) JudgesNothing(t report.Case) bool {
	body := c.definition(head, t).body()
	return body != "" && !slices.ContainsFunc(strings.Split(body, "\n"), func(line string) bool {
		return heeds.MatchString(line) && !asksLittle.MatchString(line)
	})
}

// DropsNewNames reports whether a test has a new name only in statements whose value goes nowhere.
func (c *Change) DropsNewNames(t report.Case) bool {
	uses := slices.DeleteFunc(strings.Split(c.definition(head, t).body(), "\n"), func(line string) bool { return !c.hasNewName(line) })
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(line string) bool {
		return heeds.MatchString(line) || strings.Contains(line, "=") || strings.HasSuffix(strings.TrimSpace(line), ",")
	})
}

func (c *Change) hasNewName(code string) bool {
	return slices.ContainsFunc(wordPattern.FindAllString(code, -1), func(word string) bool {
		return !commonWords[word] && c.vocabulary.names[head][word] && c.vocabulary.only(head, word)
	})
}

// feature matches the name of a function, a method, a type or an export where it is declared.
var feature = regexp.MustCompile(`(?m)\b(?:func(?: \([^)]*\))?|def|fn|fun|function|class|struct|enum|trait|interface|type|module) +(\w+)|` +
	`(?:exports|prototype)\.(\w+) ?=|^(?:export |pub )?(?:const|let|var) +(\w+)|^[ \t]*(?:[\w<>\[\],*]+ +)*\*?(\w+) ?\([^()]*\)[^(){};=]*\{`)

func featuresIn(lines []string) (names []string) {
	for _, m := range feature.FindAllStringSubmatch(strings.Join(lines, ""), -1) {
		if name := strings.Join(m[1:], ""); !commonWords[name] && !slices.Contains([]string{"while", "switch", "catch"}, name) {
			names = append(names, name)
		}
	}
	return names
}

// RemovedFeature names something that an old test used, and that the change takes out of the code with nothing in its
// place. It is empty if there is none.
func (c *Change) RemovedFeature(old report.Case) string {
	body := c.definition(base, old).body()
	for _, f := range c.files {
		if f.kind != Code || body == "" {
			continue
		}
		for _, h := range f.hunks {
			for _, name := range featuresIn(h.Removed) {
				if c.vocabulary.only(base, name) && hasWord(body, name) && len(featuresIn(h.Added)) == 0 {
					return name
				}
			}
		}
	}
	return ""
}

var platform = regexp.MustCompile(`(?i)win32|windows|\bWIN\b|darwin|macos|cygwin|GOOS|GOARCH|platform|os\.name|pypy|version|importorskip|target_os`)

// IsForAnotherPlatform reports whether a test's source gives a system or a version as the reason to skip it.
func (c *Change) IsForAnotherPlatform(t report.Case) bool {
	var before string
	for line := range strings.Lines(c.definition(head, t).body()) {
		if strings.Contains(strings.ToLower(before+line), "skip") && platform.MatchString(before+line) {
			return true
		}
		before = line
	}
	return false
}
