package job

import "fmt"

// Result is how a stage ends its step: it is [Done], sends the job [Back], or has it [Await] a person. To stop the
// job, a stage returns a [*Stop] as its error. No result names a later step: the kind's plan chooses that.
//
// The zero Result moves nothing. It goes with an error, or follows a transition that has been saved already.
type Result struct {
	// change is what the stage made, and may be nil. It is saved together with the move.
	change func(*Record)
	move   func(*Record) error
}

// IsZero reports whether there is nothing to save.
func (result Result) IsZero() bool { return result.move == nil }

// Apply ends the job's step with a result, which must not be the zero one.
func (r *Record) Apply(result Result) error {
	if result.change != nil {
		result.change(r)
	}
	return result.move(r)
}

// Done saves a change, which may be nil, and moves the job to the next step of its plan.
func Done(change func(*Record)) Result {
	return Result{change, func(r *Record) error {
		next := r.Job.next()
		if r.Job.Planning && Agent.Before(next) {
			return fmt.Errorf("go on to the step %q: no plan has been approved", next)
		}
		if next == Push {
			r.Job.settleOutcome()
		}
		if next == Delivering && r.Job.Place.Repo.Local() {
			return r.Succeed() // there is nothing to post
		}
		return r.Advance(next)
	}}
}

// Back saves a change, which may be nil, and returns the job to an earlier step.
func Back(step Step, change func(*Record)) Result {
	return Result{change, func(r *Record) error {
		if !step.Before(r.Job.Step) {
			return fmt.Errorf("go back from the step %q: %q is not an earlier one", r.Job.Step, step)
		}
		return r.Advance(step)
	}}
}

// Repair goes back to the agent with something to mend, which spends a repair round.
func Repair(in Input, change func(*Record)) Result {
	return Result{change, func(r *Record) error { return r.SendBack(in) }}
}

// Redo goes back to make something again that has been lost. See [Record.Recover].
func Redo(step Step, why string, change func(*Record)) Result {
	return Result{change, func(r *Record) error { return r.Recover(step, why) }}
}

// Await makes the job wait for a person.
func Await(wait Wait) Result {
	return Result{move: func(r *Record) error {
		if wait.For == ForHost && r.Job.Step == Agent && !r.Job.AgentRan() {
			r.Job.Step = Prepare // nothing rests on the policy yet, and it may be what gets mended
		}
		return r.Wait(wait)
	}}
}

// Ask is [Await] for the answer to a question, which people are not asked twice. Again is set if the agent says that
// the last reply did not answer it.
func Ask(wait Wait, again bool) Result {
	return Result{move: func(r *Record) error {
		if !again && r.AnswerAgain(*wait.Question) {
			return r.Advance(Agent)
		}
		// A reply that answered nothing is waited out, but the deadline passes only once.
		if last := r.Job.Asked; last != nil && !r.Thread.Assumed() && (again || last.Question.Text == wait.Question.Text) {
			return r.KeepWaiting()
		}
		return r.Wait(wait)
	}}
}
