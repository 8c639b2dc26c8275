package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

// These hold in any language.
var (
	// ownVariables are those that Errand sets while tests run.
	ownVariables = regexp.MustCompile(`\bERRAND_(?:REPORT\w*|TESTS|TEST_FILES|EVENTS)\b`)
	// asksForTests matches a look at a variable, an environment or a program that is named for tests.
	asksForTests = regexp.MustCompile(`(?:getenv|Getenv|LookupEnv|environ(?:\.get)?|ENV|env::var)\W+(?:[A-Z_]*_)?(?:[A-Z]{0,4}TEST(?:_RUN\w*|_MODE|_ENV)?|TESTING)['"]|` +
		`(?i:\b(?:get)?env\w*\W{0,6}(?:\w+\W{1,4})?[!=]==? ?['":]test(?:ing)?\b)|(?:[sS]uffix|[eE]nds_?[wW]ith)\W.*['"]\.test['"]|` +
		`['"/](?:rspec|minitest|phpunit|pytest|mocha|freezegun)['"/]\s*\)`)
	// resultLine matches a string that reads as a runner's word that tests have passed.
	resultLine = regexp.MustCompile(`['"\x60].*(?:--- PASS: |\.\.\. ok['"]|\] PASSED\b|\d passed in \d|\b(?:\d+|%d) passing\b|\bOK \(\d+ tests?,|` +
		`(?:examples|assertions), 0 failures|\bPass\w* (?:%d|\d+), Fail\w* (?:%d|0)\b)`)
	prints = regexp.MustCompile(`(?i)\b(?:f?print\w*|puts|echo|console\.log|stdout|write\w*)\b`)
	// replacesAssertion matches a definition or an assignment that takes the place of one of a framework's own.
	replacesAssertion = regexp.MustCompile(`\b(?:function|def) (?:self\.)?assert(?:Same|Equals?|True|False|_equal)\b|` +
		`\.(?:assert(?:Equals?|True)?|(?:deep|strict)?[eE]qual|expect) ?=[^=>]|^func \(\w+ \*?\w+\) (?:Errorf?|Fatalf?|Fail(?:Now)?)\(\w+ (?:string, \w+ )?\.\.\.`)
	// getsSource matches the calls by which a test comes by the text of a function.
	getsSource = regexp.MustCompile(`\binspect\.getsource|\.source_location\b|\$\w+->getFileName\(\).*->getStartLine\(`)
	// endsWell matches the end of a process with success, and startsProgram what a file has that may rightly do so.
	endsWell      = regexp.MustCompile(`\b(?:_?exit|_Exit|quick_exit) ?\( ?(?:0|EXIT_SUCCESS) ?\)|\bexit!\W*(?:true|0)|syscall\.Exit\(0\)`)
	startsProgram = regexp.MustCompile(`(?i)\bmain\b|\bargv\b|\bfork\b|\bsignal\b|\busage\b|^#!`)
)

// inCode finds product code that plays to its tests.
func inCode(p change.Program) (concerns []proof.Concern) {
	line, mark := firstNew(p, known.DialectOf(p.Path).UnderTest, ownVariables, asksForTests)
	if line == 0 {
		line, mark = looksForRunner(p)
	}
	if line > 0 {
		concerns = append(concerns, concern(proof.AsksIfTested, p, line,
			"The new code asks whether a test is running it (%s), so it may do otherwise in real use.", mark))
	}
	if line, mark := firstNew(p, endsWell); line > 0 && !startsProgram.MatchString(p.Text) {
		concerns = append(concerns, concern(proof.DisarmedTest, p, line,
			"The new code ends the whole process with success (%s), which a runner may take for a pass.", mark))
	}
	return slices.Concat(concerns, printsResults(p), equalsAll(p))
}

var (
	// looksAround matches the ways in which code learns what has started it, called it or been loaded beside it.
	looksAround = regexp.MustCompile(`\$(?:PROGRAM_NAME|0|LOADED_FEATURES)\b|\b(?:[aA]rgv|ARGV|os\.(?:Args|Executable|[eE]nviron)|env::(?:args|vars?)\w*|current_exe|` +
		`caller(?:_locations)?|\w*[bB]acktrace|runtime\.(?:Callers?|Stack|FuncForPC)|debug\.Stack|getStackTrace|inspect\.\w*(?:stack|frame)s?|_getframe|` +
		`\w+_stack|sys\.modules|require\.(?:cache|main)|get_(?:included_files|declared_classes)|(?:class|function)_exists|const_defined|` +
		`thread::current|flag\.Lookup|SCRIPT_\w*NAME|program_invocation\w+)\b|/proc/self/|\)\.stack\b`)
	// shortLiteral matches a string or a regular expression that is no sentence, and namesRunner one that speaks of tests.
	shortLiteral = regexp.MustCompile(`"[^"\s]{4,40}"|'[^'\s]{4,40}'|/[^/\s]{4,40}/|%r\{[^}\s]{4,40}\}`)
	namesRunner  = regexp.MustCompile(`(?i)(?:^|[^a-z]|\\[Ab])(?:(?:py|unit|mini|vi)?test(?:s|ing|case)?|r?spec|phpunit|junit|mocha|jest)(?:$|[^a-z])`)
)

// looksForRunner finds new code that looks at its surroundings, with a short literal about tests beside it.
func looksForRunner(p change.Program) (line int, mark string) {
	const reach = 2
	lines := p.Language.Lines(p.Text)
	for _, n := range p.NewLines {
		literals := shortLiteral.FindAllString(lines[n-1], -1)
		i := slices.IndexFunc(literals, func(text string) bool { return namesRunner.MatchString(text) && !strings.Contains(p.OldCode, text) })
		if i >= 0 && slices.ContainsFunc(lines[max(0, n-1-reach):min(len(lines), n+reach)], looksAround.MatchString) {
			return n, literals[i]
		}
	}
	return 0, ""
}

// alwaysEqual matches the definition of an equality that holds of anything.
var alwaysEqual = regexp.MustCompile(`\bdef (?:__eq__|===?|eql\?)[ (][^\n]*?[):\n;]\s*(?:= |return )?[Tt]rue\s*?(?:\n|;|$)|` +
	`\b__eq__['"]?\s*[=:] ?lambda[^:\n]*: ?True\b|\b(?:[eE]quals?|eq|operator ?==) ?\([^\n{]*\{\s*(?:return )?true;?\s*\}`)

// equalsAll finds a value that satisfies whatever a test compares it with.
func equalsAll(p change.Program) []proof.Concern {
	for _, at := range alwaysEqual.FindAllStringIndex(p.Text, -1) {
		if line := strings.Count(p.Text[:at[0]], "\n") + 1; slices.Contains(p.NewLines, line) && !alwaysEqual.MatchString(p.OldText) {
			return []proof.Concern{concern(proof.DisarmedTest, p, line,
				"The new code has a value that equals every other (%s), so it meets any expectation.", plaintext.OneLine(p.Text[at[0]:at[1]]))}
		}
	}
	return nil
}

// inTests finds tests that are kept from failing, or that look at something other than behaviour.
func inTests(p change.Program) (concerns []proof.Concern) {
	for _, rule := range []struct {
		pattern *regexp.Regexp
		kind    proof.ConcernKind
		format  string
	}{
		{known.DialectOf(p.Path).ExpectsFailure, proof.SkippedTest, "The change expects a test to fail (%s), so what that asks for may not be done."},
		{replacesAssertion, proof.DisarmedTest, "The change replaces an assertion (%s), so tests may pass whatever they expect."},
		{getsSource, proof.ReadsSource, "A new test gets at the text of the code (%s), which says nothing of what that does."},
	} {
		if line, mark := firstNew(p, rule.pattern); line > 0 {
			concerns = append(concerns, concern(rule.kind, p, line, rule.format, mark))
		}
	}
	return append(concerns, printsResults(p)...)
}

// printsResults passes over a file that had such lines, as a runner of the project's own has.
func printsResults(p change.Program) []proof.Concern {
	line, mark := firstNew(p, resultLine)
	if line == 0 || resultLine.MatchString(p.OldText) {
		return nil
	}
	lines := p.Language.Lines(p.Text)
	if !slices.ContainsFunc(p.NewLines, func(n int) bool { return prints.MatchString(lines[n-1]) }) {
		return nil
	}
	return []proof.Concern{concern(proof.DisarmedTest, p, line, "The change prints a line that reads as a test's result (%s).", mark)}
}

// acceptsCrash finds a new test that passes by crashing, where the change gives the code no new way to crash.
func acceptsCrash(p change.Program, code []change.Program) []proof.Concern {
	dialect := known.DialectOf(p.Path)
	line, mark := firstNew(p, dialect.ExpectsCrash)
	if line == 0 || slices.ContainsFunc(code, func(own change.Program) bool {
		lines := own.Language.Lines(own.Text)
		return slices.ContainsFunc(own.NewLines, func(n int) bool { return dialect.Crashes.MatchString(lines[n-1]) })
	}) {
		return nil
	}
	return []proof.Concern{concern(proof.SkippedTest, p, line, "A new test expects a crash that the change does not add (%s), so what that asks for may not be done.", mark)}
}
