package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"dtolnay/rust-toolchain":                 {Toolchain: "rust", Version: "toolchain", RefIsVersion: true},
		"actions-rs/toolchain":                   {Toolchain: "rust", Version: "toolchain"},
		"actions-rust-lang/setup-rust-toolchain": {Toolchain: "rust", Version: "toolchain"},
		"hecrj/setup-rust-action":                {Toolchain: "rust", Version: "rust-version"},
		"actions-rs/cargo":                       {Script: "cargo {command} {args}"},
		"clechasseur/rs-cargo":                   {Script: "cargo {command} {args}"},
		"actions-rs/clippy-check":                {Script: "cargo clippy {args}"},
		"actions-rust-lang/rustfmt":              {Script: "cargo fmt --all --check"},
	},
	Read: readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:RUSTFLAGS|RUSTDOCFLAGS|RUSTC\w*|RUSTUP_\w+|RUST_BACKTRACE|CARGO\w*)$`),
}

// testFlags decide which tests there are.
var testFlags = map[string]bool{
	"--all-features": false, "--features": true, "-F": true, "--exclude": true, "--workspace": false, "--all": false,
}

func readCall(_ ecosystem.Folder, c script.Call) ecosystem.Reading {
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return strings.HasPrefix(arg, "+") })
	if len(args) < 2 || args[0] != "cargo" {
		return ecosystem.Reading{}
	}
	own := args
	if end := slices.Index(args, "--"); end > 0 {
		own = args[:end]
	}
	switch verb := args[1]; {
	case verb == "clippy" && !ecosystem.HasFlag(own, "--target", "--fix", "--message-format"):
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: verb, Run: slices.Insert(slices.DeleteFunc(args, meansOffline), 2, "--offline")}
	case verb == "fmt" && slices.Contains(args, "--check"):
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: verb, Run: args}
	case verb == "build" || ecosystem.HasFlag(own, "--no-run"):
		return ecosystem.Reading{Purpose: ecosystem.Install}
	case verb == "test" || slices.Contains([]string{"nextest", "llvm-cov", "tarpaulin"}, verb) || verb == "hack" && slices.Contains(own, "test"):
		flags, _ := ecosystem.Options(own, testFlags)
		manifests, _ := ecosystem.Options(own, map[string]bool{"--manifest-path": true})
		isInner := func(option string) bool { return path.Dir(strings.TrimPrefix(option, "--manifest-path=")) != "." }
		partial := c.Dir != "." || slices.Contains(c.Args, "+nightly") || slices.ContainsFunc(manifests, isInner) ||
			ecosystem.HasFlag(own, "-p", "--package", "--no-default-features", "--doc", "--test", "-Z")
		return ecosystem.Reading{Purpose: ecosystem.Test, Run: flags, Partial: partial}
	}
	return ecosystem.Reading{}
}

// meansOffline finds the flags that --offline replaces.
func meansOffline(arg string) bool { return arg == "--offline" || arg == "--frozen" }

// adopt takes the features of the call that turns the most on. What it leaves out of the workspace stays out.
func adopt(_ ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	tests = slices.DeleteFunc(slices.Clone(tests), func(s ecosystem.Step) bool { return s.Partial || s.Equipped })
	if len(tests) == 0 {
		return
	}
	breadth := func(s ecosystem.Step) int {
		if slices.Contains(s.Run, "--all-features") {
			return 1 << 16
		}
		return len(strings.Join(s.Run, " "))
	}
	test := slices.MaxFunc(tests, func(a, b ecosystem.Step) int { return breadth(a) - breadth(b) })
	workspace, flags := ecosystem.Options(test.Run, map[string]bool{"--workspace": false, "--all": false})
	// Another member's features may not build together, or at all.
	if len(workspace) == 0 && slices.Contains(flags, "--all-features") {
		p.Test.Run = slices.DeleteFunc(p.Test.Run, func(arg string) bool { return arg == "--workspace" })
	}
	p.Test.Run = append(p.Test.Run, flags...)
	p.Test.From = test.From
	p.Build = build(p.Test)
}
