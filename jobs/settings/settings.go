// Package settings holds what the operator has decided for all jobs: limits, profiles, environments and credentials.
//
// It is the operator's file as a running server has it, with live gateways and the values of secrets, so none of it is
// ever stored with a job. A job keeps only its profile's name, and is held to the settings as they are at each step.
package settings

import (
	"time"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// Settings are the operator's rules for every job.
type Settings struct {
	// Version is Errand's own, for proofs.
	Version string
	// Ceiling returns the most that the repository "owner/name" may ask for.
	Ceiling func(repository string) policy.Ceiling
	Limits  Limits
	// Profiles are by name. [DefaultProfile] is always among them.
	Profiles map[string]*Profile
	// DefaultProfile and PublicProfile may be empty. See [Settings.ChooseProfile].
	DefaultProfile, PublicProfile string
	// Environments have the databases that the agent may read.
	Environments []Environment
	// OutsiderAutomations are the repositories whose automations may run an outsider's code or text.
	OutsiderAutomations []string
	// AlwaysApprove makes every job wait for a maintainer before it publishes.
	AlwaysApprove bool
	// Attach is the workspace that the agent uses when allow_create is off.
	Attach string
	// Secrets are the credentials that the ceiling may grant to commands, by name.
	Secrets map[string]Credential
}

// Limits bound what a job may use.
type Limits struct {
	Model model.Limits
	// MaxBudget is the most that a maintainer can grant a job.
	MaxBudget model.Money
	// AutomationDay is what all automations may spend in a day, apart from what people may.
	AutomationDay   model.Money
	AutomaticRounds int
	RepairRounds    int

	// ReplyTokens bounds one reply of the model. Zero leaves that to the agent.
	ReplyTokens   int64
	AgentTime     time.Duration
	CommandTime   time.Duration
	CommandOutput int64
	// RevertTime is the most time for a proven change's controls and mutants.
	RevertTime time.Duration

	Sandbox     sandbox.Limits
	ChangeFiles int
	ChangeBytes int64
	ReportBytes int64
	// TotalDisk caps the data folder. Zero is no cap.
	TotalDisk int64
	// SnapshotBytes bounds the files in one snapshot.
	SnapshotBytes int64
	// KeepWorkspaces is how long the workspace of a stopped job stays.
	KeepWorkspaces time.Duration
	// KeepWork, KeepLogs and KeepEventKeys bound the life of what ended jobs leave. Zero is for ever.
	KeepWork, KeepLogs, KeepEventKeys time.Duration
}
