// Package command holds what people can ask of a job, and the one table of who may ask for what.
//
// Every way in uses it. The API, MCP, the command line and the dashboard name a job by its id, and call [Caller.Do].
// The inbox has a comment at an issue or a pull request, and calls [Caller.DoAt]. Either way a [Command] goes through
// the same three steps:
//
//  1. The permission table is asked about the command's [Action], for every repository of the job's thread: whoever
//     steers the agent steers what it pushes to each. An action that the table lacks is the operator's alone.
//  2. The command checks whatever takes time, such as a ceiling or the state of an issue. No transaction is open yet.
//  3. Its [Change] is applied to the job as it then stands, in one transaction with its audit events and effects.
//
// A command that is turned down changes nothing, and fails with a [*Refusal]. That has a message for a terminal or an
// API client and a notice for GitHub, so no way in decides anything for itself. Any other error is a fault.
package command

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// maxTextBytes is about what a comment on GitHub can hold, so that no other way in takes more.
const maxTextBytes = 65_536

// Command is something that a person can ask of a job.
type Command interface {
	// Action is the command's row in the permission table.
	Action() Action
	// run makes the command's checks, and then commits its change.
	run(context.Context, *request) error
}

// threadCommand is a command that changes the newest job of a thread, whichever of its jobs was named.
type threadCommand interface{ changesNewestJob() }

// Change is a transition of a job. It runs inside a transaction, so it calls nothing that takes time.
type Change = func(*job.Record) error

// Dispatcher has what commands need. It is safe for concurrent use.
type Dispatcher struct {
	Store *store.Store
	// GitHub is nil if the settings name no App. Only the operator may then do anything.
	GitHub   *github.App
	Settings settings.Settings
	Proxy    *egress.Proxy
	Undoer   Undoer
	// Cancel is [job.Record.Cancel], or something that also ends a job which has no worker to hear of the stop.
	Cancel func(*job.Record, job.Stop) error
	// DataDir is named to an operator who may be looking in the wrong installation.
	DataDir string
	Log     *slog.Logger

	access accessCache
}

// request is one run of a command, which the permission table has allowed.
type request struct {
	*Caller
	// seen is the job as it was read before the transaction.
	seen *job.Record
	// place is where the comment was written. It is nil if the job was named by its id.
	place  *job.Place
	commit func(Change) error
}

// Job returns a job if the caller may do something to it. One that they may not see does not exist for them.
func (c *Caller) Job(ctx context.Context, action Action, id string) (*job.Record, error) {
	record, err := c.dispatcher.Store.Job(ctx, id)
	if err == nil {
		err = c.May(ctx, action, record.Thread.Repos()...)
	}
	switch {
	case err == nil:
		return record, nil
	case !errors.Is(err, store.ErrNotFound) && !Refused(err, Forbidden):
		return nil, err
	case c.IsOperator():
		return nil, Refuse(NotFound, "there is no job %q in %s: `errand jobs list` shows the jobs, "+
			"and --config chooses the installation", id, c.dispatcher.DataDir)
	}
	return nil, Refuse(NotFound, "there is no job %q among those that %s may see: check the id, "+
		"and that you have write access to each of the job's repositories", id, c.login)
}

// Do carries out a command on the job with that id. It returns the id of the job that has the result, which is a new
// one after a retry.
func (c *Caller) Do(ctx context.Context, id string, command Command) (result string, err error) {
	seen, err := c.Job(ctx, command.Action(), id)
	if err != nil {
		return "", err
	}
	_, onNewest := command.(threadCommand)
	err = c.run(ctx, command, seen, nil, func(change Change) error {
		return c.dispatcher.Store.Do(ctx, func(tx *store.Tx) error {
			record, err := tx.Job(id)
			if err == nil && onNewest {
				record, err = tx.Newest(record.Thread.ID)
			}
			if err != nil {
				return err
			}
			if err := change(record); err != nil {
				return err
			}
			result = record.Job.ID
			return tx.Save(record)
		})
	})
	if err != nil {
		return "", err
	}
	return result, nil
}

// DoAt carries out a command that was written at a place. Seen is the thread there with its latest job, as last read.
// Commit must apply the change to that thread in a transaction, where it can store whatever else goes with it.
func (c *Caller) DoAt(ctx context.Context, place job.Place, seen *job.Record, command Command, commit func(Change) error) error {
	if err := c.May(ctx, command.Action(), seen.Thread.Repos()...); err != nil {
		return err
	}
	return c.run(ctx, command, seen, &place, commit)
}

func (c *Caller) run(ctx context.Context, command Command, seen *job.Record, place *job.Place, commit func(Change) error) error {
	return command.run(ctx, &request{Caller: c, seen: seen, place: place, commit: func(change Change) error {
		return commit(func(record *job.Record) error {
			err := change(record)
			return ExplainState(err, command.Action(), cmp.Or(record.Job, seen.Job))
		})
	}})
}

// checkSize refuses a text that is too long. GitHub has bounded one that comes from a comment.
func (r *request) checkSize(text string) error {
	if r.place == nil && len(text) > maxTextBytes {
		return Refuse(Invalid, "the text has %d bytes: shorten it to %d", len(text), maxTextBytes)
	}
	return nil
}
