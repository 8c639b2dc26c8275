package checks

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
)

// Reporting returns a catalog command as the agent runs it: made to give a result for each test, as in the checks.
func Reporting(command policy.Command) policy.Command {
	command.Check = command.Check || runsTests(command)
	return new(recorder).prepare(command)
}

// Digest is what the agent is told of a catalog command's run: its [Summary], and its log. Once the results have been
// read, the log is mostly the same again at length, so only a little of it follows, and whole is false.
func Digest(command policy.Command, result workspace.Result, redactor *redact.Redactor) (text string, whole bool) {
	var b strings.Builder
	b.WriteString(Summary(command, result, redactor))
	o, log := read(command, result), result.LogText()
	if o.Tests == nil && o.Partial != nil {
		redactOutcome(o, cmp.Or(redactor, redact.New()))
		n := o.Partial.Counts()
		fmt.Fprintf(&b, "Until then: %d passed, %d failed or never ended, %d skipped.\n", n.Passed, n.Failed, n.Skipped)
		writeFailures(&b, failuresOf(command.Name, o.Partial))
	}
	if tests := cmp.Or(o.Tests, o.Partial); o.Scan != nil || tests != nil && len(tests.Cases)+len(tests.Broken) > 0 {
		log = plaintext.ClipMiddle(withoutEvents(log), maxExcerpt)
	}
	return b.String() + "\n" + log, log == result.LogText()
}

// DigestOfScript is [Digest] for a script of the agent's own, if that printed a long stream of a test runner's events.
// Output that is written for people is left alone, since the agent asked for it as it is.
func DigestOfScript(result workspace.Result, redactor *redact.Redactor) (text string, whole bool) {
	log := result.LogText()
	if len(log) <= maxExcerpt || result.Truncated || !strings.Contains(log, "\n{\"") || len(withoutEvents(log)) > len(log)/2 {
		return log, true
	}
	if tests := recognise(result.Log); tests == nil || len(tests.Cases) == 0 || result.Status != workspace.Ran {
		return log, true
	}
	return Digest(policy.Command{Name: "tests"}, result, redactor)
}

// withoutEvents drops the lines that are each a JSON object.
func withoutEvents(log string) string {
	var rest strings.Builder
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, `{"`) || !strings.HasSuffix(strings.TrimSpace(line), "}") {
			rest.WriteString(line)
		}
	}
	return rest.String()
}
