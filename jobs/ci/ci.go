// Package ci finds out whether a repository's own CI would run the code of one of Errand's branches with a secret.
//
// GitHub holds secrets back from a fork's pull request, but Errand's branches are in the repository itself. What
// cannot be ruled out from the files is reported too, so no exposure means that none was possible as far as they show.
package ci

import (
	"fmt"
	"path"
	"strings"
)

// WorkflowFolder holds the workflows of GitHub Actions.
const WorkflowFolder = ".github/workflows"

// Guard is a line that keeps a job from running on Errand's branches.
const Guard = `if: ${{ !startsWith(github.head_ref || github.ref_name, 'errand/') }}`

// Certainty says how far the files show an exposure.
type Certainty int

// The certainties.
const (
	Certain Certainty = iota
	// UnlessEnvironment and UnlessCondition are for a job that its environment's rules or its condition may stop.
	UnlessEnvironment
	UnlessCondition
	// Possible is for what may be a secret: a token or a runner whose powers are set elsewhere.
	Possible
	Unreadable
	// OtherSystem is a CI system that keeps its secrets where Errand cannot see them.
	OtherSystem
)

// Exposure is a way in which a branch's code may come to run with a secret.
type Exposure struct {
	// Source is the file that shows it, or the name of a result that another system reported.
	Source    string
	Certainty Certainty
	// The rest is set for a workflow that could be read.
	Event, Job, Condition string
	Secrets               []string
}

func (e Exposure) String() string {
	switch e.Certainty {
	case Unreadable:
		return e.Source + " cannot be read as a workflow"
	case OtherSystem:
		return e.Source + " belongs to a CI system whose secrets Errand cannot see"
	}
	detail := fmt.Sprintf("%s: on %s, the job %s runs the agent's code with %s", e.Source, e.Event, e.Job, strings.Join(e.Secrets, ", "))
	switch e.Certainty {
	case UnlessEnvironment:
		return detail + ", unless its environment forbids that"
	case UnlessCondition:
		return detail + ", unless its condition forbids that"
	}
	return detail
}

// Setting is what the answer depends on beside the files.
type Setting struct {
	Branch string
	// TokenMayWrite is set unless a job that names no permissions is taken to get a token that only reads.
	TokenMayWrite bool
}

// IsWorkflow reports whether GitHub Actions reads the file at a path from the repository's root.
func IsWorkflow(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return path.Dir(name) == WorkflowFolder && (extension == ".yml" || extension == ".yaml")
}
