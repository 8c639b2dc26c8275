package policy

import "github.com/errand-bot/errand/sandbox/egress"

func detectRust(f folder) *project {
	if !f.has("Cargo.toml") {
		return nil
	}
	p := &project{
		preset:   egress.Cargo,
		litter:   []string{f.anchored("target/")},
		download: []Command{{Run: []string{"cargo", "fetch", "--locked"}}},
		test: &Command{
			Run:    []string{"cargo", "test", "--workspace", "--no-fail-fast", "--offline"},
			Report: FormatCargoTest,
		},
	}
	if !f.has("Cargo.lock") {
		p.litter = append(p.litter, f.anchored("Cargo.lock"))
		p.download = []Command{{Run: []string{"cargo", "fetch"}}}
	}
	return p
}
