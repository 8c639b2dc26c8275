package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// reviewAttempts is how often the reviewer's model is asked for one turn. A finished change waits meanwhile.
const reviewAttempts = 3

// OpenForReview opens the independent reviewer's workspace, with a source for each piece of the job's work. It takes
// the place of the checks', which have ended. The caller removes the Workspace.
func OpenForReview(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes, sources []workspace.Source) (*Session, error) {
	workspaces, err := sandboxes.Factory(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{run: r, sandboxes: sandboxes, saved: time.Now()}
	for _, work := range r.Job.Work {
		s.Repos = append(s.Repos, r.Repos[work.Target])
		s.bases = append(s.bases, work.Base)
	}
	spec := workspace.Spec{Workspace: r.Job.Workspace + job.CheckSuffix, Source: sources[0], Others: sources[1:]}
	s.Workspace, err = workspaces.OpenThrowaway(ctx, spec)
	return s, err
}

// Review runs the reviewer's conversation, whose Inputs, Ending, Save and TimeLimit the caller has filled in. It is
// told of its workspace as the author is, and has the author's shell and file tools, and no others.
//
// It runs on the built-in loop, whatever the author's engine, and so can have a model of any provider. Only a
// subscription has no other way to its model than its own program.
func (s *Session) Review(ctx context.Context, share model.Account, given agent.Session) (_ *agent.Outcome, err error) {
	s.share = &share
	if given.Brief, _, err = s.surroundings(ctx); err != nil {
		return nil, err
	}
	for i := range given.Brief.Repositories {
		given.Brief.Repositories[i].Branch = ""
	}
	conversation, err := s.Conversation(ctx, job.Reviewer, given)
	if err != nil {
		return nil, err
	}
	conversation.Tools = nil
	conversation.TimeLimit = given.TimeLimit
	if own := s.run.Profile().Reviewer; own.Gateway != nil {
		conversation.Model = own.Gateway.For(share)
		conversation.MaxOutputTokens = own.ReplyTokens
	}
	if conversation.Model == nil {
		return s.Run(ctx, conversation)
	}
	return agent.Engine{Attempts: reviewAttempts}.Run(ctx, conversation)
}

// Request returns the thread's request, as the author was given it.
func (s *Session) Request(ctx context.Context) (agent.Input, error) {
	return s.input(ctx, s.run.Thread, job.Input{ID: "request", Kind: job.InputRequest})
}

// noteReplies keeps what an author that has finished says to the reviewer's findings. Its summary answers those to
// which it gave no reply of their own.
func (s *Session) noteReplies(ctx context.Context, outcome *agent.Outcome) error {
	if outcome.Finished == nil || !s.run.Job.Critique.AwaitsReplies() {
		return nil
	}
	return s.run.Save(ctx, func(record *job.Record) {
		critique, replies := record.Job.Critique, outcome.Finished.Replies
		critique.Answered = true
		for i := range critique.Findings {
			var reply string
			if at := slices.IndexFunc(replies, func(r agent.ThreadReply) bool { return r.ThreadID == job.FindingID(i) }); at >= 0 {
				reply = replies[at].Body
			}
			critique.Findings[i].Claims.AuthorReply = s.run.Publishable(cmp.Or(reply, outcome.Finished.Summary))
		}
	})
}
