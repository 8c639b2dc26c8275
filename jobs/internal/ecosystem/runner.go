package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/policy"
)

// Runner adjusts the calls of a test runner. Any field may be nil, and no function changes what it is given.
//
// Narrow and Resume promise little: a runner may take in more than was asked or, through a name that it spells
// otherwise, less. The caller looks at what the run reports. Where they cannot help they return args and false.
type Runner struct {
	// IsCall reports whether a command calls the runner itself. It is nil for one that is reached through scripts,
	// whose Narrow is then offered every command that no other runner claims.
	IsCall func(args []string) bool
	// AskForResults makes a call that a repository wrote report each test, and go on after a failure.
	AskForResults func(policy.Command) policy.Command
	// Narrow makes a call run only some tests, at least one. Script is the text of the package script that it runs, if any.
	Narrow func(args []string, script string, tests Selection) ([]string, bool)
	// OnlySuites makes a call run only some of its [Packages], each of which must then give the result that it would
	// in the whole run.
	OnlySuites func(args, suites []string) ([]string, bool)
	// OnlyFiles makes a call run only the files that hold some tests, each of which has its Source.
	OnlyFiles func(args []string, tests Selection) ([]string, bool)
	// OnlyPrograms makes a call run only some test files, each of which is a program of its own. It returns their suites,
	// from among those that the whole run has, or none if it cannot.
	OnlyPrograms func(args, files, reported []string) (narrowed, suites []string)
	// LeaveOut makes a call that tests a whole workspace pass over some members, by their names.
	LeaveOut func(args, members []string) ([]string, bool)
	// MeasureAlso makes a call that measures coverage count some [Packages], by their folders, whichever tests run them.
	MeasureAlso func(args, folders []string) []string
	// Resume makes a call run those tests of a suite that a crash cut off.
	Resume func(args []string, suite string, done Selection) ([]string, bool)
	// StoppedEarly is shown the end of every test command's log. It returns what that says of the runner having
	// stopped before its last test, which a report does not show, or "".
	StoppedEarly func(tail []byte) string
	// BaseFirst lets the base run before the head, since only it may fill the build cache that later sandboxes start with.
	BaseFirst bool
}

// Selection is some of a command's tests. One with no name stands for its whole suite.
type Selection []report.Case

// Declared returns the names under which the tests are declared, in order and once each.
func (s Selection) Declared() []string {
	return s.distinct(func(t report.Case) string { return t.Declared })
}

// Names returns the names that the runner gave them, in order and once each.
func (s Selection) Names() []string { return s.distinct(func(t report.Case) string { return t.Name }) }

// Suites returns their suites, in order and once each.
func (s Selection) Suites() []string {
	return s.distinct(func(t report.Case) string { return t.Suite })
}

// Files returns the base names of their files, or nothing if that of one is not known.
func (s Selection) Files() []string {
	files := s.distinct(func(t report.Case) string { return path.Base(t.Source) })
	if slices.Contains(files, ".") {
		return nil
	}
	return files
}

// AllDeclared is false if one of them is a whole suite, a whole script or an example in a comment.
func (s Selection) AllDeclared() bool {
	return !slices.ContainsFunc(s, func(t report.Case) bool { return t.Declared == "" || t.File != "" })
}

// AllOnOneLine is false if a declared name has a line break, or a byte that no argument can hold.
func (s Selection) AllOnOneLine() bool {
	return !slices.ContainsFunc(s, func(t report.Case) bool { return strings.ContainsAny(t.Declared+t.Source, "\n\x00") })
}

// Pattern returns a regular expression, with no anchors, that matches any of the declared names.
func (s Selection) Pattern() string {
	names := s.Declared()
	for i, name := range names {
		names[i] = regexp.QuoteMeta(name)
	}
	return "(" + strings.Join(names, "|") + ")"
}

func (s Selection) distinct(of func(report.Case) string) []string {
	var values []string
	for _, t := range s {
		values = append(values, of(t))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// HasFlag reports whether the arguments hold one of the flags, alone or with "=" and a value.
func HasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}
