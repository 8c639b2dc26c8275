package change

import (
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// Renames pairs tests that only the base has with tests that only the head has, by the old test's ID. A pair needs
// the old test's source to live on in the new one, and no test is used twice, so a rename cannot hide a deletion.
func (c *Change) Renames(gone, fresh []report.Case) map[string]report.Case {
	pairs, taken := map[string]report.Case{}, set{}
	oldBodies, newBodies := c.bodies(base, gone), c.bodies(head, fresh)
	verdicts := map[[2]string]bool{}
	pair := func(old report.Case, candidates []report.Case) {
		for _, now := range candidates {
			if _, done := pairs[old.ID()]; done {
				return
			}
			bodies := [2]string{oldBodies[old.ID()], newBodies[now.ID()]}
			kept, known := verdicts[bodies]
			if d := c.definition(base, old); len(d) == 1 && d[0].whole && c.unmove(old.Name) == c.unmove(now.Name) {
				kept, known = true, true // It is the same file, whatever else was done to it.
			}
			if !known {
				kept = (bodies[0] == "") == (bodies[1] == "") && c.vocabulary.keeps(bodies[0], bodies[1])
				verdicts[bodies] = kept
			}
			if kept && !taken[now.ID()] {
				pairs[old.ID()], taken[now.ID()] = now, true
			}
		}
	}
	// The closest names go first: a move, then a renamed function, then a renamed subtest.
	for round, key := range []func(report.Case) string{
		func(t report.Case) string {
			return c.unmove(t.Declared) + "\x00" + t.Variant + "\x00" + c.unmove(t.File)
		},
		func(t report.Case) string { return t.Variant },
		func(t report.Case) string { return strings.Repeat("/", subtestDepth(t)) },
	} {
		groups := map[string][]report.Case{}
		for _, now := range fresh {
			groups[key(now)] = append(groups[key(now)], now)
		}
		for _, old := range gone {
			if round == 0 || oldBodies[old.ID()] != "" && (round == 1 || subtestDepth(old) > 0) {
				pair(old, groups[key(old)])
			}
		}
	}
	return pairs
}

// subtestDepth is 0 for anything but a Go subtest, whose name is a label. Parameters in a name are the test's data.
func subtestDepth(t report.Case) int {
	if t.Variant == "" || t.Variant[0] == '[' {
		return 0
	}
	return strings.Count(t.Variant, "/") + 1
}

var quoted = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"`)

// bodies gives the source of each test by its ID, without the labels of the subtests in the list.
func (c *Change) bodies(s side, tests []report.Case) map[string]string {
	labels := set{}
	for _, t := range tests {
		if subtestDepth(t) > 0 {
			labels.add(append(strings.Split(t.Variant, "/"), t.Variant))
		}
	}
	bodies, masked := map[string]string{}, map[string]string{}
	for _, t := range tests {
		body := c.definition(s, t).body()
		if _, ok := masked[body]; !ok {
			masked[body] = quoted.ReplaceAllStringFunc(body, func(text string) string {
				if labels[strings.ReplaceAll(text[1:len(text)-1], " ", "_")] {
					return `""`
				}
				return text
			})
		}
		bodies[t.ID()] = masked[body]
	}
	return bodies
}
