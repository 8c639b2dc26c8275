package job

import (
	"slices"
	"strings"
)

// Reason is why a job stopped short. Each has its words in the templates.
type Reason string

// The reasons for a cancellation.
const (
	CancelAsked      Reason = "cancel"
	LabelRemoved     Reason = "label-removed"
	IssueClosed      Reason = "issue-closed"
	PullClosed       Reason = "pull-closed"
	NobodyAnswered   Reason = "no-answer"
	WorkspaceStopped Reason = "workspace-stopped"
)

// The reasons for a failure.
const (
	NoAuthority     Reason = "no-authority"
	BadPolicy       Reason = "bad-policy"
	NoProfile       Reason = "profile"
	NoCredential    Reason = "credential"
	NoBranch        Reason = "no-branch"
	MissingTool     Reason = "missing-tool"
	SetupFailed     Reason = "setup-failed"
	BadWorkspace    Reason = "workspace"
	SandboxFailed   Reason = "sandbox"
	GateClosed      Reason = "gate"
	ModelFailed     Reason = "model"
	EngineFailed    Reason = "engine"
	GitHubFailed    Reason = "github"
	GitFailed       Reason = "git"
	MixedVisibility Reason = "visibility"
	WorkflowFiles   Reason = "workflow-files"
	LimitReached    Reason = "limit"
	ProtectedPath   Reason = "protected-path"
	SecretFound     Reason = "secret"
	ChangeRefused   Reason = "change-refused"
	PushRejected    Reason = "push-rejected"
	Conflicted      Reason = "conflict"
	Internal        Reason = "internal"
)

// The reasons for a push that GitHub would not take, and that the agent is not asked to mend.
const (
	WorkflowsDiffer Reason = "workflows-differ"
	WorkflowTimeout Reason = "workflow-timeout"
	BranchQueued    Reason = "merge-queue"
	PushProtection  Reason = "push-protection"
	PullsOff        Reason = "pulls-off"
)

// The reasons for which an automation's job is cancelled.
const (
	// Superseded is for a newer push, or a person's request in the same place.
	Superseded     Reason = "superseded"
	AutomationGone Reason = "automation-gone"
	// Repeated is for a change that another pull request has proposed already.
	Repeated Reason = "repeated"
)

// Stop says why a job failed or was cancelled.
type Stop struct {
	Reason Reason `json:"reason"`
	By     string `json:"by,omitempty"`
	// Detail and Advice are sentences from the part that failed.
	Detail string `json:"detail,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Items are the paths, programs or hosts at fault.
	Items []string `json:"items,omitempty"`
	// Log is the end of the output that explains it.
	Log string `json:"log,omitempty"`
}

// State returns the state in which the stop leaves a job.
func (s Stop) State() State {
	switch s.Reason {
	case CancelAsked, LabelRemoved, IssueClosed, PullClosed, NobodyAnswered, WorkspaceStopped, Superseded, AutomationGone, Repeated:
		return Cancelled
	}
	return Failed
}

// Error lets a step return a stop as its error.
func (s *Stop) Error() string { return s.describe() }

// describe puts the stop in one line, for the audit trail and the agent.
func (s Stop) describe() string {
	parts := []string{string(s.Reason), s.Detail, strings.Join(s.Items, ", ")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
