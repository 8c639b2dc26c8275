// Package policy reads a repository's .github/errand.yml and holds the command catalog that results.
//
// A policy is loaded once for a job, from one commit of the default branch, inside the operator's Ceiling. It is plain
// data with every default filled in, so it can be stored as JSON and used again without the repository.
//
// The package knows no language. What is detected, and what counts as a test file, comes from the [Ecosystems] that it is given.
package policy

import (
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Version is the format version of a stored Policy.
const Version = 1

// Policy is what Errand may do in one repository.
type Policy struct {
	Version int `json:"version"`
	// File is the file that the policy was read from, or empty when the repository has none.
	File string `json:"file,omitempty"`
	// Base is the branch that pull requests target. Empty means the default branch.
	Base            string        `json:"base,omitempty"`
	QuestionTimeout time.Duration `json:"question_timeout_ns"`
	OnTimeout       OnTimeout     `json:"on_timeout"`

	// Profile is the one that the repository asks for, if any.
	Profile string `json:"profile,omitempty"`
	// Image is the operator's name for the sandbox's image. Empty leaves it to the profile.
	Image string `json:"image,omitempty"`

	// Toolchains are those that the repository asks for. Any other that a command names may have any version.
	Toolchains []Toolchain `json:"toolchains,omitempty"`
	// Setup runs in order, once for all the sandboxes that its result fits.
	Setup    []Command `json:"setup,omitempty"`
	Services []Service `json:"services,omitempty"`
	// Commands is the catalog, in the order written.
	Commands  []Command `json:"commands,omitempty"`
	TestFiles []string  `json:"test_files,omitempty"`
	// Mended is set if the recipe that was detected failed on the base.
	Mended Mending `json:"mended,omitzero"`

	Agent Agent `json:"agent"`
	Gates Gates `json:"gates"`

	// Automations leaves out the entries that have a mistake. Those are in Refused, and stop no job.
	Automations         []job.Automation `json:"automations,omitempty"`
	MaxOpenPullRequests int              `json:"max_open_pull_requests,omitempty"`
	Refused             []*Error         `json:"-"`
	// Origins has the file and the line of each top-level key that was written, where an organisation's file plays a part.
	Origins map[string]string `json:"-"`

	// RequirePlan has a maintainer approve a plan before the work on a new pull request begins.
	RequirePlan bool `json:"require_plan,omitempty"`

	Publish Publish `json:"publish,omitempty"`
	// PublishLogs opts in to publishing logs in full where they would otherwise be published as hashes.
	PublishLogs bool `json:"publish_logs,omitempty"`
	// Reviewers, which are logins or ORG/TEAM, and Labels are given to each pull request when it opens.
	Reviewers []string `json:"reviewers,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	// SignOff says whether commits get a DCO sign-off. Nil leaves it to the agent and the repository's history.
	SignOff *bool `json:"sign_off,omitempty"`
	// ProtectedPaths may not be changed, except for the operator's AllowedPaths. Use IsProtected.
	ProtectedPaths []string `json:"protected_paths,omitempty"`
	AllowedPaths   []string `json:"allowed_paths,omitempty"`
	// AddedProtectedPaths are the repository's own, and hold even inside the operator's AllowedPaths.
	AddedProtectedPaths []string `json:"added_protected_paths,omitempty"`
}

// OnTimeout says what a job does when nobody answers its question.
type OnTimeout string

// The choices for OnTimeout.
const (
	OnTimeoutAssume OnTimeout = "assume"
	OnTimeoutStop   OnTimeout = "stop"
)

// Publish says whether a finished job waits for a maintainer before anything is pushed.
type Publish string

// The choices for Publish. PublishUnset leaves it to the kind of job and the repository's visibility.
const (
	PublishUnset   Publish = ""
	PublishAuto    Publish = "auto"
	PublishApprove Publish = "approve"
)

// Agent is what the agent may do beyond the catalog and the file tools.
type Agent struct {
	Egress egress.Declaration `json:"egress"`
	Shell  bool               `json:"shell"`
	// EgressFixed is set when Egress is a profile's, which no grant widens.
	EgressFixed bool `json:"-"`
}

// Service is a server that is started afresh on each sandbox's loopback.
type Service struct {
	Name string `json:"name"`
	// Use names a stock service, in place of Run and Ready. Without a Version any will do, and without a Port it
	// listens on its usual one. From is where it was asked for.
	Use     StockService `json:"use,omitempty"`
	Version string       `json:"version,omitempty"`
	Port    int          `json:"port,omitempty"`
	From    string       `json:"from,omitempty"`

	Run []string `json:"run,omitempty"`
	// Ready is repeated until it exits 0. Without it the service counts as ready once it has started.
	Ready []string          `json:"ready,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
}

// Command finds a catalog entry by name.
func (p *Policy) Command(name string) (Command, bool) {
	i := slices.IndexFunc(p.Commands, func(c Command) bool { return c.Name == name })
	if i < 0 {
		return Command{}, false
	}
	return p.Commands[i], true
}

// Checks lists, in order, the checks that apply to a change of the given paths.
func (p *Policy) Checks(changed []string) []Command {
	var checks []Command
	for _, c := range p.Commands {
		if c.Check && c.Applies(changed) {
			checks = append(checks, c)
		}
	}
	return checks
}

// IsTestFile reports whether a path from the repository's root holds tests or their data.
func (p *Policy) IsTestFile(path string) bool { return Match(p.TestFiles, path) }

// IsProtected reports whether a change to the path blocks the push. Letter case is ignored, as some checkouts do.
func (p *Policy) IsProtected(path string) bool {
	// What governs CI or reviews from outside .github/ is protected for as long as the workflows are.
	byOperator := matchFolded(p.ProtectedPaths, path) || ci.Governs(path) && matchFolded(p.ProtectedPaths, ci.WorkflowFolder+"/ci.yml")
	return matchFolded(p.AddedProtectedPaths, path) || byOperator && !Match(p.AllowedPaths, path)
}
