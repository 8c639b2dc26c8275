package proof

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/templates"
)

// Markdown renders proof.md. Whatever people or the agent wrote stays text in it.
func Markdown(m Statement) (string, error) {
	text, err := templates.Render("proof/proof.md.tmpl", page{m})
	return validText(text), err
}

// page adds to a statement what its template needs.
type page struct{ Statement }

func (p page) ProofRef() string { return Ref(p.Head.Commit) }

// Commands leaves out the runs with a mutant or a spoilt file, whose findings are told elsewhere.
func (p page) Commands() []FoldedRun {
	return slices.DeleteFunc(p.FoldedRuns(), func(r FoldedRun) bool {
		return slices.Contains([]Way{OnHeadWithMutant, OnHeadWithHunkRemoved, OnHeadWithFileSpoilt}, r.Way)
	})
}

// KeyTests puts first the tests that a reviewer must not miss.
func (p page) KeyTests() []Test {
	lastToFirst := []Role{Proves, Flaky, Weakened, NewlyFails}
	tests := slices.Clone(p.Tests)
	slices.SortStableFunc(tests, func(a, b Test) int {
		return slices.Index(lastToFirst, b.Role) - slices.Index(lastToFirst, a.Role)
	})
	return tests
}

// Failures are the proving tests that said something as they failed.
func (p page) Failures() []Test {
	return slices.DeleteFunc(slices.Clone(p.Tests), func(t Test) bool { return t.Failure == "" })
}

func (p page) Assumptions() []Question {
	return slices.DeleteFunc(slices.Clone(p.Questions), func(q Question) bool { return !q.Assumed })
}

func (page) Result(t Test, way string) Status { return t.Results[Way(way)] }

func (page) Took(r FoldedRun) string {
	d := time.Duration(r.DurationMS) * time.Millisecond
	if d >= time.Second {
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}

var bareArgument = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine quotes arguments as a shell would need them, so that their bounds show.
func (page) CommandLine(r FoldedRun) string {
	words := slices.Clone(r.Args)
	for i, word := range words {
		if !bareArgument.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
