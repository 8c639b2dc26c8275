package rust

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

//go:embed shim.sh
var shim string

func isTest(args []string) bool {
	return len(args) > 1 && path.Base(args[0]) == "cargo" && args[1] == "test"
}

// askForResults makes cargo go on after a binary that fails.
func askForResults(c policy.Command) policy.Command {
	if !slices.Contains(c.Run, "--no-fail-fast") {
		c.Run = slices.Insert(slices.Clone(c.Run), 2, "--no-fail-fast")
	}
	return c
}

func narrow(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	if !tests.AllDeclared() || ecosystem.HasFlag(args, "--") {
		return args, false
	}
	return slices.Concat(args, []string{"--", "--exact"}, tests.Names()), true
}

// onlyTargets keeps to integration tests, and so also spares building the examples in the documentation.
func onlyTargets(args, files, reported []string) (narrowed, suites []string) {
	if ecosystem.HasFlag(args, "--lib", "--doc", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--bench", "--benches", "--all-targets") {
		return args, nil
	}
	narrowed = slices.Clone(args)
	for _, file := range files {
		target := strings.TrimSuffix(path.Base(file), ".rs")
		suite := strings.ReplaceAll(target, "-", "_") + "(tests/" + path.Base(file) + ")"
		if path.Base(path.Dir(file)) != "tests" || !slices.Contains(reported, suite) {
			return args, nil
		}
		narrowed = slices.Insert(narrowed, 2, "--test="+target)
		suites = append(suites, suite)
	}
	return narrowed, suites
}

func memberName(text string) string {
	var manifest struct{ Package struct{ Name string } }
	_ = toml.Unmarshal([]byte(text), &manifest) // one that cannot be read has none
	return manifest.Package.Name
}

// leaveOut needs all features to be on. Otherwise a member that is left out may be what turns one on in another.
func leaveOut(args, members []string) ([]string, bool) {
	if !ecosystem.HasFlag(args, "--workspace", "--all") || !ecosystem.HasFlag(args, "--all-features") {
		return args, false
	}
	args = slices.Clone(args)
	for _, name := range slices.Backward(members) {
		if !slices.Contains(args, "--exclude="+name) {
			args = slices.Insert(args, 2, "--exclude="+name)
		}
	}
	return args, true
}

var (
	cargoFailed = regexp.MustCompile(`(?m)^error: test failed, to rerun`)
	cargoWentOn = regexp.MustCompile(`(?m)^error: \d+ targets? failed`)
)

func stoppedEarly(tail []byte) string {
	if cargoFailed.Match(tail) && !cargoWentOn.Match(tail) {
		return "cargo stopped at the first binary that failed; add --no-fail-fast"
	}
	return ""
}
