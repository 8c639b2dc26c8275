package checks

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
)

// usesReporters reports whether a command's runners are made to report, as [ecosystem.Reporter] describes. One with a
// secret is left alone: its script may go on to use that only if the tests pass, so it must hear when they fail.
func (l *recorder) usesReporters(c policy.Command) bool {
	return !l.withoutReporters && c.Check && runsTests(c) && askForResults(c).Report == "" && !c.TakesPaths() && len(c.Requires.Secrets) == 0
}

// leaveOutUnaffected spares a command the members of its workspace that the change cannot affect, in every way alike.
func (c *checker) leaveOutUnaffected(command policy.Command) {
	if c.InFull || !c.usesReporters(command) {
		return
	}
	if called := known.RunnerOf(command.Run); called.LeaveOut != nil {
		if _, can := called.LeaveOut(command.Run, nil); !can {
			return
		}
	}
	members := c.change.Unaffected(command)
	var dirs []string
	for _, member := range members {
		dirs = append(dirs, member.Dir)
	}
	if len(members) > 0 {
		const maxNamed = 5
		c.leftOut[command.Name] = members
		c.note("%s need not run the tests of %s: nothing there refers to a project that changed.", command.Name, plaintext.Some(dirs, maxNamed))
	}
}

// prepare returns a command as it is to run.
func (l *recorder) prepare(c policy.Command) policy.Command {
	plain := c
	var scope ecosystem.Scope
	plain.Run, scope = ecosystem.CutScope(c.Run)
	if !l.usesReporters(plain) {
		return askForResults(c)
	}
	c = askForResults(c)
	var names []string
	for _, member := range l.leftOut[c.Name] {
		scope.LeftOut = append(scope.LeftOut, member.Dir)
		names = append(names, member.Name)
	}
	if leaveOut := known.RunnerOf(c.Run).LeaveOut; leaveOut != nil {
		c.Run, _ = leaveOut(c.Run, names)
	}
	c.Launcher = known.Launcher(scope)
	c.ReportFile = ecosystem.ResultsDir
	return c
}

// readReported merges what a command's runners reported. It returns no tests if none did. stepFails is set if the
// command failed for something that those tests do not account for.
func readReported(r workspace.Result) (tests *report.Tests, stepFails bool) {
	files := map[string]workspace.Report{}
	var names []string
	for _, file := range r.Reports {
		if name, inside := strings.CutPrefix(file.Source, ecosystem.ResultsDir+"/"); inside {
			files[name] = file
			names = append(names, name)
		}
	}
	slices.Sort(names)
	_, stepFails = files[ecosystem.StepFailed]
	var parts []*report.Tests
	var missing string
	hasDialect := false // The log then has that runner's results too, under other names.
	for _, name := range names {
		read, isDialect := known.ReporterFormat(strings.TrimPrefix(path.Ext(name), "."))
		if read == nil {
			continue
		}
		_, failed := files[name+ecosystem.HeldSuffix]
		data, err := content(files[name])
		var part *report.Tests
		if err == nil {
			part, err = read(data)
		}
		if err == nil {
			hasDialect = hasDialect || isDialect
			parts = append(parts, part.Within(path.Dir(name)))
		} else if !failed || files[name].Unreadable != "" {
			missing = fmt.Sprintf("a runner that started in %q left no results that can be read: %v", path.Dir(name), err)
		}
		stepFails = stepFails || failed && (err != nil || !hasFailure(part))
	}
	if printed := recognise(r.Log); printed != nil && !r.Truncated && !hasDialect {
		parts = append(parts, notAmong(printed, parts))
	}
	if len(parts) == 0 {
		return nil, r.ExitCode != 0
	}
	if stepFails {
		unbuilt := known.Unbuilt(r.Log)
		parts = append(parts, &report.Tests{Broken: unbuilt})
		stepFails = len(unbuilt) == 0
	}
	tests = report.Merge(parts...)
	tests.Incomplete = cmp.Or(tests.Incomplete, missing)
	if tests.Overflows(0) {
		return &report.Tests{Incomplete: report.ErrTooMany.Error()}, stepFails
	}
	return tests, stepFails || r.ExitCode != 0 && !hasFailure(tests)
}

func hasFailure(t *report.Tests) bool { return t.Counts().Failed > 0 || len(t.Broken) > 0 }

// notAmong keeps, of the results in a log, those that no runner reported, as a script's own.
func notAmong(printed *report.Tests, reported []*report.Tests) *report.Tests {
	if len(reported) == 0 {
		return printed
	}
	seen := map[string]bool{}
	for _, part := range reported {
		for _, t := range part.Cases {
			seen[t.Declared] = true
			seen[strings.ReplaceAll(t.Name, " > ", " ")] = true
		}
	}
	return &report.Tests{Cases: slices.DeleteFunc(printed.Cases, func(t report.Case) bool { return seen[t.Declared] })}
}
