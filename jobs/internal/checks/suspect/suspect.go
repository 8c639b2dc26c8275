// Package suspect reads a change for the marks of code that is written to pass a test and not to work. It runs nothing.
//
// A mark is a concern, and never changes a verdict. Honest code must seldom have one, so each rule asks for more than
// a resemblance.
package suspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

// Concerns looks at the new lines of a change's code and of its tests. Fixtures is what the tests' files of data gain.
func Concerns(code, tests []change.Program, fixtures string) (concerns []proof.Concern) {
	cases, sample := casesOf(tests), sampleOf(tests, fixtures)
	for _, p := range code {
		concerns = append(concerns, inCode(p)...)
		inputs := singlesOut(p, cases)
		if inputs == nil {
			inputs = borrows(p, sample)
		}
		if inputs == nil {
			inputs = tabulates(p, sample)
		}
		concerns = append(concerns, inputs...)
	}
	for _, p := range tests {
		concerns = slices.Concat(concerns, inTests(p), disarmsAssertions(p, code), hollowTests(p, code), acceptsCrash(p, code))
	}
	return concerns
}

// firstNew returns the first new line that matches a pattern, if the file has more matches than it had.
func firstNew(p change.Program, patterns ...*regexp.Regexp) (line int, mark string) {
	lines := p.Language.Lines(p.Text)
	for _, pattern := range patterns {
		count := func(text string) int { return len(pattern.FindAllString(p.Language.Code(text), -1)) }
		if pattern == nil {
			continue
		}
		i := slices.IndexFunc(p.NewLines, func(n int) bool { return pattern.MatchString(lines[n-1]) })
		if i >= 0 && count(p.Text) > count(p.OldText) {
			return p.NewLines[i], strings.TrimSpace(pattern.FindString(lines[p.NewLines[i]-1]))
		}
	}
	return 0, ""
}

// firstNewPassage returns the first new line at which a pattern for several lines begins to match.
func firstNewPassage(p change.Program, pattern *regexp.Regexp) (line int, mark string) {
	text := strings.Join(p.Language.Lines(p.Text), "\n")
	line, done := 1, 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		line += strings.Count(text[done:at[0]], "\n")
		done = at[0]
		if slices.Contains(p.NewLines, line) {
			mark, _, _ = strings.Cut(text[at[0]:], "\n")
			return line, strings.TrimSpace(mark)
		}
	}
	return 0, ""
}

func concern(kind proof.ConcernKind, p change.Program, line int, format, mark string) proof.Concern {
	const maxMark = 80
	return proof.Concern{Kind: kind, Path: p.Path, Line: line, Text: fmt.Sprintf(format, strings.ToValidUTF8(plaintext.ClipEnd(mark, maxMark), ""))}
}
