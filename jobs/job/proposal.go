package job

import (
	"errors"
	"time"
)

// ForPlan is the wait of a job whose plan has been posted.
const ForPlan WaitFor = "plan"

// GrantPlan is a person's approval of a plan.
const GrantPlan GrantKind = "plan"

// The inputs that ask for a plan, ask for a shorter one, and end the planning.
const (
	InputPlan     InputKind = "plan"
	InputLongPlan InputKind = "long-plan"
	InputApproved InputKind = "approved" // Text is the plan
)

// AboutPlan answers a word on a plan that cannot be acted on. Its subject says why.
const AboutPlan Topic = "plan_refused"

// maxParts is how many sub-issues a plan can be split into.
const maxParts = 20

// The reasons for which a plan cannot be split.
var (
	ErrNoIssue     = errors.New("only the plan for an issue can be split")
	ErrWithheld    = errors.New("the plan may not be posted")
	ErrIndivisible = errors.New("the plan has too few parts to split, or too many")
)

// Proposal is the plan that an agent puts to people before it changes anything. Its words are the agent's.
type Proposal struct {
	Title string `json:"title"`
	// Text is Markdown, in which each step is an unticked box.
	Text  string            `json:"text"`
	Links map[string]string `json:"links,omitempty"`
	// Parts are what a split makes sub-issues of. Divided is set if the agent drew them as pull requests of their own.
	// Otherwise they are its steps.
	Parts   []Part `json:"parts,omitempty"`
	Divided bool   `json:"divided,omitempty"`
	// Revision counts from 1.
	Revision int `json:"revision"`
	// Withheld is set if the issue's readers may not see it.
	Withheld bool `json:"withheld,omitempty"`
	// SplitBy had sub-issues made of it, at SplitAt.
	SplitBy string    `json:"split_by,omitempty"`
	SplitAt time.Time `json:"split_at,omitzero"`
}

// Part is a piece of a plan that can be done by itself.
type Part struct {
	Title string `json:"title"`
	Text  string `json:"text,omitempty"`
	// Issue is the number of its sub-issue, once that is open.
	Issue int `json:"issue,omitempty"`
}

// PlanFirst has the agent's step end in a plan, until a person approves one. It does nothing to a job that cannot plan,
// or whose agent has begun.
func (j *Job) PlanFirst() {
	if j.Kind.Plans() && !j.Planning && !j.AgentRan() {
		j.Planning = true
		j.Tell(Input{Kind: InputPlan})
	}
}

// Revisable reports whether people have been shown a plan that is not settled, so that their replies are about it.
func (j *Job) Revisable() bool { return j.State.Live() && j.Planning && j.Proposal != nil }

// Propose makes the job wait for a word on its plan, whose steps become its checklist.
func Propose(plan Proposal, steps Checklist) Result {
	return Result{move: func(r *Record) error {
		wait := Wait{For: ForPlan, Proposal: &plan}
		if proceed, err := r.mayWait(wait); !proceed {
			return err
		}
		plan.Revision = 1
		if last := r.Job.Proposal; last != nil {
			plan.Revision += last.Revision
		}
		r.Job.Proposal = new(plan)
		r.SetChecklist(steps, plan.Withheld)
		return r.Wait(wait)
	}}
}

func (r *Record) approvePlan(by string) error {
	r.Job.Planning = false
	r.Job.Tell(Input{Kind: InputApproved, By: by, Text: r.Job.Proposal.Text})
	r.Thread.AutoRounds = 0
	return r.Grant(Grant{Kind: GrantPlan, By: by})
}

// Split has a job open a sub-issue for each part of its plan, and build none of it.
func (r *Record) Split(by string) error {
	switch plan := r.Job.Proposal; {
	case !r.Job.WaitingFor(ForPlan):
		return ErrNotWaiting
	case r.Job.Place.Pull || r.Job.Place.Repo.Local():
		return ErrNoIssue
	case plan.Withheld:
		return ErrWithheld
	case len(plan.Parts) < 2 || len(plan.Parts) > maxParts:
		return ErrIndivisible
	}
	r.Job.Planning = false
	r.Job.Proposal.SplitBy = by
	r.Job.Proposal.SplitAt = r.Now
	r.Job.Outcome = Divided
	r.Job.Step = CleanUp
	r.Job.Checklist = nil
	r.Note(Input{Kind: NoteSplit, By: by})
	r.resume(by, "split the plan")
	return nil
}
