package rust

import (
	"path"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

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
