package workspace

import (
	"cmp"
	"fmt"
	"time"

	"github.com/errand-bot/errand/sandbox"
)

// Status is how far a command got.
type Status string

// The statuses. Only with Ran does the exit code speak of the code under test.
const (
	Ran           Status = "ran"
	CouldNotStart Status = "could not start"
	Refused       Status = "refused"
	TimedOut      Status = "timed out"
	HitLimit      Status = "hit a limit"
)

// Result is what the server observed of one command.
type Result struct {
	Status Status
	// Detail explains any status but Ran, in the server's words.
	Detail string
	// Steps are the processes that were started. A command that takes paths may have none, or several.
	Steps []Step
	// ExitCode is the first among the steps that is not 0. It is never 0 unless the status is Ran.
	ExitCode int
	Duration time.Duration
	// Limit is set with HitLimit.
	Limit sandbox.Resource
	// Log is the redacted output. When Truncated, its middle is left out, and it says so.
	Log       []byte
	Truncated bool
	// Reports has at least one entry for each step, or for the command as a whole, if it has a report format.
	Reports []Report
	// Coverage is set if the command has a coverage file.
	Coverage *Report
	// Blocked lists the hosts that the proxy refused, in a form that an allowlist takes.
	Blocked   []string
	Artifacts []Artifact
	// SkippedArtifacts has a sentence for each file under writes that was not exported.
	SkippedArtifacts []string

	// missing is the program that was not found.
	missing string
}

// Step is one process of a command.
type Step struct {
	Label    string
	Args     []string
	ExitCode int
}

// Report is a command's results as it wrote them. Data is not redacted, so redact whatever is quoted from it.
type Report struct {
	// Label is that of the step which made it.
	Label string
	// Source is "stdout", "stderr" or a file's path.
	Source string
	Data   []byte
	// Unreadable says why there is no Data. Such a report is never a pass.
	Unreadable string
}

// Artifact is a regular file that the command wrote under its writes, with secrets redacted.
type Artifact struct {
	// Path starts at the repository's root.
	Path    string
	Content []byte
}

func (r *Result) stop(status Status, format string, args ...any) {
	r.Status = status
	r.Detail = fmt.Sprintf(format, args...)
	r.ExitCode = cmp.Or(r.ExitCode, -1)
}

func (r *Result) ending() string {
	if r.Status == Ran {
		return fmt.Sprintf("exit code %d", r.ExitCode)
	}
	return fmt.Sprintf("%s: %s", r.Status, r.Detail)
}
