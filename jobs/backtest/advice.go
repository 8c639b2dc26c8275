package backtest

import (
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/egress"
)

const inFile = "in .github/errand.yml (`errand config init` writes what is detected), commit that, and run this again"

// advise says what a maintainer can change where a commit was not proven.
func advise(e proof.Evidence, rules *policy.Policy, connections []proof.Egress) (advice []string) {
	if e.Verdict == proof.Proven {
		return nil
	}
	advice = aboutHosts(connections)
	if !slices.ContainsFunc(rules.Commands, func(c policy.Command) bool { return c.Check }) {
		return append(advice, "No test command was found. Name one under commands "+inFile+".")
	}
	counted := false
	for _, run := range e.Runs {
		if run.Way != proof.OnHead || run.Rerun {
			continue
		}
		counted = counted || run.Counts != nil
		if sentence := aboutRun(run); sentence != "" {
			advice = append(advice, sentence)
		}
	}
	switch {
	case len(advice) > 0:
		return advice
	case len(e.Concerns) > 0 && !e.Ready:
		return []string{"The recipe works. It is the concerns that would make this change a draft, for a person to read."}
	case !counted:
		return []string{"No command gave a result for each test. Give the test command a report (junit or tap), and a `when` that " +
			"covers these files, " + inFile + "."}
	case e.Ready:
		return []string{"The recipe works. Only a change with a test that fails without it can be proven."}
	}
	return []string{"The tests that ran do not vouch for this change. Name a command that tests these files under commands " + inFile + "."}
}

func aboutHosts(connections []proof.Egress) (advice []string) {
	var private, unlisted []string
	for _, c := range connections {
		switch {
		case c.Allowed || c.For == "agent" || slices.Contains(private, c.Host) || slices.Contains(unlisted, c.Host):
		case c.Reason == string(egress.ReasonPrivate):
			private = append(private, c.Host)
		default:
			unlisted = append(unlisted, c.Host)
		}
	}
	if len(private) > 0 {
		advice = append(advice, "A private address was refused: "+plaintext.Some(private, 5)+
			". List it under egress.private_addresses in the operator's file, and name that file with --config.")
	}
	if len(unlisted) > 0 {
		advice = append(advice, "The network policy blocked "+plaintext.Some(unlisted, 5)+
			". If a command needs it, allow it under egress in the operator's file, and list it in that command's egress "+inFile+".")
	}
	return advice
}

func aboutRun(run proof.Run) string {
	switch {
	case run.Status == proof.Pass || !run.Required:
		return ""
	case run.Status == proof.NotRun:
		return fmt.Sprintf("%s could not run: %s. Install what it lacks on this machine or under setup %s.", run.Name, run.Detail, inFile)
	case run.Name == "setup":
		return "Set-up fails. Give the steps that work under setup " + inFile + "."
	case run.Status == proof.TimedOut:
		return fmt.Sprintf("%s ran out of time. Give it a longer timeout, or fewer tests, %s.", run.Name, inFile)
	case run.Status == proof.Unreadable || run.Status == proof.Incomplete:
		return fmt.Sprintf("%s gave no whole report: %s. Correct its run, report or report_file %s.", run.Name, run.Detail, inFile)
	}
	return fmt.Sprintf("%s fails at this commit. If it passed in CI, give it what it lacks under setup, services or env %s.", run.Name, inFile)
}
