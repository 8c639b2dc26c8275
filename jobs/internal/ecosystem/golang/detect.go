package golang

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

func detect(f ecosystem.Folder) *ecosystem.Project {
	if !f.Has("go.mod") {
		return nil
	}
	p := module(f)
	p.Nested = nestedModules(f)
	return p
}

func module(f ecosystem.Folder) *ecosystem.Project {
	// -count=1, because a cached result is not a run.
	test := []string{"go", "test", "-count=1"}
	profile := f.Output("coverage.out")
	p := &ecosystem.Project{
		Test: &policy.Command{Run: slices.Concat(test, []string{"-json", "./..."}), Report: TestFormat},
		Coverage: &policy.Command{
			Run:      slices.Concat(test, []string{"-coverprofile=" + profile, "./..."}),
			Coverage: &policy.Coverage{Format: coverageFormat, File: profile},
		},
	}
	if !f.HasFolder("vendor") {
		p.Download = []policy.Command{{Run: []string{"go", "mod", "download"}}}
	}
	return p
}
