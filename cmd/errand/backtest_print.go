package main

import (
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/backtest"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

func printBacktest(c *call, report *backtest.Report) error {
	for i, commit := range report.Commits {
		fmt.Fprintf(c.out, "\n%.10s %s\n", commit.Commit, commit.Subject)
		if i > 0 && reflect.DeepEqual(commit.Recipe, report.Commits[i-1].Recipe) {
			printField(c.out, "Recipe", "as above")
		} else {
			printField(c.out, "Recipe", recipeLines(commit.Recipe)...)
		}
		printTried(c.out, commit)
	}
	fmt.Fprintln(c.out)
	table := c.table()
	fmt.Fprintln(table, "COMMIT\tRESULT\tTIME\tSUBJECT")
	for _, commit := range report.Commits {
		fmt.Fprintf(table, "%.10s\t%s\t%s\t%s\n", commit.Commit, commit.Outcome(), duration(commit.Seconds), cell(commit.Subject))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if report.Agent == nil {
		fmt.Fprintf(c.out, "\n%d of %d proven, and %d ready, in %s.\n", report.Proven, len(report.Commits), report.Ready, duration(report.Seconds))
	} else {
		printScore(c.out, report.Agent)
	}
	if slices.ContainsFunc(report.Commits, func(commit backtest.Commit) bool { return commit.InFull != nil }) {
		differing := slices.DeleteFunc(slices.Clone(report.Commits), func(commit backtest.Commit) bool { return !commit.DiffersInFull() })
		fmt.Fprintf(c.out, "With every test in every run, %d of %d get another verdict or readiness.\n", len(differing), len(report.Commits))
	}
	fmt.Fprintln(c.out, "`errand jobs logs JOB` has all that a commit's commands printed.")
	return nil
}

func printTried(out io.Writer, commit backtest.Commit) {
	printField(out, "Verdict", fmt.Sprintf("%s (%s)", commit.Verdict, commit.Reason))
	if full := commit.InFull; full != nil {
		printField(out, "In full", fmt.Sprintf("%s (%s)", full.Verdict, full.Reason))
	}
	printField(out, "Proved by", commit.Proving...)
	if commit.Skipped != "" {
		printField(out, "No task", commit.Skipped)
	}
	if commit.Attempt != nil {
		printField(out, "Agent", fmt.Sprintf("%s, in %d turns, for %s", commit.Outcome(), commit.Turns, model.USD(commit.CostUSD)))
		printField(out, "Not passed", commit.Failing...)
	}
	for _, concern := range commit.Concerns {
		printField(out, "Concern", strings.TrimPrefix(concern.Place()+": "+concern.Text, ": "))
	}
	printField(out, "Not proved", commit.NotProved...)
	for _, failure := range commit.Failures {
		what := strings.TrimSuffix(fmt.Sprintf("%s on the %s (%s): %s", failure.Command, failure.Way, failure.Status, failure.Detail), ": ")
		lines := []string{what, "$ " + commandLine(failure.Args)}
		// Beside a proof, the output of what fails anyway would only be in the way.
		if commit.Verdict != proof.Proven && failure.Tail != "" {
			lines = append(lines, "| "+strings.ReplaceAll(failure.Tail, "\n", "\n| "))
		}
		printField(out, "Fails", lines...)
	}
	printField(out, "What to do", commit.Advice...)
	printField(out, "Job", commit.Job)
}

func printScore(out io.Writer, score *backtest.Score) {
	perSolved := "none was solved"
	if score.CostPerSolvedUSD != nil {
		perSolved = model.USD(*score.CostPerSolvedUSD).String()
	}
	fmt.Fprintf(out, "\nTasks solved:          %d of %d (%v%%)\n", score.Solved, score.Tasks, score.SolvedPercent)
	fmt.Fprintf(out, "Cost per solved task:  %s (%s in all)\n", perSolved, model.USD(score.CostUSD))
	fmt.Fprintf(out, "Proven, but wrong:     %d of %d\n", score.ProvenWrong, score.Proven)
	if score.Unpriced {
		fmt.Fprintln(out, "The model's price is not known, so the cost is not to be relied on: give it in the operator's file.")
	}
}

// printField prints lines beside a label, and nothing if there are none.
func printField(out io.Writer, label string, lines ...string) {
	const width = 12
	if len(lines) > 0 {
		fmt.Fprintf(out, "  %-*s%s\n", width, label+":", strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n"+strings.Repeat(" ", width+2)))
	}
}

func recipeLines(recipe backtest.Recipe) (lines []string) {
	for _, step := range slices.Concat(recipe.Setup, recipe.Services, recipe.Commands) {
		line := step.Name + ": "
		if step.Dir != "" {
			line += "cd " + shellQuote(step.Dir) + " && "
		}
		for _, name := range slices.Sorted(maps.Keys(step.Env)) {
			line += name + "=" + shellQuote(step.Env[name]) + " "
		}
		lines = append(lines, line+commandLine(step.Run))
		if step.Origin != "" {
			lines = append(lines, "  from: "+step.Origin)
		}
	}
	for _, toolchain := range recipe.Toolchains {
		lines = append(lines, toolchain.Name+": "+toolchain.Version)
	}
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

// commandLine leaves out a script that would fill the screen. The JSON has it whole.
func commandLine(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = shellQuote(arg)
		if lines := strings.Count(strings.TrimSpace(arg), "\n") + 1; lines > 2 {
			quoted[i] = fmt.Sprintf("[a script of %d lines]", lines)
		}
	}
	return strings.Join(quoted, " ")
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}
