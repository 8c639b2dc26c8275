// Package narrow rewrites the arguments of a test command so that it runs only some of its tests.
//
// It promises little: a runner may take in more than was asked, or through a name that it spells otherwise, less. The
// caller looks at what the run reports. Each function returns the arguments as they were, and false, where it cannot help.
package narrow

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// maxNames keeps a filter well under the limit for one argument. More tests than this are hardly a narrow run.
const maxNames = 200

var (
	pytestCall = regexp.MustCompile(`^(?:(?:uv|poetry) run )?(?:\S*/)?(?:python[\d.]* -m )?pytest(?: |$)`)
	// scriptRunner finds a runner only in a script's last command, which is the one that gets further arguments.
	scriptRunner = regexp.MustCompile(`(?:^|[\s/])_?(vitest|jest|mocha)(?:\.m?js)?(?:\s[^;&|<>]*)?$`)
	identifier   = regexp.MustCompile(`^\w+$`)
)

// IsGoTest reports whether a command calls go test itself.
func IsGoTest(args []string) bool {
	return len(args) > 1 && path.Base(args[0]) == "go" && args[1] == "test"
}

// IsCargoTest reports whether a command calls cargo test itself.
func IsCargoTest(args []string) bool {
	return len(args) > 1 && path.Base(args[0]) == "cargo" && args[1] == "test"
}

// IsPytest reports whether a command calls pytest itself.
func IsPytest(args []string) bool { return pytestCall.MatchString(strings.Join(args, " ")) }

// Tests narrows a command to some tests. Script is the text of the package script that it runs, if any. A test with no
// name stands for its whole suite.
func Tests(args []string, script string, tests []report.Case) ([]string, bool) {
	names := distinct(tests, func(t report.Case) string { return t.Declared })
	switch {
	case len(names) == 0 || len(names) > maxNames:
	case IsGoTest(args):
		narrowed, ok := GoPackages(args, distinct(tests, func(t report.Case) string { return t.Suite }))
		if names[0] == "" || hasFlag(args, "-run", "-args") {
			return narrowed, ok
		}
		return slices.Insert(slices.Clone(narrowed), 2, "-run=^"+anyOf(names)+"$"), true
	case names[0] == "" || slices.ContainsFunc(tests, func(t report.Case) bool { return t.File != "" }):
	case IsPytest(args) && !hasFlag(args, "-k", "--") && !slices.ContainsFunc(names, func(n string) bool { return !identifier.MatchString(n) }):
		return slices.Concat(args, []string{"-k", strings.Join(names, " or ")}), true
	case IsCargoTest(args) && !hasFlag(args, "--"):
		return slices.Concat(args, []string{"--", "--exact"}, distinct(tests, func(t report.Case) string { return t.Name })), true
	case script != "" && (args[0] != "npm" || hasFlag(args, "--")):
		return byTitle(args, script, names)
	case script == "":
		return byTitle(args, strings.Join(args, " "), names)
	}
	return args, false
}

// byTitle narrows the runners of JavaScript, which match a pattern against the names of a test and its groups.
func byTitle(args []string, call string, names []string) ([]string, bool) {
	m := scriptRunner.FindStringSubmatch(call)
	if m == nil || hasFlag(strings.Fields(call), "-c", "-t", "-g", "-f", "--grep", "--fgrep", "--testNamePattern") {
		return args, false
	}
	flag := "--testNamePattern="
	if m[1] == "mocha" {
		flag = "--grep="
	}
	return slices.Concat(args, []string{flag + anyOf(names) + "$"}), true
}

// GoPackages puts packages in the place of "./..." in a call of go test. Each package is a process of its own, so
// leaving others out changes nothing.
func GoPackages(args, packages []string) ([]string, bool) {
	last := len(args) - 1
	if !IsGoTest(args) || args[last] != "./..." || !strings.HasPrefix(args[last-1], "-") && last != 2 ||
		args[last-1] == "-coverpkg" || slices.Contains(args, "-args") ||
		slices.ContainsFunc(packages, func(name string) bool { return name == "" || strings.HasPrefix(name, "-") }) {
		return args, false
	}
	return slices.Concat(args[:last], packages), true
}

// GoRest makes a call of go test run the tests of one package that are not among those done.
func GoRest(args []string, pkg string, done []report.Case) ([]string, bool) {
	if !IsGoTest(args) || hasFlag(args, "-skip", "-args", "-failfast") || len(done) == 0 || strings.HasPrefix(pkg, "-") {
		return args, false
	}
	// The packages are the arguments after the last flag, unless that flag's value stands apart from it.
	end := len(args)
	for end > 2 && (strings.HasPrefix(args[end-1], ".") || strings.Contains(args[end-1], "/") || args[end-1] == pkg) &&
		!strings.HasPrefix(args[end-1], "-") {
		end--
	}
	skip := "-skip=^" + anyOf(distinct(done, func(t report.Case) string { return t.Declared })) + "$"
	return slices.Concat(args[:2], []string{skip}, args[2:end], []string{pkg}), true
}

func distinct(tests []report.Case, of func(report.Case) string) []string {
	var values []string
	for _, t := range tests {
		values = append(values, of(t))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func anyOf(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return "(" + strings.Join(quoted, "|") + ")"
}

func hasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}
