package job

import "github.com/errand-bot/errand/jobs/proof"

// Backtest marks a job that goes over a commit of the past. Its repository shows that commit's parent as the default
// branch. A job that only checks has the commit as its head. An agent is given its description, and no network.
type Backtest struct {
	// Commit is empty for an agent, which must not have it.
	Commit string `json:"commit,omitempty"`
	// AnyCaches lets the job start from the caches of a later commit. It is set where no agent ever gets the result.
	AnyCaches bool `json:"any_caches,omitempty"`
	// PolicyFiles are the repository's files of settings as they are today, by path. If there are any, they take the
	// place of the parent's own.
	PolicyFiles map[string]string `json:"policy_files,omitempty"`
	// AlsoInFull has the change checked once more with nothing narrowed, and InFull is what that gave.
	AlsoInFull bool           `json:"also_in_full,omitempty"`
	InFull     *SecondVerdict `json:"in_full,omitempty"`
}

// SecondVerdict is one that no proof holds.
type SecondVerdict struct {
	Verdict  proof.Verdict   `json:"verdict"`
	Ready    bool            `json:"ready"`
	Reason   string          `json:"reason"`
	Concerns []proof.Concern `json:"concerns,omitempty"`
}
