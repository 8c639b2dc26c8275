package command

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// Action is something that an actor may be allowed. It completes "only the operator can …".
type Action string

// The actions.
const (
	ToSee      Action = "see a job"
	ToSubmit   Action = "submit a job"
	ToAnswer   Action = "answer a job"
	ToInstruct Action = "instruct a job"
	ToContinue Action = "let a job continue"
	ToSplit    Action = "split a plan into sub-issues"
	ToGrant    Action = "grant a job a host or a budget"
	ToCancel   Action = "cancel a job"
	ToRetry    Action = "retry a job"
	ToUndo     Action = "undo a job's changes"
	ToSnapshot Action = "take a snapshot of a job"

	ToSteerAutomations Action = "run, pause or resume an automation"

	ToReadNotes Action = "read a repository's notes"
	ToRemember  Action = "add a note"
	ToForget    Action = "delete a note"

	ToRunLocally        Action = "run a job on a local folder"
	ToOpenShell         Action = "open a shell in a job's sandbox"
	ToDiscard           Action = "discard a thread's work"
	ToExceedCeiling     Action = "grant more than the ceiling"
	ToPauseWork         Action = "pause or resume new work"
	ToManageWorkspaces  Action = "stop or reset a shared workspace"
	ToRotateKey         Action = "rotate the signing key"
	ToManageTokens      Action = "manage tokens"
	ToManageCredentials Action = "manage credentials"
	ToReadInstallation  Action = "read the records of the whole installation"
)

// need is what a user must have. The operator needs nothing.
type need int

const (
	// beOperator is first, so that an action which is missing from the table is refused.
	beOperator need = iota
	// recentWrite is write access to every repository concerned, as GitHub said within accessLifetime.
	recentWrite
	// presentWrite is the same, as GitHub says now.
	presentWrite
)

// permissions is the one table of who may do what, whichever way they come in.
var permissions = map[Action]need{
	ToSee:      recentWrite,
	ToSubmit:   presentWrite,
	ToAnswer:   presentWrite,
	ToInstruct: presentWrite,
	ToContinue: presentWrite,
	ToSplit:    presentWrite,
	ToGrant:    presentWrite,
	ToCancel:   presentWrite,
	ToRetry:    presentWrite,
	ToUndo:     presentWrite,
	ToSnapshot: presentWrite,

	ToSteerAutomations: presentWrite,

	ToReadNotes: recentWrite,
	ToRemember:  presentWrite,
	ToForget:    presentWrite,

	ToRunLocally:        beOperator,
	ToOpenShell:         beOperator,
	ToDiscard:           beOperator,
	ToExceedCeiling:     beOperator,
	ToPauseWork:         beOperator,
	ToManageWorkspaces:  beOperator,
	ToRotateKey:         beOperator,
	ToManageTokens:      beOperator,
	ToManageCredentials: beOperator,
	ToReadInstallation:  beOperator,
}

// Actor is who is asking: the operator, or a GitHub user. The zero value is nobody, and may do nothing.
type Actor struct {
	id    int64
	login string
}

// Operator is whoever can read the data folder.
func Operator() Actor { return Actor{login: job.Operator} }

// User is a GitHub user. Both id and login must match GitHub's, since a login that was given up can be taken again.
func User(id int64, login string) Actor {
	if id <= 0 || login == job.Operator {
		return Actor{}
	}
	return Actor{id: id, login: login}
}

// IsOperator reports whether the actor is the operator.
func (a Actor) IsOperator() bool { return a == Operator() }

// ID is GitHub's id for a user, and zero for the operator.
func (a Actor) ID() int64 { return a.id }

// Login is the name under which the actor's deeds are recorded.
func (a Actor) Login() string { return a.login }

// Caller is the commands as one actor may use them.
type Caller struct {
	Actor
	dispatcher *Dispatcher
	// sender is nil unless the actor acted on GitHub.
	sender *sender
}

// As returns the commands as the actor may use them.
func (d *Dispatcher) As(actor Actor) *Caller { return &Caller{Actor: actor, dispatcher: d} }

// AsSender returns the commands as someone may use them whom GitHub has just named as acting in a repository. The
// result is for that one activity, and not for concurrent use: it asks GitHub about each repository once, and afresh
// whatever the action. GitHub's errors are passed on as they are, so that the activity can be tried again.
func (d *Dispatcher) AsSender(login string, in job.Repo) *Caller {
	if login == job.Operator {
		login = ""
	}
	return &Caller{Actor: Actor{login: login}, dispatcher: d, sender: &sender{in: in, writes: map[int64]bool{}}}
}

// May returns nil if the caller may do something that concerns all the given repositories. Otherwise it returns a
// [*Refusal]: [Forbidden], or [Unavailable] when GitHub cannot say.
func (c *Caller) May(ctx context.Context, action Action, repos ...job.Repo) error {
	if c.IsOperator() {
		return nil
	}
	needed := permissions[action]
	if needed == beOperator || len(repos) == 0 || slices.ContainsFunc(repos, job.Repo.Local) {
		return Refuse(Forbidden, "only the operator can %s: ask whoever runs this Errand", action)
	}
	for _, repo := range repos {
		can, err := c.canWrite(ctx, repo, needed)
		if err != nil {
			return err
		}
		if can {
			continue
		}
		topic := job.AboutNoAccess
		if c.sender != nil && c.sender.in.ID != repo.ID {
			topic = job.AboutOtherAccess
		}
		return Refuse(Forbidden, "%s needs write access to %s to %s: ask one of its admins", c.login, repo, action).posting(topic, "")
	}
	return nil
}

func (c *Caller) canWrite(ctx context.Context, repo job.Repo, needed need) (bool, error) {
	if c.sender == nil {
		return c.dispatcher.userCanWrite(ctx, c.Actor, repo, needed)
	}
	if can, known := c.sender.writes[repo.ID]; known {
		return can, nil
	}
	can, err := c.dispatcher.GitHub.For(repo).CanWrite(ctx, c.login)
	lostAnother := repo.ID != c.sender.in.ID && (github.IsGone(err) || errors.Is(err, github.ErrUninstalled))
	if err != nil && !lostAnother {
		return false, err
	}
	c.sender.writes[repo.ID] = can
	return can, nil
}

// sender is what is known of someone who acted on GitHub.
type sender struct {
	// in is the repository where they acted, as it was at the time.
	in job.Repo
	// writes holds GitHub's answers about their write access, by repository.
	writes map[int64]bool
}
