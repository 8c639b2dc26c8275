package job

import (
	"errors"
	"fmt"
	"slices"
)

// A move is one transaction on a thread, as somebody in the product makes it.
type move struct {
	name string
	// weight is how likely the move is, among those that can be made.
	weight int
	// when is what the move's caller has made sure of. People make sure of nothing.
	when func(*Record) bool
	do   func(*Record) error
}

const (
	person = "maintainer"
	host   = "example.com"
)

func always(*Record) bool { return true }

// at is true of a job that a worker has in one of the steps, or in any if none is named.
func at(steps ...Step) func(*Record) bool {
	return func(r *Record) bool {
		return r.Job.State == Running && r.Job.Step != Delivering && (steps == nil || slices.Contains(steps, r.Job.Step))
	}
}

func delivering(r *Record) bool { return r.Live() && r.Job.Step == Delivering }

// instruction returns words that no earlier move has used, since the clock moves on with each.
func instruction(r *Record) string { return fmt.Sprint("instruction ", r.Now.UnixNano()) }

func start(kind Kind, cause Cause) func(*Record) error {
	return func(r *Record) error {
		return r.Start(Order{Kind: kind, Cause: cause, Requester: person, Place: r.Job.Place, Inputs: []Input{{Kind: InputRequest}}})
	}
}

func grant(g Grant) func(*Record) error {
	g.By = person
	return func(r *Record) error { return r.Grant(g) }
}

func waits(wait Wait) func(*Record) error { return func(r *Record) error { return r.Wait(wait) } }

func never(do func(*Record)) func(*Record) error { return func(r *Record) error { do(r); return nil } }

// finishStep is the worker's way through the steps when nothing goes wrong.
func finishStep(r *Record) error {
	one := r.Job
	switch one.Step {
	case Prepare:
		one.Work = []Work{{}}
		switch one.Kind {
		case CheckOnly:
			return r.Advance(Check)
		case Undoing:
			return r.Advance(Revert)
		}
	case Agent:
		takeAll(r)
	case Revert:
		return r.Advance(Collect)
	case Deliver:
		if one.Place.Repo.Local() {
			return r.Succeed()
		}
	}
	way := []Step{Prepare, Agent, Collect, Check, Reviewing, Push, CleanUp, Sign, Deliver, Delivering}
	return r.Advance(way[slices.Index(way, one.Step)+1])
}

func askAgain(r *Record) bool { return at(Agent)(r) && r.Job.Asked != nil && !r.Thread.Assumed() }

func leave(r *Record) error {
	shell := r.OpenShell()
	shell.Changed = true
	return r.Leave(shell.ID)
}

var errNoEffect = errors.New("the move had nothing to do")

var moves = []move{
	// People, by any door and at any moment.
	{"ask for a fix", 3, always, start(Fix, ByPerson)},
	{"ask for a review", 1, always, start(Review, ByPerson)},
	{"retry", 3, always, func(r *Record) error { return r.Retry(person, "") }},
	{"retry with words", 1, always, func(r *Record) error { return r.Retry(person, instruction(r)) }},
	{"instruct", 2, always, func(r *Record) error {
		return r.Instruct(Input{Kind: InputInstruction, By: person, Text: instruction(r)})
	}},
	{"answer", 3, always, func(r *Record) error { return r.Answer(person, "", "The second") }},
	{"put off", 1, always, func(r *Record) error { return r.Hear(person, "Tomorrow") }},
	{"accept the assumption", 1, always, func(r *Record) error { return r.Assume(person) }},
	{"continue", 2, always, func(r *Record) error { return r.Proceed(person) }},
	{"grant a budget", 1, always, grant(Grant{Kind: GrantBudget, USD: 20})},
	{"allow a host", 1, always, grant(Grant{Kind: GrantHost, Host: host})},
	{"cancel", 2, always, func(r *Record) error { return r.Cancel(Stop{Reason: CancelAsked, By: person}) }},
	{"discard", 1, always, func(r *Record) error { return r.Discard(person) }},
	{"undo", 1, always, func(r *Record) error { return r.StartUndo(UndoPlan{What: "everything"}, person, Place{}) }},
	{"open a shell", 1, always, func(r *Record) error { return r.Enter(NewID(), person) }},
	{"close the shell", 9, func(r *Record) bool { return r.OpenShell() != nil }, leave},

	// GitHub and the clock.
	{"CI fails", 1, always, start(Fix, ByCI)},
	{"a person pushes", 1, always, start(CheckOnly, ByPush)},
	{"the deadline passes", 1, always, func(r *Record) error { return r.Assume("") }},

	// The worker.
	{"begin", 30, func(r *Record) bool { return r.Job.State == Queued && r.OpenShell() == nil }, (*Record).Begin},
	{"finish the step", 30, at(), finishStep},
	{"read", 5, at(Agent), never(takeAll)},
	{"ask", 8, at(Agent), waits(ask())},
	{"ask, and stop if nobody answers", 4, at(Agent), waits(Wait{For: ForAnswer, StopAtDeadline: true, Question: &Question{Text: "Why?"}})},
	{"ask again", 9, askAgain, (*Record).KeepWaiting},
	{"run out of money", 4, at(Agent), waits(Wait{For: ForBudget})},
	{"ask for a host", 4, at(Agent), waits(Wait{For: ForHost, Hosts: []string{host}, Why: "It has a package."})},
	{"miss a host in the checks", 4, at(Check), waits(Wait{For: ForHost, Hosts: []string{host}, InChecks: true})},
	{"repair", 5, at(Check), func(r *Record) error { return r.Advance(Agent) }},
	{"wait for approval", 9, func(r *Record) bool { return at(Push)(r) && !r.Job.PushBegun }, waits(Wait{For: ForApproval})},
	{"begin to push", 30, at(Push), (*Record).BeginPush},
	{"push only some", 5, func(r *Record) bool { return at(Push)(r) && r.Job.PushBegun }, func(r *Record) error {
		r.Job.Partial = &Stop{Reason: PushRejected}
		return r.Advance(CleanUp)
	}},
	{"queue for a shared workspace", 2, func(r *Record) bool { return at(Agent)(r) && r.Job.Stop == nil }, never(func(r *Record) {
		r.QueueBehind(&Record{Thread: &Thread{}, Job: &Job{ID: "another"}})
	})},
	{"fail", 2, at(), func(r *Record) error { return r.End(Stop{Reason: SecretFound}) }},
	{"the server stops", 2, always, func(r *Record) error { return r.Requeue(true) }},

	// The outbox.
	{"announce", 3, func(r *Record) bool { return r.Job.Wait != nil }, func(r *Record) error {
		if r.Job.Wait.Comment != 0 {
			return errNoEffect
		}
		r.Announced(r.Job.Wait.Key, r.Now.Unix())
		return nil
	}},
	{"publish", 30, delivering, (*Record).Succeed},
	{"fail to publish", 5, delivering, func(r *Record) error { return r.End(Stop{Reason: GitHubFailed}) }},
}

func named(name string) move {
	return moves[slices.IndexFunc(moves, func(m move) bool { return m.name == name })]
}
