package node

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// lastRunner finds the runner only in a script's last command, which is the one that gets further arguments.
var lastRunner = regexp.MustCompile(`(?:^|[\s/])(vitest|jest|_?mocha)(?:\.m?js)?(?:\s[^;&|<>]*)?$`)

// runnerOf returns "vitest", "jest", "mocha" or "".
func runnerOf(script string) string {
	if match := lastRunner.FindStringSubmatch(script); match != nil {
		return strings.TrimPrefix(match[1], "_")
	}
	return ""
}

// narrow knows Vitest, Jest and Mocha, which match a pattern against the names of a test and its groups.
func narrow(args []string, script string, tests ecosystem.Selection) ([]string, bool) {
	// npm hands further arguments to a script only after "--".
	if !tests.AllDeclared() || script != "" && args[0] == "npm" && !ecosystem.HasFlag(args, "--") {
		return args, false
	}
	call := cmp.Or(script, strings.Join(args, " "))
	runner := runnerOf(call)
	if runner == "" || ecosystem.HasFlag(strings.Fields(call), "-c", "-t", "-g", "-f", "--grep", "--fgrep", "--testNamePattern") {
		return args, false
	}
	flag := "--testNamePattern="
	if runner == "mocha" {
		flag = "--grep="
	}
	return slices.Concat(args, []string{flag + tests.Pattern() + "$"}), true
}
