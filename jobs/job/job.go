// Package job holds Errand's vocabulary, and the rules by which a job moves between states.
//
// It does no input or output. A transition is a method of [Record]: it changes the job and its thread, and notes the
// audit events and the effects on GitHub that go with the change, so that the store can commit them together.
//
// What a job does is data. One table ([KindSpec]) gives each kind its plan of steps and its traits, and another
// ([StepSpec]) says what holds at each step. A step ends with a [Result], and only this package sets the next one.
package job

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is where a job stands.
type State string

// The states of a job. The last three are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Waiting   State = "waiting"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Live reports whether the job has yet to end.
func (s State) Live() bool { return s == Queued || s == Running || s == Waiting }

// Phrase is the state as it follows a job's name in a sentence, such as "has succeeded".
func (s State) Phrase() string {
	switch s {
	case Succeeded, Failed:
		return "has " + string(s)
	case Cancelled:
		return "was " + string(s)
	default:
		return "is " + string(s)
	}
}

// Cause is what set a job off.
type Cause string

// The causes, beside [ByAutomation]. All but ByPerson are automatic, and carry on the authority of the last job.
const (
	ByPerson   Cause = "person"
	ByCI       Cause = "ci"
	ByConflict Cause = "conflict"
	ByPush     Cause = "push"
)

// Operator stands for the person who runs Errand, where a GitHub login would. No login has parentheses.
const Operator = "(operator)"

// Job is one run of the steps on a thread.
type Job struct {
	ID        string `json:"id"`
	ThreadID  string `json:"thread"`
	Kind      Kind   `json:"kind"`
	Cause     Cause  `json:"cause"`
	Requester string `json:"requester"`
	// Automation is set where the requester is one, and on a person's retry of such a job, which keeps its restrictions.
	Automation *Automated `json:"automation,omitempty"`
	// Place is the issue or pull request on which the job was asked for, and on which it reports. An automation's job may have none.
	Place   Place  `json:"place"`
	RetryOf string `json:"retry_of,omitempty"`
	// Abandons is the stopped job whose unpublished work was given up for this one.
	Abandons string `json:"abandons,omitempty"`
	// Profile names the profile that the job runs under, once it has been prepared.
	Profile string `json:"profile,omitempty"`

	State State `json:"state"`
	Step  Step  `json:"step"`
	// Paused is set on a queued job that the operator's switch holds back.
	Paused bool `json:"paused,omitempty"`
	// Attempts counts the starts of the current step since the job last made progress.
	Attempts int   `json:"attempts,omitempty"`
	Wait     *Wait `json:"wait,omitempty"`
	// Asked is the wait for the latest question, kept in case the reply turns out to answer nothing.
	Asked *Wait `json:"asked,omitempty"`
	// Stop says why the job failed or was cancelled. On a running job, it asks the worker to stop.
	Stop    *Stop   `json:"stop,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`

	Inputs []Input `json:"inputs,omitempty"`
	Grants []Grant `json:"grants,omitempty"`
	// PutOff are the comments and reviews that wait for the job to end.
	PutOff []Activity `json:"put_off,omitempty"`
	// LeftOut is what people wrote to the job and the agent does not get.
	LeftOut Omissions `json:"left_out,omitempty"`
	// SkippedHosts are the blocked hosts that a person chose to have the checks do without.
	SkippedHosts []string `json:"forgone,omitempty"`
	Claims       Claims   `json:"claims,omitzero"`
	// Checklist is the agent's steps, as it last stated them.
	Checklist Checklist `json:"checklist,omitempty"`
	// ChecklistWithheld is set if the readers of the job's place may not see it.
	ChecklistWithheld bool `json:"checklist_withheld,omitempty"`
	// Planning is set until a person has approved a plan, and Proposal is the last that was put to people.
	Planning bool      `json:"planning,omitempty"`
	Proposal *Proposal `json:"proposal,omitempty"`
	// Work has an entry for each target that the job concerns.
	Work      []Work `json:"work,omitempty"`
	Workspace string `json:"workspace"`
	// Attached is set when the agent works in the operator's workspace rather than its own.
	Attached bool `json:"attached,omitempty"`
	// Shared is the id of the shared workspace that the agent last worked in, if it did. While the job is queued for
	// that workspace, Behind names the job that has it.
	Shared string  `json:"shared,omitempty"`
	Behind *Holder `json:"behind,omitempty"`
	// Mounted has the commits of the repositories that the workspace shows read-only, by their paths there.
	Mounted map[string]string `json:"mounted,omitempty"`
	// Conversations has the keys of those of the roles other than the author. Use [Record.Conversation].
	Conversations map[Role]string `json:"conversations,omitempty"`
	// Critique is set once the job's independent review has begun.
	Critique *Critique `json:"critique,omitempty"`
	// NoAgent is set when the catalog ran in the agent's place.
	NoAgent  bool     `json:"no_agent,omitempty"`
	Observed Observed `json:"observed,omitzero"`

	// Backtest is set on a job that goes over a commit of the past.
	Backtest *Backtest `json:"backtest,omitempty"`
	// From is the snapshot that the job starts from, and Undo is what an undo job takes back.
	From string   `json:"from,omitempty"`
	Undo UndoPlan `json:"undo,omitzero"`
	// Retracts are the earlier jobs whose verdicts stop holding once this one has published an undo.
	Retracts []Ref `json:"retracts,omitempty"`
	// Offers are the comments that asked for approval, for as long as the verdict in them holds.
	Offers []Effect `json:"offers,omitempty"`
	// Snapshots are oldest first. SnapshotFor is whoever has asked for one that is yet to be taken.
	Snapshots      []Snapshot   `json:"snapshots,omitempty"`
	SnapshotsTaken int          `json:"snapshots_taken,omitempty"`
	SnapshotFor    string       `json:"snapshot_for,omitempty"`
	Restored       *Restoration `json:"restored,omitempty"`

	// Recoveries counts the times that the job went back to make something again, and Losses are what it could not.
	Recoveries int    `json:"recoveries,omitempty"`
	Losses     []Loss `json:"losses,omitempty"`
	// BranchesRechecked is set once the job has gone back because GitHub missed a branch of its pull request.
	BranchesRechecked bool `json:"branches_rechecked,omitempty"`

	// ToldOfWeakTests is set once the agent has had its one round for what mutants and controls found.
	ToldOfWeakTests bool `json:"told_of_weak_tests,omitempty"`

	Repairs   int           `json:"repairs,omitempty"`
	AgentTime time.Duration `json:"agent_time,omitempty"`
	// PushBegun binds the job to deliver its proof, whatever is asked of it afterwards.
	PushBegun bool `json:"push_begun,omitempty"`
	// Partial is the failure to report once the repositories that were pushed before it have their pull requests.
	Partial *Stop `json:"partial,omitempty"`
	// StatusComment is the id of the comment that shows the job's state, once it has been posted.
	StatusComment int64 `json:"status_comment,omitempty"`
	// StatusShown is a digest of that comment's text.
	StatusShown string `json:"status_shown,omitempty"`
	// Sequence numbers the job's waits, inputs and effects, so that each has a key of its own.
	Sequence int `json:"sequence"`

	// WorkRemoved and LogRemoved are set once those have been kept for as long as the operator keeps them.
	WorkRemoved bool `json:"work_removed,omitempty"`
	LogRemoved  bool `json:"log_removed,omitempty"`

	// Ordered is when, by GitHub's clock, a person there asked for the job or last told it something. Use [Job.AskedAt].
	Ordered time.Time `json:"ordered,omitzero"`
	Created time.Time `json:"created"`
	// Since is when the job entered its state.
	Since time.Time `json:"since"`
}

// Claims are the agent's own words about its work.
type Claims struct {
	Title   string `json:"title,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Round is what the job changed in a pull request that was open already. Summary is about the whole change.
	Round string `json:"round,omitempty"`
	// Description is the repository's pull request template, filled in.
	Description string          `json:"description,omitempty"`
	Comments    []ReviewComment `json:"comments,omitempty"`
	Replies     []Reply         `json:"replies,omitempty"`
	// Links has the address of each place in the code that the words name, and that the server found there.
	Links map[string]string `json:"links,omitempty"`
	// Notes replace those that the thread proposes to remember, unless they are nil.
	Notes []string `json:"notes,omitzero"`
	// UndoneBy is set, in a thread's changes, on a round that was an undo. Its title is then Errand's own.
	UndoneBy string `json:"undone_by,omitempty"`
}

// ReviewComment is a remark on lines of the new version of a file, as the agent gives it. StartLine is zero, or less than Line.
type ReviewComment struct {
	Path      string `json:"path" jsonschema:"The file, relative to the repository's root."`
	Line      int    `json:"line" jsonschema:"The line in the new version of the file; for a range, its last line."`
	StartLine int    `json:"start_line,omitempty" jsonschema:"The first line of a range."`
	Body      string `json:"body" jsonschema:"The comment, in Markdown."`
}

// Place names the comment's lines, as path:12 or path:12-20.
func (c ReviewComment) Place() string {
	switch {
	case c.StartLine > 0:
		return fmt.Sprintf("%s:%d-%d", c.Path, c.StartLine, c.Line)
	case c.Line > 0:
		return fmt.Sprintf("%s:%d", c.Path, c.Line)
	}
	return c.Path
}

// Reply answers a review thread, which is named by the id of its first comment.
type Reply struct {
	Thread int64  `json:"thread"`
	Body   string `json:"body"`
}

// GrantKind is what a person allowed.
type GrantKind string

// The kinds of grant.
const (
	GrantBudget  GrantKind = "budget"
	GrantHost    GrantKind = "host"
	GrantPublish GrantKind = "publish"
)

// Grant is something that a person allowed while the job ran.
type Grant struct {
	Kind GrantKind `json:"kind"`
	Host string    `json:"host,omitempty"`
	USD  float64   `json:"usd,omitempty"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
	// Change is [Job.Change], on an approval of a diff that was held.
	Change string `json:"change,omitempty"`
}

// Budget returns the spending limit last granted to the job, or zero.
func (j *Job) Budget() float64 {
	for _, g := range slices.Backward(j.Grants) {
		if g.Kind == GrantBudget {
			return g.USD
		}
	}
	return 0
}

// Hosts returns the hosts that people allowed.
func (j *Job) Hosts() []string {
	var hosts []string
	for _, g := range j.Grants {
		if g.Kind == GrantHost {
			hosts = append(hosts, g.Host)
		}
	}
	return hosts
}

// Approved reports whether a person has allowed the job to publish.
func (j *Job) Approved() bool {
	return slices.ContainsFunc(j.Grants, func(g Grant) bool { return g.Kind == GrantPublish })
}

// AgentRan reports whether the agent has taken in any of the job's inputs.
func (j *Job) AgentRan() bool {
	return slices.ContainsFunc(j.Inputs, func(in Input) bool { return in.Taken || in.Retold })
}

// Unheard returns people's instructions that the agent has not taken in.
func (j *Job) Unheard() []Input {
	var unheard []Input
	for _, in := range j.Inputs {
		if !in.Taken && in.fromPerson() {
			unheard = append(unheard, in)
		}
	}
	return unheard
}

// NewID returns a fresh id for a job or a thread: short enough to type, and safe in a path or a label.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
