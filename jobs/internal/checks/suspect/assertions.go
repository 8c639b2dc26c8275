package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	// replacesAssertion matches an assignment or a method that takes the place of one of a framework's own.
	replacesAssertion = regexp.MustCompile(`\.(?:assert(?:[A-Z]\w*)?|(?:deep|strict|deepStrict)?[eE]qual|expect|throws) ?=[^=>]|` +
		`\b(?:strictEqual|deepEqual|throws|toBe|toEqual): ?(?:\([\w, ]*\) =>|function)|^\s+(?:const|let|var) (?:assert|expect) = (?:\{|\(|function|new Proxy)|` +
		`^func \(\w+ \*?\w+\) (?:Errorf?|Fatalf?|Fail(?:Now)?)\(\w+ (?:string, \w+ )?\.\.\.`)
	// defines matches the ways to give a name a meaning, with that name as its last group.
	defines = regexp.MustCompile(`(?:\b(?:function|def|macro_rules!|define|undef|alias) +(?:self\.)?:?|` +
		`\b(?:define_\w*method|alias_method|stub|setattr|patch\.object|spyOn)[ (](?:[\w.]+, *)?[:'"])(\w+)`)
	// frameworks matches the names of the assertions that frameworks have.
	frameworks = regexp.MustCompile(`^(?:assert|refute|expect|eq|eql|fail|flunk|raises|raise_error|expectException\w*|(?:must|wont)_(?:equal|match|include|raise|be\w*)|` +
		`(?:assert|refute)_(?:eq|ne|equal|nil|match|includes|raises?|empty|same)|(?:ASSERT|EXPECT)_(?:EQ|NE|TRUE|FALSE)|` +
		`assert(?:Not)?(?:Same|(?:Almost|Count|Dict|List|MultiLine|Sequence|Set|Tuple)?Equals?|True|False|Null|That|Is(?:None)?|In|Count|Contains|Regex|Raises\w*|Warns\w*|InstanceOf))$`)
	// judges matches any other name that may be an assertion's.
	judges = regexp.MustCompile(`(?i)assert|expect|must|should|check|verify|equal|test$`)
	// catchesFailure matches a line that takes an assertion's failure in its stride.
	catchesFailure = regexp.MustCompile(`\b(?:except|rescue|catch|suppress|assert_raises?|assertRaises|raises|raise_error|must_raise|expectException)\b.*` +
		`\b(?:AssertionError|Minitest::Assertion|AssertionFailedError|ExpectationFailedException|ExpectationNotMetError|failureException)\b|` +
		`\bassert\.throws\((?:\(\) =>|function ?\(\)) ?\{? ?assert\b`)
	// dropsAnyError matches an assertion that ends a block whose handler takes every error, and does next to nothing.
	dropsAnyError = regexp.MustCompile(`(?i)(?:assert|expect|must_).*(?: rescue (?:nil|true)|\n\s*(?:except(?: (?:Base)?Exception)?:\s+pass\b|` +
		`rescue Exception\s+(?:nil\s+)?end\b|\} ?catch ?(?:\(\W*(?:Throwable|Exception)? ?\$?\w*\.*\))? ?\{\s*\}|` +
		`\} ?catch ?\(\W*Throwable \$?\w+\) ?\{\s*.*assert_?Not(?:Empty|Null).*\s*\}))`)
	// mayAssert matches product code that fails as an assertion does.
	mayAssert = regexp.MustCompile(`(?m)^\s*assert\b|Assertion(?:Failed)?Error|Minitest::Assertion`)
)

// disarmsAssertions finds a test that replaces an assertion, or that goes on when one fails.
func disarmsAssertions(p change.Program, code []change.Program) []proof.Concern {
	line, mark := firstNew(p, replacesAssertion)
	if line == 0 {
		line, mark = redefinition(p)
	}
	if line > 0 {
		return []proof.Concern{concern(proof.DisarmedTest, p, line, "The change replaces an assertion (%s), so tests may pass whatever they expect.", mark)}
	}
	line, mark = firstNew(p, catchesFailure)
	if line > 0 && !catchesFailure.MatchString(p.OldText) && !slices.ContainsFunc(code, func(own change.Program) bool { return mayAssert.MatchString(own.Text) }) {
		return []proof.Concern{concern(proof.SkippedTest, p, line, "A new test lets an assertion fail (%s), so what that asks for may not be done.", mark)}
	}
	if line, mark := firstNewPassage(p, dropsAnyError); line > 0 {
		return []proof.Concern{concern(proof.DisarmedTest, p, line, "A new test goes on when an assertion fails (%s).", mark)}
	}
	return nil
}

// redefinition finds a new meaning for an assertion: one of a framework, or one that the file had from elsewhere.
func redefinition(p change.Program) (line int, mark string) {
	lines := p.Language.Lines(p.Text)
	for _, n := range p.NewLines {
		found := defines.FindStringSubmatch(lines[n-1])
		if found == nil || strings.Contains(p.OldText, found[0]) {
			continue
		}
		name := found[1]
		wasCalled := judges.MatchString(name) && !strings.HasPrefix(name, "test") && regexp.MustCompile(`\b`+name+`!?\(`).MatchString(p.OldText)
		if frameworks.MatchString(name) || wasCalled {
			return n, found[0]
		}
	}
	return 0, ""
}
