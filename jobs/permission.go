package jobs

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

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

// isOperator reports whether the actor is the operator.
func (a Actor) isOperator() bool { return a == Operator() }

// ID is GitHub's id for a user, and zero for the operator.
func (a Actor) ID() int64 { return a.id }

// Login is the name under which the actor's deeds are recorded.
func (a Actor) Login() string { return a.login }

// Action is something that an actor may be allowed. It completes "only the operator can …".
type Action string

// The actions.
const (
	See      Action = "see a job"
	Submit   Action = "submit a job"
	Answer   Action = "answer a job"
	Instruct Action = "instruct a job"
	Continue Action = "let a job continue"
	Grant    Action = "grant a job a host or a budget"
	Cancel   Action = "cancel a job"
	Retry    Action = "retry a job"
	Undo     Action = "undo a job's changes"
	Snapshot Action = "take a snapshot of a job"

	ReadMemory Action = "read a repository's notes"
	Forget     Action = "delete a note"

	RunLocally        Action = "run a job on a local folder"
	OpenShell         Action = "open a shell in a job's sandbox"
	Discard           Action = "discard a thread's work"
	ExceedCeiling     Action = "grant more than the ceiling"
	PauseWork         Action = "pause or resume new work"
	ManageWorkspaces  Action = "stop or reset a shared workspace"
	RotateKey         Action = "rotate the signing key"
	ManageTokens      Action = "manage tokens"
	ManageCredentials Action = "manage credentials"
	ReadInstallation  Action = "read the records of the whole installation"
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

// permissions is the one table of who may do what, whichever door they come by.
var permissions = map[Action]need{
	See:      recentWrite,
	Submit:   presentWrite,
	Answer:   presentWrite,
	Instruct: presentWrite,
	Continue: presentWrite,
	Grant:    presentWrite,
	Cancel:   presentWrite,
	Retry:    presentWrite,
	Undo:     presentWrite,
	Snapshot: presentWrite,

	ReadMemory: recentWrite,
	Forget:     presentWrite,

	RunLocally:        beOperator,
	OpenShell:         beOperator,
	Discard:           beOperator,
	ExceedCeiling:     beOperator,
	PauseWork:         beOperator,
	ManageWorkspaces:  beOperator,
	RotateKey:         beOperator,
	ManageTokens:      beOperator,
	ManageCredentials: beOperator,
	ReadInstallation:  beOperator,
}

// Door is the service as one actor may use it. Each of its methods asks the permission table first.
type Door struct {
	service *Service
	actor   Actor
}

// As returns the service as the actor may use it.
func (s *Service) As(actor Actor) *Door { return &Door{service: s, actor: actor} }

// Actor returns who the door is for.
func (d *Door) Actor() Actor { return d.actor }

// May returns nil if the actor may do something that concerns all the given repositories. Otherwise it returns a
// [*Refusal]: [Forbidden], or [Unavailable] when GitHub cannot say.
func (d *Door) May(ctx context.Context, action Action, repos ...job.Repo) error {
	if d.actor.isOperator() {
		return nil
	}
	needed := permissions[action]
	if needed == beOperator || len(repos) == 0 || slices.ContainsFunc(repos, job.Repo.Local) {
		return refuse(Forbidden, "only the operator can %s: ask whoever runs this Errand", action)
	}
	for _, repo := range repos {
		if can, err := d.service.canWrite(ctx, d.actor, repo, needed); err != nil {
			return err
		} else if !can {
			return refuse(Forbidden, "%s needs write access to %s to %s: ask one of its admins", d.actor.login, repo, action)
		}
	}
	return nil
}
