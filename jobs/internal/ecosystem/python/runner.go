package python

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// pytestCall is how a command that calls pytest itself begins.
const pytestCall = `^(?:(?:uv|poetry) run )?(?:\S*/)?(?:python[\d.]* -m )?pytest`

var (
	wholeCall  = regexp.MustCompile(pytestCall + `(?: |$)`)
	identifier = regexp.MustCompile(`^\w+$`)
	stopped    = regexp.MustCompile(`(?m)^!+ ((?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist\.).*?) !+\r?$`)
)

func isPytest(args []string) bool { return wholeCall.MatchString(strings.Join(args, " ")) }

func askForResults(c policy.Command) policy.Command {
	if c.Report != "" || slices.Contains(c.Run, "--") {
		return c
	}
	if !strings.Contains(strings.Join(c.Run, " "), "--junit") {
		c.Run = append(slices.Clone(c.Run), "--junitxml="+sandbox.Home+"/errand-junit.xml")
	}
	c.Report = policy.FormatJUnit
	return c
}

func narrow(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	names := tests.Declared()
	if !tests.AllDeclared() || ecosystem.HasFlag(args, "-k", "--") ||
		slices.ContainsFunc(names, func(name string) bool { return !identifier.MatchString(name) }) {
		return args, false
	}
	return slices.Concat(args, []string{"-k", strings.Join(names, " or ")}), true
}

func stoppedEarly(tail []byte) string {
	if m := stopped.FindSubmatch(tail); m != nil {
		return "pytest stopped early: " + string(bytes.ToValidUTF8(m[1], nil))
	}
	return ""
}
