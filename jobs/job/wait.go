package job

import (
	"fmt"
	"slices"
	"time"
)

// WaitFor is what a waiting job needs.
type WaitFor string

// The things that a job waits for.
const (
	ForAnswer   WaitFor = "answer"
	ForBudget   WaitFor = "budget"
	ForHost     WaitFor = "host"
	ForApproval WaitFor = "approval"
)

// Wait is a pause that holds no worker and no process.
type Wait struct {
	Key   string    `json:"key"`
	For   WaitFor   `json:"for"`
	Since time.Time `json:"since"`
	// Comment is the id of the comment that announced the wait, once it has been posted.
	Comment int64 `json:"comment,omitempty"`
	// Read is the id of the last comment that was taken as an answer, and Accepted of the last that accepted the author's.
	Read     int64 `json:"read,omitempty"`
	Accepted int64 `json:"accepted,omitempty"`

	Question *Question     `json:"question,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Deadline time.Time     `json:"deadline,omitzero"`
	// StopAtDeadline is set when the repository would rather stop than go on with the assumption.
	StopAtDeadline bool `json:"stop_at_deadline,omitempty"`
	// Heard is the last reply that answered nothing.
	Heard *Remark `json:"heard,omitempty"`

	// Proposal is the plan that the job waits for a word on.
	Proposal *Proposal `json:"proposal,omitempty"`

	// Limit names the spending limit that was reached: job, thread, day, month or automation_day.
	Limit    string  `json:"limit,omitempty"`
	LimitUSD float64 `json:"limit_usd,omitempty"`

	Hosts []string `json:"hosts,omitempty"`
	// Why is the agent's reason for needing a host. It is empty when set-up needs it.
	Why string `json:"why,omitempty"`
	// InChecks is set when it is the finished change whose set-up needs them.
	InChecks bool `json:"in_checks,omitempty"`
	// Listed is what the repository's egress line already allows, and Barred are the hosts that the operator does not.
	Listed []string `json:"listed,omitempty"`
	Barred []string `json:"barred,omitempty"`

	// Hold is set when it is the diff that needs approval, before CI may run it. DiffNext is set on an approval that
	// comes before that one, and only lets the diff be shown.
	Hold     *Hold `json:"hold,omitempty"`
	DiffNext bool  `json:"diff_next,omitempty"`
}

// Follows reports whether a comment was written after the wait was announced, and is yet to be read. Clocks disagree,
// so ids decide as soon as the announcement has one.
func (w *Wait) Follows(comment int64, at time.Time) bool {
	return comment > max(w.Comment, w.Read) && (w.Comment != 0 || !at.Before(w.Since.Truncate(time.Second)))
}

// Unseen reports whether the wait is for the answer to a question that has been neither posted nor replied to.
func (w *Wait) Unseen() bool { return w.For == ForAnswer && w.Comment == 0 && w.Heard == nil }

// WaitingFor reports whether the job waits for that.
func (j *Job) WaitingFor(what WaitFor) bool { return j.Wait != nil && j.Wait.For == what }

// Wait makes a running job wait, and tells people what for.
func (r *Record) Wait(wait Wait) error {
	if proceed, err := r.mayWait(wait); !proceed {
		return err
	}
	wait.Key = r.Job.nextKey("wait")
	wait.Since = r.Now
	if r.Job.Asked != nil {
		wait.Read = r.Job.Asked.Read
		wait.Accepted = r.Job.Asked.Accepted
	}
	if wait.For == ForAnswer {
		r.Thread.Questions = append(slices.DeleteFunc(r.Thread.Questions, wait.Question.repeats), *wait.Question)
		if wait.Timeout > 0 {
			wait.Deadline = r.Now.Add(wait.Timeout)
		}
	}
	announce := r.turnToPeople(wait)
	r.wait(wait)
	if announce {
		r.Notify(Notice{Topic: AboutWait, To: r.Job.Requester, Wait: &wait})
	}
	return nil
}

// KeepWaiting goes back to the last question without asking it twice, because the reply did not answer it.
func (r *Record) KeepWaiting() error {
	wait := *r.Job.Asked
	if proceed, err := r.mayWait(wait); !proceed {
		return err
	}
	if asked := r.lastQuestion(); asked.Answer != "" {
		wait.Heard = &Remark{Author: asked.AnsweredBy, Trusted: true, Text: asked.Answer}
		asked.Answer = ""
		asked.AnsweredBy = ""
	}
	// A deadline that passed while the agent read the reply must be able to pass again.
	wait.Key = r.Job.nextKey("wait")
	r.wait(wait)
	for _, place := range r.Thread.Places() {
		r.Activities = append(r.Activities, Activity{Key: r.Job.nextKey("replies"), Kind: WaitResumed, Place: place, Wait: wait.Key})
	}
	return nil
}

// mayWait settles what overtook the wait: a stop, an instruction that the agent has yet to read, or a grant that
// came too late for the step to use.
func (r *Record) mayWait(wait Wait) (bool, error) {
	switch {
	case r.Job.State != Running:
		return false, ErrNotRunning
	case r.Job.Stop != nil:
		return false, r.End(*r.Job.Stop)
	case (wait.For == ForAnswer || wait.For == ForPlan) && len(r.Job.Unheard()) > 0:
		return false, r.Advance(Agent)
	}
	i := slices.IndexFunc(r.Job.Grants, func(g Grant) bool { return g.At.After(r.Job.Since) && wait.endedBy(g) })
	if i < 0 {
		return true, nil
	}
	if grant := r.Job.Grants[i]; wait.Why != "" {
		r.Job.Tell(Input{Kind: InputHost, By: grant.By, Text: grant.Host})
	}
	r.Job.Since = r.Now // so that the grant overtakes only one wait
	return false, r.Advance(r.Job.Step)
}

func (w *Wait) endedBy(grant Grant) bool {
	return (w.For == ForBudget && grant.Kind == GrantBudget) || (grant.Kind == GrantHost && slices.Contains(w.Hosts, grant.Host))
}

func (r *Record) wait(wait Wait) {
	r.Job.Wait = &wait
	r.Job.Attempts = 0
	r.enter(Waiting, "", "waiting", string(wait.For))
}

// Announced notes the comment that told people of a wait. The time to answer runs from then.
func (r *Record) Announced(key string, comment int64) {
	wait := r.Job.Wait
	if wait == nil || wait.Key != key || wait.Comment != 0 {
		return
	}
	wait.Comment = comment
	if wait.Timeout > 0 {
		wait.Deadline = r.Now.Add(wait.Timeout)
	}
}

// Answer resumes a job with a reply to its question. Author is set when by accepted someone else's words.
func (r *Record) Answer(by, author, text string) error {
	if !r.Job.WaitingFor(ForAnswer) {
		return ErrNotWaiting
	}
	asked := r.lastQuestion()
	asked.Answer = text
	asked.AnsweredBy = by
	if author != "" {
		r.Thread.NoteOutsiders(author)
	}
	r.Job.Tell(Input{Kind: InputAnswer, By: by, Author: author, Text: text})
	r.Thread.AutoRounds = 0
	r.resume(by, "answer: "+text)
	return nil
}

// Hear notes a reply that answers nothing. The job goes on waiting.
func (r *Record) Hear(by, text string) error {
	if !r.Job.WaitingFor(ForAnswer) {
		return ErrNotWaiting
	}
	r.Job.Wait.Heard = &Remark{Author: by, Trusted: true, Text: text}
	r.ShowStatus()
	return nil
}

// Assume resumes a job with the assumption that it stated. By is empty when the deadline passed.
func (r *Record) Assume(by string) error {
	if !r.Job.WaitingFor(ForAnswer) {
		return ErrNotWaiting
	}
	if by == "" && r.Job.Wait.StopAtDeadline {
		return r.End(Stop{Reason: NobodyAnswered})
	}
	asked := r.lastQuestion()
	asked.Assumed = true
	asked.AnsweredBy = by
	r.Job.Tell(Input{Kind: InputAssume, By: by, Text: asked.Assumption})
	r.resume(by, "assumed: "+asked.Assumption)
	return nil
}

// Proceed ends a wait for anything but an answer, without giving the job a host or a budget: it approves
// a plan or publication, has the limit looked at again, or goes on without the host.
func (r *Record) Proceed(by string) error {
	switch {
	case r.Job.WaitingFor(ForPlan):
		return r.approvePlan(by)
	case r.Job.WaitingFor(ForApproval) && r.Job.Wait.Hold != nil:
		return r.Grant(Grant{Kind: GrantPublish, By: by, Change: r.Job.Wait.Hold.Change})
	case r.Job.WaitingFor(ForApproval):
		return r.Grant(Grant{Kind: GrantPublish, By: by})
	case r.Job.WaitingFor(ForHost) && r.Job.Wait.Why != "":
		r.Job.Tell(Input{Kind: InputHost, By: by})
	case r.Job.WaitingFor(ForHost) && r.Job.Wait.InChecks:
		r.Job.SkippedHosts = append(r.Job.SkippedHosts, r.Job.Wait.Hosts...)
	case r.Job.Wait == nil || r.Job.WaitingFor(ForAnswer):
		return ErrNotWaiting
	}
	r.resume(by, "continue")
	return nil
}

// Grant allows a live job something, and resumes it if that is what it waited for.
func (r *Record) Grant(grant Grant) error {
	if !r.Live() {
		return ErrEnded
	}
	grant.At = r.Now
	r.Job.Grants = append(r.Job.Grants, grant)
	what, awaited := string(grant.Kind), ForApproval
	switch grant.Kind {
	case GrantPlan:
		awaited = ForPlan
	case GrantBudget:
		what, awaited = fmt.Sprintf("budget $%.2f", grant.USD), ForBudget
	case GrantHost:
		what, awaited = "host "+grant.Host, ForHost
		if r.Job.WaitingFor(ForHost) && r.Job.Wait.Why != "" {
			r.Job.Tell(Input{Kind: InputHost, By: grant.By, Text: grant.Host})
		}
	}
	r.Audit(grant.By, "granted", what)
	if r.Job.WaitingFor(awaited) {
		r.resume(grant.By, what)
	}
	return nil
}

// Unapprove withdraws an approval to publish, because the change is no longer the one that was approved.
func (j *Job) Unapprove() {
	j.Grants = slices.DeleteFunc(j.Grants, func(g Grant) bool { return g.Kind == GrantPublish })
}

func (r *Record) resume(by, detail string) {
	if r.Job.WaitingFor(ForAnswer) {
		r.Job.Asked = r.Job.Wait
	}
	r.Job.Wait = nil
	r.enter(Queued, by, "resumed", detail)
}

// Resolve spells out the option, counted from 1, that a reply picked. With none, the reply's text stands.
func (q *Question) Resolve(option int, text string) string {
	if option < 1 || option > len(q.Options) {
		return text
	}
	return fmt.Sprintf("%d. %s", option, q.Options[option-1])
}

// repeats reports whether q is an earlier question that was never settled, asked again after a retry.
func (q *Question) repeats(earlier Question) bool {
	return earlier.Text == q.Text && earlier.Answer == "" && !earlier.Assumed
}

func (r *Record) lastQuestion() *Question { return &r.Thread.Questions[len(r.Thread.Questions)-1] }
