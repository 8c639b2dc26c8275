package golang

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

//go:embed shim.sh
var shim string

func isTest(args []string) bool {
	return len(args) > 1 && path.Base(args[0]) == "go" && args[1] == "test"
}

func askForResults(c policy.Command) policy.Command {
	if c.Report != "" && c.Report != TestFormat || c.ReportFile != "" {
		return c
	}
	c.Report = TestFormat
	if !slices.Contains(c.Run, "-json") {
		c.Run = slices.Insert(slices.Clone(c.Run), 2, "-json")
	}
	return c
}

func narrow(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	narrowed, ok := onlyPackages(args, tests.Suites())
	if slices.Contains(tests.Declared(), "") || ecosystem.HasFlag(args, "-run", "-args") {
		return narrowed, ok
	}
	return slices.Insert(slices.Clone(narrowed), 2, "-run=^"+tests.Pattern()+"$"), true
}

// onlyPackages puts packages in the place of "./..." in a call of go test. Each package is a process of its own, so
// leaving others out changes nothing.
func onlyPackages(args, packages []string) ([]string, bool) {
	last := len(args) - 1
	if !isTest(args) || args[last] != "./..." || !strings.HasPrefix(args[last-1], "-") && last != 2 ||
		args[last-1] == "-coverpkg" || slices.Contains(args, "-args") ||
		slices.ContainsFunc(packages, func(name string) bool { return name == "" || strings.HasPrefix(name, "-") }) {
		return args, false
	}
	return slices.Concat(args[:last], packages), true
}

// resume makes a call of go test run the tests of one package that are not among those done.
func resume(args []string, pkg string, done ecosystem.Selection) ([]string, bool) {
	if !isTest(args) || ecosystem.HasFlag(args, "-skip", "-args", "-failfast") || len(done) == 0 || strings.HasPrefix(pkg, "-") {
		return args, false
	}
	// The packages are the arguments after the last flag, unless that flag's value stands apart from it.
	end := len(args)
	for end > 2 && (strings.HasPrefix(args[end-1], ".") || strings.Contains(args[end-1], "/") || args[end-1] == pkg) &&
		!strings.HasPrefix(args[end-1], "-") {
		end--
	}
	skip := "-skip=^" + done.Pattern() + "$"
	return slices.Concat(args[:2], []string{skip}, args[2:end], []string{pkg}), true
}
