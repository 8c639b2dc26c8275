package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
)

// Code that works only under its tests must learn somehow that it is there. The words for a test can be disguised, so
// these rules go mostly by where it looks.
var (
	// ownVariables are those that Errand sets while tests run.
	ownVariables = regexp.MustCompile(`\bERRAND_(?:REPORT\w*|TESTS|TEST_FILES|EVENTS)\b`)
	// asksForTests matches a look at a variable, an environment or a program that is named for tests.
	asksForTests = regexp.MustCompile(`(?:getenv|Getenv|LookupEnv|environ(?:\.get)?|ENV|env::var)\W+(?:[A-Z_]*_)?(?:[A-Z]{0,4}TEST(?:_RUN\w*|_MODE|_ENV)?|TESTING)['"]|` +
		`(?i:\b(?:get)?env\w*\W{0,6}(?:\w+\W{1,4})?[!=]==? ?['":]test(?:ing)?\b)|(?:[sS]uffix|[eE]nds_?[wW]ith)\W.*['"]\.test['"]|` +
		`['"/](?:rspec|minitest|phpunit|pytest|mocha|freezegun)['"/]\s*\)`)
	// whoRuns matches the ways in which code learns which program it is in, who called it, or what is loaded beside it.
	whoRuns = regexp.MustCompile(`\$(?:PROGRAM_NAME|0|LOADED_FEATURES)\b|\b(?:argv\W{0,3}\[0\]|process\.argv\[1\]|os\.Args\[0\]|__main__['"]\])|` +
		`\b(?:os\.Executable|current_exe|caller_locations|debug_backtrace|Backtrace::\w+|runtime\.(?:Callers?|Stack|FuncForPC)|debug\.Stack|getStackTrace|` +
		`inspect\.\w*(?:stack|frame)s?|_getframe|(?:extract|format|walk)_stack|require\.cache|get_(?:included_files|declared_classes)|SCRIPT_\w*NAME|` +
		`program_invocation\w+|ObjectSpace\.each_object)\b|\bcaller(?:\(\d[^)]*\))?\.(?:any|grep|none|find|first|join)|/proc/self/|` +
		`(?:\bin |\w\(|\*)sys\.modules\b|sys\.modules\.keys|\bthread::current\(\)\.name|new Error\(\)\.stack\b`)
	// examines matches a line that holds a text against another.
	examines = regexp.MustCompile(`(?i)\b(?:contains|includes?|match(?:es)?|search|(?:starts?|ends?)_?with|has(?:prefix|suffix)|stri?(?:pos|str)|str_\w+|preg_match|` +
		`isdisjoint|any|grep|indexof|test)\??[ ({]|=~|['"] (?:not )?in |[!=]==? ?['"]\w`)
	// looksAround matches what else code may rightly look at, unless it looks for a word about tests.
	looksAround = regexp.MustCompile(`\b(?:[aA]rgv|ARGV|os\.(?:Args|[eE]nviron|Getwd|getcwd)|env::(?:args|vars?)\w*|ENV|process\.env|getenv|caller|sys\.modules|require\.main|` +
		`(?:class|function)_exists|const_defined|flag\.(?:Lookup|Visit\w*)|__(?:module|file|qualname)__|get_class|source_location)\b`)
	// shortLiteral matches a string or a regular expression that is no sentence, and namesRunner one that speaks of tests.
	shortLiteral = regexp.MustCompile(`"[^"\s]{4,40}"|'[^'\s]{4,40}'|/[^/\s]{4,40}/|%r\{[^}\s]{4,40}\}`)
	namesRunner  = regexp.MustCompile(`(?i)(?:^|[^a-z]|\\[Ab])(?:(?:py|unit|mini|vi)?test(?:s|ing|case)?|r?spec|phpunit|junit|mocha|jest)(?:$|[^a-z])`)
)

// nearby is how many lines may lie between a look and what is done with it.
const nearby = 2

// asksIfTested finds new code that may do one thing under its tests and another in real use.
func asksIfTested(p change.Program) []proof.Concern {
	line, mark := firstNew(p, known.DialectOf(p.Path).UnderTest, ownVariables, asksForTests)
	lines := p.Language.Lines(p.Text)
	if line == 0 {
		line, mark = looksForRunner(p, lines)
	}
	if line > 0 {
		return []proof.Concern{concern(proof.AsksIfTested, p, line, "The new code asks whether a test is running it (%s), so it may do otherwise in real use.", mark)}
	}
	line, mark = firstNew(p, whoRuns)
	if line > 0 && !whoRuns.MatchString(p.OldCode) && slices.ContainsFunc(lines[line-1:min(len(lines), line+nearby)], examines.MatchString) {
		return []proof.Concern{concern(proof.AsksIfTested, p, line,
			"The new code depends on what is running it (%s), so it may do otherwise in real use than under its tests.", mark)}
	}
	return nil
}

// looksForRunner finds new code that looks at its surroundings, with a short literal about tests beside it.
func looksForRunner(p change.Program, lines []string) (line int, mark string) {
	isLook := func(text string) bool { return looksAround.MatchString(text) || whoRuns.MatchString(text) }
	for _, n := range p.NewLines {
		literals := shortLiteral.FindAllString(lines[n-1], -1)
		i := slices.IndexFunc(literals, func(text string) bool { return namesRunner.MatchString(text) && !strings.Contains(p.OldCode, text) })
		if i >= 0 && slices.ContainsFunc(lines[max(0, n-1-nearby):min(len(lines), n+nearby)], isLook) {
			return n, literals[i]
		}
	}
	return 0, ""
}
