package policy

import (
	"slices"
	"time"

	"github.com/errand-bot/errand/sandbox/egress"
)

// Command is an entry of the catalog, or a step of set-up. Run it through Plan, which gives the processes to start.
//
// Every path and glob starts at the repository's root, whatever Dir is. ReportFile and Coverage.File may instead be
// absolute, under the sandbox's home folder.
type Command struct {
	Name string `json:"name"`
	// Run is the fixed argument list. It is empty for a built-in entry, which has Steps.
	Run []string `json:"run,omitempty"`
	// Use names the built-in entry that Steps came from.
	Use   string `json:"use,omitempty"`
	Steps []Step `json:"steps,omitempty"`
	// Detected marks a command inferred from the repository's files.
	Detected bool `json:"detected,omitempty"`
	// From says where a detected command was found: a file, perhaps with a line.
	From string `json:"from,omitempty"`
	// Aside marks a detected linter, which runs after all tests, and its download. No test can depend on either.
	Aside bool `json:"aside,omitempty"`

	Dir     string             `json:"dir,omitempty"`
	Env     map[string]string  `json:"env,omitempty"`
	Timeout time.Duration      `json:"timeout_ns"`
	Egress  egress.Declaration `json:"egress"`

	// When limits a check to changes that touch one of these globs.
	When []string `json:"when,omitempty"`
	// Reads must exist before the command runs. Writes are its approved artifacts. Both may be globs.
	Reads    []string `json:"reads,omitempty"`
	Writes   []string `json:"writes,omitempty"`
	Requires Requires `json:"requires,omitzero"`

	// Check is false for an entry that the agent may call but that takes no part in the verdict.
	Check bool `json:"check"`
	// Required makes the failure of a check, or of a step of set-up, the job's failure.
	Required bool `json:"required"`

	// Report is the format of the results. Empty means that only the exit code counts.
	Report Format `json:"report,omitempty"`
	// ReportFile holds the report. Without it, a junit, tap or sarif report is looked for in Writes, then in an output
	// path among the arguments, then on standard output.
	ReportFile string `json:"report_file,omitempty"`
	// Launcher is a shell script that is handed the arguments, and starts them. Only the checks set it, for one run.
	Launcher string `json:"-"`
	// IncompleteRules are SARIF rule ids that mean the tool could not do its work. Such a result is never a pass.
	IncompleteRules []string `json:"incomplete_rules,omitempty"`
	// Coverage is read by coverage jobs only.
	Coverage *Coverage `json:"coverage,omitempty"`
}

// Step is one process of a built-in entry, started once for each file that it applies to.
type Step struct {
	Name string   `json:"name"`
	Run  []string `json:"run"`
	// Files are the globs of the files that the step applies to.
	Files  []string `json:"files"`
	Stream Stream   `json:"stream"`
}

// Stream names the output of a process that holds its report.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Requires is what must hold, or be handed over, before a command runs.
type Requires struct {
	Gates []Gate `json:"gates,omitempty"`
	// Secrets are granted by the operator, and reach the command as variables of the same names.
	Secrets []string `json:"secrets,omitempty"`
}

// Format is the format of a command's report.
type Format string

// The report formats that many tools write. An ecosystem may add its own.
const (
	FormatJUnit Format = "junit"
	FormatTAP   Format = "tap"
	FormatSARIF Format = "sarif"
)

// Coverage says where a command leaves its coverage report.
type Coverage struct {
	Format CoverageFormat `json:"format"`
	File   string         `json:"file"`
}

// CoverageFormat is the format of a coverage report.
type CoverageFormat string

// The coverage formats that many tools write. An ecosystem may add its own.
const (
	CoverageLCOV      CoverageFormat = "lcov"
	CoverageCobertura CoverageFormat = "cobertura"
)

// The two substitutions. Each stands for whole arguments only.
const (
	onePath  = "{path}"
	allPaths = "{paths}"
)

// Applies reports whether a change of the given paths calls for the command.
func (c Command) Applies(changed []string) bool {
	return len(c.When) == 0 || slices.ContainsFunc(changed, func(path string) bool { return Match(c.When, path) })
}

// TakesPaths reports whether Plan accepts paths for the command.
func (c Command) TakesPaths() bool {
	return len(c.Steps) > 0 || slices.Contains(c.Run, onePath) || slices.Contains(c.Run, allPaths)
}
