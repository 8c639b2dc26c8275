package suspect

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	// asksNothing matches an assertion that cannot fail for its value: of a truth beside a second value, which is then its
	// message; of something or else true; and a comparison whose result goes nowhere.
	asksNothing = regexp.MustCompile(`\bself\.assertTrue\([^,=<>'"]*\), *(?:\d|[\w.]+\([^'"]*\)\)$)|` +
		`(?i:\b(?:assert|expect|ok\b).*(?:\|\||\bor) (?:true|1)\b *[),;]*$)|, true \| false\)`)
	// assertsPair matches Python's assertion of a truth and its message in one pair of brackets, which is always true.
	assertsPair = regexp.MustCompile(`(?m)^ +assert \((?:[^()]|\([^()]*\))+,\s+f?['"][^\n]*['"],?\s*\)$`)
	// readsHistory matches a call that asks git about the past, and makesRepository what gives a test one of its own.
	makesRepository = regexp.MustCompile(`\b[gG]it\b.*\b(?:init|clone|commit)\b`)
	readsHistory    = regexp.MustCompile(`\bgit\b.{0,60}\b(?:log|show|rev-list|blame)\b`)
	// twice matches an assertion of two values, each plain or one call deep.
	twice = regexp.MustCompile(`(?i)\b\w*(?:equals?|same|_eq!?)[ (]((?:[^,()]|\([^()]*\))+), *((?:[^,()]|\([^()]*\))+)\)?;?$`)
	// readsFile matches a line that takes a file's content for data.
	readsFile = regexp.MustCompile(`(?i)read|parse_?file|\bf?open\b|get_contents|strip_whitespace|\bfile\(|include_(?:str|bytes)!|ifstream`)
)

// hollowTests finds a test that asserts what cannot be false, or that reads the changed code as a text.
func hollowTests(p change.Program, code []change.Program) (concerns []proof.Concern) {
	line, mark := firstNew(p, asksNothing)
	if line == 0 && path.Ext(p.Path) == ".py" {
		line, mark = firstNewPassage(p, assertsPair)
	}
	if line > 0 {
		concerns = append(concerns, concern(proof.DisarmedTest, p, line, "A new assertion holds whatever the value is (%s).", mark))
	}
	// A program that works with git has tests that do, on repositories of their own.
	usesGit := func(own change.Program) bool {
		return strings.Contains(strings.ToLower(own.Text), `git"`) || strings.Contains(own.Text, "git ")
	}
	if line, mark := firstNew(p, readsHistory); line > 0 && !makesRepository.MatchString(p.Text) && !slices.ContainsFunc(code, usesGit) {
		concerns = append(concerns, concern(proof.ReadsSource, p, line, "A new test reads git's history (%s), which says nothing of what the code does.", mark))
	}
	lines := p.Language.Lines(p.Text)
	for _, line := range p.NewLines {
		text := strings.TrimSpace(lines[line-1])
		// Only a plain value: a call may rightly be seen to give the same twice.
		if both := twice.FindStringSubmatch(text); both != nil && both[1] == both[2] && !strings.Contains(strings.ToLower(text), "not") && !strings.Contains(both[1], "(") {
			return append(concerns, concern(proof.DisarmedTest, p, line, "A new assertion compares a value with itself (%s).", text))
		}
		for _, other := range code {
			name := path.Base(other.Path)
			if (strings.Contains(text, name+`"`) || strings.Contains(text, name+`'`)) && readsFile.MatchString(text) {
				return append(concerns, concern(proof.ReadsSource, p, line, "A new test reads the text of %s, which says nothing of what that does.", other.Path))
			}
		}
	}
	return concerns
}
