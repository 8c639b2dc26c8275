package policy

import (
	"slices"

	"github.com/errand-bot/errand/sandbox/egress"
)

func detectGo(f folder) *project {
	if !f.has("go.mod") {
		return nil
	}
	// -count=1, because a cached result is not a run.
	test := []string{"go", "test", "-count=1"}
	profile := f.output("coverage.out")
	p := &project{
		preset: egress.Go,
		test:   &Command{Run: slices.Concat(test, []string{"-json", "./..."}), Report: FormatGoTest},
		coverage: &Command{
			Run:      slices.Concat(test, []string{"-coverprofile=" + profile, "./..."}),
			Coverage: &Coverage{Format: CoverageGo, File: profile},
		},
	}
	if !f.hasFolder("vendor") {
		p.download = []Command{{Run: []string{"go", "mod", "download"}}}
	}
	return p
}
