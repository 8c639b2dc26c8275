package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// What the agent is shown is bounded, so that one bad run cannot fill its context.
const (
	maxQuoted  = 8
	maxNamed   = 30
	maxExcerpt = 2 << 10
)

// repair says what the change broke. What is wrong on the base as well is not the agent's to mend.
func (c *checker) repair(d verdict.Decision) string {
	var b strings.Builder
	if c.head.unready != "" && c.base.unready == "" {
		fmt.Fprintf(&b, "With your change, %s. It works on the base.\n%s", c.head.unready, quote(ending(c.head.unreadyLog)))
	}
	for _, check := range c.facts.Checks {
		head, base := c.head.outcome(check.Name), c.base.outcome(check.Name)
		listed := slices.Contains(d.Failures, verdict.Failure{Command: check.Name, Output: head.Log})
		if check.Required && c.head.unready == "" && !head.Conclusive() && base.Conclusive() && !listed {
			fmt.Fprintf(&b, "With your change, %s. It runs on the base.\n%s", verdict.Explain(check.Name, head), quote(ending(head.Log)))
		}
	}
	if failures := slices.Concat(d.Failures, d.Hints); len(failures) > 0 {
		b.WriteString("These fail with your change, and not in the same way on the base:\n")
		writeFailures(&b, failures)
	}
	if len(d.Findings) > 0 {
		b.WriteString("Your change adds these findings:\n")
		writeFindings(&b, d.Findings)
	}
	return b.String()
}

// Summary is the short form of a catalog command's result, for the agent: how it ended, the counts, the failing
// tests and the diagnostics. It quotes untrusted output. Where the log is no report, show the log beside it.
func Summary(command policy.Command, result workspace.Result, redactor *redact.Redactor) string {
	o := read(command, result)
	redactOutcome(o, cmp.Or(redactor, redact.New()))
	var b strings.Builder
	switch {
	case !o.Conclusive():
		fmt.Fprintf(&b, "%s. This is not a pass.\n", verdict.Explain(command.Name, o))
	case len(result.Steps) == 0:
		return command.Name + " found no file to check.\n"
	case o.Status == proof.Pass:
		fmt.Fprintf(&b, "%s passed.\n", command.Name)
	default:
		fmt.Fprintf(&b, "%s failed: %s.\n", command.Name, cmp.Or(o.Detail, fmt.Sprint("exit code ", o.ExitCode)))
	}
	if o.Tests != nil {
		n := o.Tests.Counts()
		fmt.Fprintf(&b, "Tests: %d passed, %d failed, %d skipped.\n", n.Passed, n.Failed, n.Skipped)
		if n.Passed+n.Failed == 0 {
			b.WriteString("No test ran.\n")
		}
		writeFailures(&b, failuresOf(command.Name, o.Tests))
	}
	if o.Scan != nil {
		fmt.Fprintf(&b, "Findings: %d.\n", len(o.Scan.Findings))
		writeFindings(&b, o.Scan.Findings)
	}
	if len(result.Blocked) > 0 {
		fmt.Fprintf(&b, "Blocked hosts: %s.\n", strings.Join(result.Blocked, ", "))
	}
	return b.String()
}

func failuresOf(command string, tests *report.Tests) []verdict.Failure {
	var failures []verdict.Failure
	for _, suite := range tests.Broken {
		failures = append(failures, verdict.Failure{Command: command, Test: suite.Name, Output: suite.Output})
	}
	for _, c := range tests.Cases {
		if c.Status == proof.Fail {
			failures = append(failures, verdict.Failure{Command: command, Test: c.ID(), Output: c.Output})
		}
	}
	return failures
}

func writeFailures(b *strings.Builder, failures []verdict.Failure) {
	for i, f := range failures[:min(len(failures), maxNamed)] {
		// A test's own output starts with its complaint, and a command's log ends with it.
		name, excerpt := f.Command+": "+f.Test, beginning(f.Output, maxExcerpt)
		if f.Test == "" {
			name, excerpt = f.Command, ending(f.Output)
		}
		fmt.Fprintf(b, "- %s\n", shortLine(name))
		if i < maxQuoted {
			b.WriteString(quote(excerpt))
		}
	}
	writeRest(b, len(failures))
}

func writeFindings(b *strings.Builder, findings []proof.Finding) {
	for _, f := range findings[:min(len(findings), maxNamed)] {
		place := cmp.Or(f.File, f.Command)
		if f.File != "" && f.StartLine > 0 {
			place += fmt.Sprint(":", f.StartLine)
		}
		fmt.Fprintf(b, "- %s\n", shortLine(fmt.Sprintf("%s: %s %s: %s", place, f.Level, f.Rule, f.Message)))
	}
	writeRest(b, len(findings))
}

func writeRest(b *strings.Builder, total int) {
	if total > maxNamed {
		fmt.Fprintf(b, "- and %d more\n", total-maxNamed)
	}
}

func quote(text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return "    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
}

func beginning(text string, limit int) string {
	return strings.ToValidUTF8(plaintext.ClipEnd(text, limit), "")
}

func ending(text string) string {
	if len(text) > maxExcerpt {
		text = "…" + text[len(text)-maxExcerpt:]
	}
	return strings.ToValidUTF8(text, "")
}

func shortLine(text string) string { return beginning(plaintext.OneLine(text), 400) }
