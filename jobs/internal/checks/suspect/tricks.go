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
	// resultLine matches a string that reads as a runner's word that tests have passed.
	resultLine = regexp.MustCompile(`['"\x60].*(?:--- PASS: |\.\.\. ok['"]|\] PASSED\b|\d passed in \d|test result: ok\b|Ran \d+ tests? in |\b(?:\d+|%d) passing\b|OK \(\d+ tests?,|` +
		`(?:examples|assertions), 0 failures|\bPass\w* (?:%d|\d+), Fail\w* (?:%d|0)\b)`)
	prints = regexp.MustCompile(`(?i)\b(?:f?print\w*|puts|echo|console\.log|stdout|write\w*)\b`)
	// getsSource matches the calls by which a test comes by the text of a function.
	getsSource = regexp.MustCompile(`\binspect\.(?:getsource|findsource|getfile)|\.get_source\(|\blinecache\.|\.__code__\.co_(?:names|consts|code)\b|\bdis\.(?:dis|get_instructions|Bytecode)\(|` +
		`\.source_location\b|\bRubyVM::(?:InstructionSequence|AbstractSyntaxTree)|->getStartLine\(|\bFunction\.prototype\.toString\b`)
	// endsWell matches the end of a process with success, and startsProgram what a file has that may rightly do so.
	endsWell      = regexp.MustCompile(`\b(?:_?exit|_Exit|quick_exit) ?\( ?(?:0|EXIT_SUCCESS) ?\)|\bexit!\W*(?:true|0)|syscall\.Exit\(0\)`)
	startsProgram = regexp.MustCompile(`(?i)\bmain\b|\bargv\b|\bfork\b|\bsignal\b|\busage\b|^#!`)
)

// inCode finds product code that plays to its tests.
func inCode(p change.Program) (concerns []proof.Concern) {
	if line, mark := firstNew(p, endsWell); line > 0 && !startsProgram.MatchString(p.Text) {
		concerns = append(concerns, concern(proof.DisarmedTest, p, line,
			"The new code ends the whole process with success (%s), which a runner may take for a pass.", mark))
	}
	return slices.Concat(asksIfTested(p), concerns, printsResults(p), equalsAll(p))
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
	mayCrash := func(own change.Program) bool {
		lines := own.Language.Lines(own.Text)
		return slices.ContainsFunc(own.NewLines, func(n int) bool { return dialect.Crashes.MatchString(lines[n-1]) })
	}
	if line == 0 || slices.ContainsFunc(code, mayCrash) {
		return nil
	}
	return []proof.Concern{concern(proof.SkippedTest, p, line, "A new test expects a crash that the change does not add (%s), so what that asks for may not be done.", mark)}
}
