package command

import (
	"errors"
	"fmt"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// Code is the sort of a refusal, for a way in to turn into a status of its own.
type Code string

// The codes.
const (
	// Unauthenticated means that it is not known who is asking.
	Unauthenticated Code = "unauthenticated"
	// NotFound is also the answer for a job that the actor may not see.
	NotFound  Code = "not_found"
	Forbidden Code = "forbidden"
	Invalid   Code = "invalid"
	// Conflict means that the job's state does not allow it.
	Conflict Code = "conflict"
	// Unavailable means that GitHub could not be asked. Trying again may work.
	Unavailable Code = "unavailable"
)

// Refusal is an error whose message names the cause and the fix, and may be shown to the actor. Any other error is a
// fault of the server's, and belongs in its log.
type Refusal struct {
	Code    Code
	Message string
	// Missing names the fields that a request lacks.
	Missing []string

	notice job.Notice
	cause  error
}

// Refuse returns a refusal with a formatted message.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Refused reports whether err is a refusal with that code.
func Refused(err error, code Code) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap returns the error of the transition that the job's state did not allow, if that is the cause.
func (r *Refusal) Unwrap() error { return r.cause }

// Notice is the refusal as a reply on GitHub. One that has no words of its own for that quotes its message.
func (r *Refusal) Notice() job.Notice {
	if r.notice.Topic == "" {
		return job.Notice{Topic: job.AboutHint, Subject: markdown.Code(r.Message) + "."}
	}
	return r.notice
}

// posting gives the refusal its words on GitHub.
func (r *Refusal) posting(topic job.Topic, subject string) *Refusal {
	r.notice = job.Notice{Topic: topic, Subject: subject}
	return r
}

var waitsFor = map[job.WaitFor]string{
	job.ForAnswer:   "an answer: answer it, or let it continue with its assumption",
	job.ForPlan:     "a word on its plan: let it continue, which builds the plan, answer it with a change, or split it",
	job.ForBudget:   "more budget: grant it one, or cancel it",
	job.ForHost:     "a host: allow that, or let it continue without",
	job.ForApproval: "approval: let it continue, which publishes the work, or cancel it",
}

// ExplainState turns the error of a transition that a job's state does not allow into a refusal. It returns any other
// error as it is.
func ExplainState(err error, action Action, one *job.Job) error {
	var refusal *Refusal
	switch {
	case errors.Is(err, job.ErrPublishing):
		refusal = tooLate(one).posting(job.AboutTooLate, "")
	case errors.Is(err, job.ErrNotStopped):
		refusal = Refuse(Conflict, "job %s %s: only a failed or cancelled job can be retried", one.ID, one.State.Phrase()).
			posting(job.AboutNothingToDo, "retry")
	case errors.Is(err, job.ErrNotWaiting):
		refusal = movedOn(one, action).posting(job.AboutNothingToDo, "continue")
	case errors.Is(err, job.ErrEnded):
		refusal = movedOn(one, action).posting(job.AboutNothingToDo, "")
	default:
		return err
	}
	refusal.cause = err
	return refusal
}

func tooLate(one *job.Job) *Refusal {
	if one.Place.Repo.Local() {
		return Refuse(Conflict, "job %s has begun to make its branch, and must finish: if it was killed, `errand run --resume %[1]s` does that", one.ID)
	}
	return Refuse(Conflict, "job %s has begun to publish, and will finish: close its pull request if you do not want it", one.ID)
}

func movedOn(one *job.Job, action Action) *Refusal {
	switch {
	case one.Wait != nil:
		return Refuse(Conflict, "job %s is waiting for %s", one.ID, waitsFor[one.Wait.For])
	case one.State.Live():
		return Refuse(Conflict, "job %s is %s, and is not waiting for anything: look at it again before you %s", one.ID, one.State, action)
	case one.State == job.Succeeded:
		return Refuse(Conflict, "job %s has already ended: ask for more on its pull request, or submit another", one.ID)
	}
	return Refuse(Conflict, "job %s has already ended (%s): retry it to go on", one.ID, one.State)
}

// ExplainFiles is [ExplainState] for the reasons that a job's files cannot be reached.
func ExplainFiles(err error, id string) error {
	switch {
	case errors.Is(err, job.ErrWorkRemoved):
		return Refuse(Conflict, "job %s has no files: %v", id, err)
	case errors.Is(err, job.ErrNoWorkspace):
		return Refuse(Conflict, "job %s has no files, because no agent has been given any: its log says how far it got", id)
	case errors.Is(err, job.ErrShellOpen):
		return Refuse(Conflict, "someone has a shell in job %s: try again when they have left it, "+
			"or %s after their terminal was killed", id, job.ShellLease)
	}
	return err
}
