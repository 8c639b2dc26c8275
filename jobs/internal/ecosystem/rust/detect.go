package rust

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

func detect(f ecosystem.Folder) *ecosystem.Project {
	if !f.Has("Cargo.toml") {
		return nil
	}
	p := &ecosystem.Project{
		Litter:   []string{f.Anchored("target/")},
		Download: []policy.Command{{Run: []string{"cargo", "fetch", "--locked"}}},
		Test: &policy.Command{
			Run:    []string{"cargo", "test", "--workspace", "--no-fail-fast", "--offline"},
			Report: TestFormat,
		},
	}
	if !f.Has("Cargo.lock") {
		p.Litter = append(p.Litter, f.Anchored("Cargo.lock"))
		p.Download = []policy.Command{{Run: []string{"cargo", "fetch"}}}
	}
	return p
}
