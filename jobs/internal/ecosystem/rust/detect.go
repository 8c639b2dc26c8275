package rust

import (
	_ "embed"
	"slices"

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
	p.Build = build(p.Test)
	return p
}

//go:embed build.sh
var buildScript string

func build(test *policy.Command) *policy.Command {
	return &policy.Command{Run: slices.Concat([]string{"sh", "-c", buildScript, "cargo-build"}, test.Run), From: test.From}
}
