package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Errors of transitions that the job's state does not allow.
var (
	ErrEnded      = errors.New("the job has already ended")
	ErrLive       = errors.New("the thread already has a live job")
	ErrNotRunning = errors.New("the job is not running")
	ErrNotWaiting = errors.New("the job is not waiting for that")
	ErrNotStopped = errors.New("only a failed or cancelled job can be retried")
	ErrPublishing = errors.New("the job has begun to publish, and will finish")
	ErrStopping   = errors.New("the job has been asked to stop")
)

// Record is a thread with one of its jobs, and everything that must be stored with a change to them.
type Record struct {
	Thread *Thread
	// Job is nil for a thread that has had none yet.
	Job *Job
	Now time.Time

	// Earlier holds the jobs that this change ended before it started Job.
	Earlier    []*Job
	Events     []Event
	Entries    []HistoryEntry
	Effects    []Effect
	Activities []Activity
}

// Order is a call for a new job.
type Order struct {
	Kind      Kind
	Cause     Cause
	Requester string
	Place     Place
	Inputs    []Input
	// Automation is set where the requester is one.
	Automation *Automated
	// PlanFirst asks for a plan before any change.
	PlanFirst bool
}

// NewThread returns a thread that works on its origin's repository, and has no job yet.
func NewThread(origin Place, now time.Time) *Record {
	return &Record{Now: now, Thread: &Thread{ID: NewID(), Origin: origin, Targets: []Target{{Repo: origin.Repo}}}}
}

// Live reports whether the thread has a live job.
func (r *Record) Live() bool { return r.Job != nil && r.Job.State.Live() }

// Start queues a new job on the thread.
func (r *Record) Start(order Order) error {
	if r.Live() {
		return ErrLive
	}
	abandoned := r.makeWayFor(order)
	if r.Job != nil && r.Job.State != Succeeded && r.Job.AgentRan() {
		// That conversation ended in the middle of work that the new job's worktree does not have.
		r.Thread.Conversation = ""
	}
	isNewRequest := slices.ContainsFunc(order.Inputs, func(in Input) bool { return in.Kind == InputRequest })
	if r.Job != nil && r.Job.Kind.Spec().Reproduces && isNewRequest && len(r.Thread.Changes) == 0 {
		r.Thread.Conversation = "" // Likewise, but for a test that showed the bug, which comes with a note.
	}
	if r.Thread.Conversation == "" {
		r.Thread.Unsaved = false
		r.Thread.Heard = nil
	}
	r.Thread.PendingNotes = r.Thread.notesFor(order)
	r.Thread.HadSecurityJob = r.Thread.HadSecurityJob || r.Thread.Kind.Spec().Sensitive
	id := NewID()
	r.replace(&Job{
		ID: id, Kind: order.Kind, Cause: order.Cause, Requester: order.Requester, Place: order.Place,
		Step: Prepare, Workspace: "job-" + id, Abandons: abandoned, Automation: order.Automation,
	})
	for _, in := range order.Inputs {
		r.Job.Tell(in)
	}
	if order.PlanFirst {
		r.Job.PlanFirst()
	}
	switch order.Cause {
	case ByPerson, ByAutomation:
		r.Thread.AutoRounds = 0
		if order.Kind.Changes() {
			r.Thread.Kind = order.Kind
		}
	case ByCI, ByConflict:
		r.Thread.AutoRounds++
	}
	r.enter(Queued, order.Requester, "requested", fmt.Sprintf("%s on %s (cause: %s)", order.Kind, order.Place, order.Cause))
	if by := order.Automation; by != nil {
		r.Audit("", "automation", fmt.Sprintf("%s, on %s, defined in %s", by.Name, by.On, by.From))
	}
	return nil
}

// RetryJob queues a job that goes on from a stopped one's work, with fresh limits and, optionally, an instruction.
// Old is the thread's latest job, or the one that it has shelved.
func (r *Record) RetryJob(old *Job, by, instruction string) error {
	if r.Live() || (old.State != Failed && old.State != Cancelled) {
		return ErrNotStopped
	}
	if old.WorkRemoved {
		return ErrWorkRemoved
	}
	if r.Thread.Shelves(old.ID) {
		r.Thread.unshelve()
	}
	next := &Job{
		ID: NewID(), RetryOf: old.ID, Kind: old.Kind, Cause: ByPerson, Requester: by, Place: old.Place,
		Step: old.Step, Workspace: old.Workspace, Claims: old.Claims, Observed: old.Observed, PushBegun: old.PushBegun,
		Profile: old.Profile, Outcome: old.Outcome, Attached: old.Attached, NoAgent: old.NoAgent, Shared: old.Shared,
		Automation: old.Automation, From: old.From, Undo: old.Undo, Backtest: old.Backtest, Planning: old.Planning, Proposal: old.Proposal,
		Checklist: slices.Clone(old.Checklist), ChecklistWithheld: old.ChecklistWithheld,
		Inputs: slices.Clone(old.Inputs), Work: slices.Clone(old.Work), Retracts: slices.Clone(old.Retracts), Offers: slices.Clone(old.Offers),
		Grants: slices.DeleteFunc(slices.Clone(old.Grants), func(g Grant) bool { return g.Kind != GrantHost && g.Kind != GrantPlan }),
	}
	if old.LastSnapshot() != nil {
		next.Snapshots = []Snapshot{*old.LastSnapshot()}
	}
	if old.Stop.Reason == NoSnapshot {
		next.From = ""
	}
	switch {
	case old.Step == Delivering:
		next.Step = Deliver
	case old.Publishing():
	default:
		// Preparing again reads the policy afresh, which is often what was mended. Saved work is kept.
		next.Step = Prepare
		next.NoAgent = false
		next.Profile = ""
	}
	if old.Stop.AgentCanMend() {
		next.Tell(Refusal(*old.Stop))
	}
	if instruction != "" {
		next.Tell(Input{Kind: InputInstruction, By: by, Text: instruction})
	}
	r.replace(next)
	r.Thread.AutoRounds = 0
	r.enter(Queued, by, "retried", "goes on from job "+old.ID)
	return nil
}

func (r *Record) replace(next *Job) {
	if r.Job != nil {
		r.Earlier = append(r.Earlier, r.Job)
	}
	next.ThreadID = r.Thread.ID
	next.Created = r.Now
	r.Job = next
}

// Begin marks that a worker is starting the job's current step.
func (r *Record) Begin() error {
	switch r.Job.State {
	case Queued:
		if r.Job.Paused {
			return ErrNotRunning
		}
		r.enter(Running, r.Job.Requester, "running", string(r.Job.Step))
	case Running:
	default:
		return ErrNotRunning
	}
	r.Job.Attempts++
	return nil
}

// Advance moves a running job to a step.
func (r *Record) Advance(step Step) error {
	if r.Job.State != Running {
		return ErrNotRunning
	}
	r.Job.Step = step
	r.Job.Attempts = 0
	r.Audit(r.Job.Requester, "step", string(step))
	if step.Spec().ShowsStatus {
		r.ShowStatus()
	}
	if step == Delivering {
		r.effect(Effect{Kind: PublishWork})
	}
	return nil
}

// BeginPush binds the job to deliver a proof. It fails if a stop came first.
func (r *Record) BeginPush() error {
	if r.Job.Stop != nil {
		return ErrStopping
	}
	r.Job.PushBegun = true
	return nil
}

// Cancel stops a live job. A running one is only asked to: its worker saves the work, then calls [Record.End].
func (r *Record) Cancel(stop Stop) error {
	switch {
	case !r.Live():
		return ErrEnded
	case r.Job.PushBegun || r.Job.Step == Delivering:
		return ErrPublishing
	case r.Job.State != Running:
		return r.End(stop)
	case r.Job.Stop == nil:
		r.Job.Stop = &stop
		r.Audit(stop.By, "stop requested", string(stop.Reason))
	}
	return nil
}

// End fails or cancels the job. A stop that was asked for earlier takes the place of this one.
func (r *Record) End(stop Stop) error {
	if !r.Live() {
		return ErrEnded
	}
	if r.Job.Stop != nil {
		stop = *r.Job.Stop
	}
	r.Job.Stop = &stop
	r.Job.Wait = nil
	r.Job.Behind = nil
	r.enter(stop.State(), stop.By, string(stop.State()), stop.describe())
	if !r.Job.Quiet() {
		r.Notify(Notice{Topic: AboutStop, To: r.Job.Requester, Stop: &stop})
	}
	if r.Job.State == Failed {
		r.reportFailure()
	}
	r.takeUp()
	r.lookAgain()
	return nil
}

// Succeed ends the job well. What people asked of it too late becomes one next round.
func (r *Record) Succeed() error {
	if r.Job.State != Running {
		return ErrNotRunning
	}
	r.Job.Stop = nil
	r.retract()
	if partial := r.Job.Partial; partial != nil {
		r.Job.Step = Push
		r.Job.PushBegun = false
		return r.End(*partial)
	}
	r.tellOfLateComments()
	r.enter(Succeeded, r.Job.Requester, "succeeded", string(r.Job.Outcome))
	if r.Job.Kind.Reverts() {
		r.NoteUndo(r.Job.Requester, r.Job.Undo.What)
	}
	if r.Job.Outcome == Suggested {
		r.Note(Input{Kind: NoteSuggested})
	}
	r.takeUp()
	if unheard := r.Job.Unheard(); len(unheard) > 0 && !r.Job.NoAgent {
		return r.Start(Order{Kind: r.kindFor(unheard), Cause: ByPerson, Requester: unheard[0].By, Place: r.Job.Place, Inputs: unheard})
	}
	r.lookAgain()
	return nil
}

// kindFor returns the kind of the round that takes up words which came too late for the job.
func (r *Record) kindFor(unheard []Input) Kind {
	switch {
	case !slices.ContainsFunc(unheard, func(in Input) bool { return in.Kind != InputQuestion }):
		return Asking
	case r.Job.Place.Pull:
		return cmp.Or(r.Thread.Kind, Review)
	}
	return cmp.Or(r.Thread.Kind, Fix)
}

// TakesQuestions reports whether a live job's agent ends in words for people, in which it can answer a question too.
func (j *Job) TakesQuestions() bool { return j.Kind.Answers() || j.Planning }

// Instruct passes a maintainer's words, or a review, to the live job.
func (r *Record) Instruct(in Input) error {
	if !r.Live() {
		return ErrEnded
	}
	r.Job.Tell(in)
	r.Thread.AutoRounds = 0
	r.Audit(in.By, "instructed", in.Text)
	if wait := r.Job.Wait; wait != nil && wait.For != ForBudget && r.Job.Kind.HasAgent() {
		r.Job.Step = Agent
		r.resume(in.By, "a new instruction")
	}
	return nil
}

// lookAgain has the thread's pull requests looked at, since what happened to them during the job was not acted on.
func (r *Record) lookAgain() {
	for _, target := range r.Thread.Targets {
		if place, ok := target.Place(); ok && !target.PullRequest.Closed {
			r.Activities = append(r.Activities, Activity{Key: r.Job.nextKey("look"), Kind: PullChanged, Place: place})
		}
	}
}

func (r *Record) enter(state State, actor, action, detail string) {
	r.Job.State = state
	r.Job.Since = r.Now
	r.Audit(actor, action, detail)
	r.ShowStatus()
}

// Audit adds to the audit trail. With no actor, the job acts for its requester.
func (r *Record) Audit(actor, action, detail string) {
	r.Events = append(r.Events, Event{At: r.Now, JobID: r.Job.ID, Actor: cmp.Or(actor, r.Job.Requester), Action: action, Detail: detail})
}

// ShowStatus has the status comment brought up to date.
func (r *Record) ShowStatus() {
	if r.Job.Quiet() && !r.Job.Kind.Spec().ChecksOnly { // whose check run takes the comment's place
		return
	}
	if !slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Kind == ShowStatus && e.JobID == r.Job.ID }) {
		r.effect(Effect{Kind: ShowStatus})
	}
}

// Notify has a comment about the job posted.
func (r *Record) Notify(notice Notice) {
	r.effect(Effect{Kind: PostNotice, Notice: &notice})
	if notice.Wait != nil && notice.Wait.For == ForApproval && !r.Job.Place.Repo.Local() {
		r.Job.Offers = append(r.Job.Offers, r.Effects[len(r.Effects)-1])
	}
}

func (r *Record) effect(effect Effect) {
	if r.Job.Place.Repo.Local() {
		return
	}
	effect.Key = r.Job.nextKey(string(effect.Kind))
	effect.JobID = r.Job.ID
	effect.Place = r.Job.Place
	r.Effects = append(r.Effects, effect)
}
