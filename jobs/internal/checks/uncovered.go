package checks

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// maxUncovered bounds the ranges in a proof.
const maxUncovered = 100

// coverageCommands are those that may measure the changed code.
func (c *checker) coverageCommands() []policy.Command {
	code := c.change.Files(change.Code)
	return slices.DeleteFunc(slices.Clone(c.Policy.Commands), func(command policy.Command) bool {
		return command.Coverage == nil || len(command.Requires.Secrets) > 0 || !command.Applies(code) ||
			!slices.ContainsFunc(code, func(name string) bool { return strings.HasPrefix(name, folderOf(command)) })
	})
}

// folderOf is what the paths below a command's folder begin with.
func folderOf(command policy.Command) string {
	return strings.TrimPrefix(path.Clean(command.Dir)+"/", "./")
}

// measureLines finds the changed lines that no test runs: under all the tests if there is time, or else under those in
// question. A line on which a mutant was noticed has been run, so often there is nothing to measure.
func (b *bench) measureLines(ctx context.Context) error {
	if !slices.ContainsFunc(b.code, func(p change.Program) bool {
		return slices.ContainsFunc(p.NewLines, func(line int) bool { return !b.noticedOn[place{p.Path, line}] })
	}) {
		return nil
	}
	for _, command := range b.coverageCommands() {
		who := "No test runs"
		command = b.measuringChange(command)
		if len(b.tests) > 0 && !b.fits(b.plainRun()) {
			args, alone := known.Narrow(command.Run, b.change.Script(command), b.testsIn(command.Dir))
			if !alone || !b.fits(0) {
				b.leaveOpen("There was no time to measure which changed lines the tests run.")
				continue
			}
			command.Run = args
			who = "The change's own tests do not run"
		}
		command = bounded(command, slowdown*b.plainRun()+firstGrace)
		s, err := b.runHere(ctx, plan{way: proof.OnHead, commit: b.Head, measures: true}, []policy.Command{command})
		if err != nil {
			return err
		}
		if coverage := s.observed[command.Name].Coverage; coverage == nil {
			b.leaveOpen("%s did not say which changed lines the tests run.", command.Name)
		} else if places := b.noteMissed(*coverage); len(places) > 0 {
			const maxNamed = 8
			b.leaveOpen("%s %s.", who, plaintext.Some(places, maxNamed))
		}
	}
	return nil
}

// measuringChange makes a runner that measures little by itself take in the changed folders.
func (b *bench) measuringChange(command policy.Command) policy.Command {
	runner := known.RunnerOf(command.Run)
	var folders []string
	for _, p := range b.code {
		folder, inside := strings.CutPrefix(path.Dir(p.Path)+"/", folderOf(command))
		if inside && known.SourceOf(p.Path).Packages != nil && !slices.Contains(folders, path.Clean(folder)) {
			folders = append(folders, path.Clean(folder))
		}
	}
	if runner.MeasureAlso != nil && len(folders) > 0 {
		command.Run = runner.MeasureAlso(command.Run, folders)
	}
	return command
}

func (b *bench) testsIn(dir string) (tests []report.Case) {
	for _, command := range b.commands {
		if command.Dir == dir {
			tests = append(tests, b.tests[command.Name]...)
		}
	}
	return tests
}

// noteMissed returns the places that it adds to the evidence.
func (b *bench) noteMissed(coverage report.Coverage) (places []string) {
	first := len(b.uncovered)
	for _, p := range b.code {
		missed := coverage.Missed(p.Path, p.NewLines)
		// The tool does not see all that runs, as when a test starts the code as a program.
		if slices.ContainsFunc(missed, func(line int) bool { return b.noticedOn[place{p.Path, line}] }) {
			continue
		}
		for i, line := range missed {
			if i > 0 && line == missed[i-1]+1 {
				b.uncovered[len(b.uncovered)-1].EndLine = line
			} else {
				b.uncovered = append(b.uncovered, proof.Hunk{File: p.Path, StartLine: line, EndLine: line})
			}
		}
	}
	for _, lines := range b.uncovered[first:] {
		places = append(places, lines.Place())
	}
	b.uncovered = b.uncovered[:min(len(b.uncovered), maxUncovered)]
	return places
}
