package job

import (
	"strings"
	"time"
)

// Event is an entry of the audit trail.
type Event struct {
	At    time.Time `json:"at"`
	JobID string    `json:"job,omitempty"`
	// Actor is the person on whose authority it happened.
	Actor  string `json:"actor"`
	Action string `json:"action"`
	Detail string `json:"detail,omitempty"`
}

// ProofCheck is the name of the check run that Errand keeps on a commit.
const ProofCheck = "Errand proof"

// EffectKind is a sort of write to GitHub.
type EffectKind string

// The kinds of effect.
const (
	React       EffectKind = "react"       // acknowledge an issue or a comment
	ShowStatus  EffectKind = "status"      // bring the status comment and the state label up to date
	PostNotice  EffectKind = "notice"      // a comment of its own, which notifies people
	PublishWork EffectKind = "publish"     // the pull requests, check runs, review or report of a finished job
	MarkStale   EffectKind = "stale-proof" // a check run on a head that no proof covers
	PassGroup   EffectKind = "merge-group" // a check run that lets a merge queue go on
)

// Effect is a write to GitHub that is stored with the change that calls for it, and made afterwards.
type Effect struct {
	// Key makes the effect safe to repeat, and safe to ask for twice.
	Key   string     `json:"key"`
	Kind  EffectKind `json:"kind"`
	Place Place      `json:"place"`
	JobID string     `json:"job,omitempty"`
	// Comment is the one to react to, or zero for the issue itself.
	Comment int64 `json:"comment,omitempty"`
	// Commit is the head that has no proof.
	Commit string  `json:"commit,omitempty"`
	Notice *Notice `json:"notice,omitempty"`
	// Asked is when an issue was called for, and so how far back to look for it.
	Asked time.Time `json:"asked,omitzero"`
	// Withdraws is the key under which the notice was posted before, with a verdict that is now to be taken out of it.
	Withdraws string `json:"withdraws,omitempty"`
}

// Topic names a notice's template.
type Topic string

// The notices that come with a change of state.
const (
	AboutWait Topic = "wait"
	AboutStop Topic = "stopped"
)

// The notices that answer a person or explain why nothing happens.
const (
	AboutHelp          Topic = "help"
	AboutStatus        Topic = "status"
	AboutHint          Topic = "hint"
	AboutNoAccess      Topic = "no_access"
	AboutOtherAccess   Topic = "other_access"
	AboutNoJob         Topic = "no_job"
	AboutBusy          Topic = "busy"
	AboutTooLate       Topic = "too_late"
	AboutNothingToDo   Topic = "nothing_to_do"
	AboutNeedsPull     Topic = "needs_pull"
	AboutProfile       Topic = "profile"
	AboutFork          Topic = "fork"
	AboutClosed        Topic = "closed"
	AboutEdited        Topic = "edited"
	AboutRepository    Topic = "repository"
	AboutVisibility    Topic = "visibility"
	AboutBudgetCeiling Topic = "budget_ceiling"
	AboutHostCeiling   Topic = "host_ceiling"
	AboutRoundsSpent   Topic = "rounds_spent"
	AboutGitHubError   Topic = "github_error"
	AboutUnposted      Topic = "unposted"
	AboutPullsOff      Topic = "pulls_off"
	AboutPullOnlyCheck Topic = "pull_only_check"
)

// Notice is what a comment says. It is a copy, since the job may have moved on by the time that it is posted.
type Notice struct {
	Topic Topic `json:"topic"`
	// To is the person addressed.
	To string `json:"to,omitempty"`
	// Subject is the word, name or figure that the notice is about.
	Subject string `json:"subject,omitempty"`
	Wait    *Wait  `json:"wait,omitempty"`
	Stop    *Stop  `json:"stop,omitempty"`
	Notes   []Note `json:"notes,omitempty"`
	// Lines are the mistakes in a file, or the failures of an automation.
	Lines []string `json:"lines,omitempty"`
	// LeftOut is what a note lacks of the comment that it came from.
	LeftOut Omissions `json:"left_out,omitempty"`
}

// Error lets a notice stand for the refusal that it explains.
func (n Notice) Error() string { return strings.TrimSpace(string(n.Topic) + " " + n.Subject) }

// Effect returns the effect that posts the notice at place.
func (n Notice) Effect(key string, place Place) Effect {
	return Effect{Key: key, Kind: PostNotice, Place: place, Notice: &n}
}
