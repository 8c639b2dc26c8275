package policy

import (
	"time"

	"github.com/errand-bot/errand/sandbox/egress"
)

// Ceiling is the operator's side of one repository's policy. Start from DefaultCeiling: the zero value permits nothing.
type Ceiling struct {
	// Egress is the most that a command or the agent may ask for.
	Egress egress.Declaration
	// CommandTimeout is the longest that a command may run, and the timeout of one that names none.
	CommandTimeout time.Duration
	// QuestionTimeout is used when the repository names none.
	QuestionTimeout time.Duration
	// MaxQuestionTimeout is the longest that a repository may name.
	MaxQuestionTimeout time.Duration
	// FileBytes is the most that the file may hold. Zero means MaxFileSize.
	FileBytes int64
	// Gates are the operator's values. A repository may only move them in the safer direction.
	Gates Gates
	// Shell lets the agent run commands of its own. A repository may turn it off.
	Shell bool
	// Images are the names of those that a repository may choose.
	Images []string
	// Profiles, if set, are the only names that the file may give. A job leaves it nil, since a person can choose another.
	Profiles []string
	// ProtectedPaths are globs that a change may not touch, and AllowedPaths the exceptions to them.
	ProtectedPaths []string
	AllowedPaths   []string
	// Secrets maps a command's name ("setup" for set-up) to the names of the secrets that it may require.
	Secrets map[string][]string
}

// DefaultCeiling is the ceiling of an operator who has set nothing, but for [Ecosystems.BuiltinHosts]. Its egress
// has the given presets.
func DefaultCeiling(presets ...string) Ceiling {
	return Ceiling{
		Egress:             egress.Declaration{Mode: egress.Allowlist, Presets: presets},
		CommandTimeout:     60 * time.Minute,
		QuestionTimeout:    24 * time.Hour,
		MaxQuestionTimeout: 14 * 24 * time.Hour,
		Gates:              Gates{AllowCreate: true, DeleteAfterRun: true, RequireVerifiedEgress: true, AllowAgent: true},
		Shell:              true,
		ProtectedPaths:     []string{".github/"},
	}
}

// Gate names a switch that a command can require.
type Gate string

// The gates.
const (
	GateAllowCreate           Gate = "allow_create"
	GateDeleteAfterRun        Gate = "delete_after_run"
	GateRequireVerifiedEgress Gate = "require_verified_egress"
	GateAllowAgent            Gate = "allow_agent"
)

// Gates are the switches of a job. Off is the safer side of the two that allow, and on of the other two.
type Gates struct {
	AllowCreate           bool `json:"allow_create" yaml:"allow_create"`
	DeleteAfterRun        bool `json:"delete_after_run" yaml:"delete_after_run"`
	RequireVerifiedEgress bool `json:"require_verified_egress" yaml:"require_verified_egress"`
	AllowAgent            bool `json:"allow_agent" yaml:"allow_agent"`
}

// Unmet lists the gates that a command requires and that are off. Such a command must be refused.
func (g Gates) Unmet(c Command) []Gate {
	var unmet []Gate
	for _, gate := range c.Requires.Gates {
		if on := g.field(gate); on == nil || !*on {
			unmet = append(unmet, gate)
		}
	}
	return unmet
}

func (g *Gates) field(gate Gate) *bool {
	switch gate {
	case GateAllowCreate:
		return &g.AllowCreate
	case GateDeleteAfterRun:
		return &g.DeleteAfterRun
	case GateRequireVerifiedEgress:
		return &g.RequireVerifiedEgress
	case GateAllowAgent:
		return &g.AllowAgent
	}
	return nil
}
