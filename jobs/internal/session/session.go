// Package session is the time for which a job's own sandbox is open, with the agent or a person at work in it.
//
// A session opens the workspace as it was last saved, and tells the agent what did not survive. It runs the
// conversation of any [job.Role] on the profile's engine, and each role sees only its own. After each of the author's
// turns it stores the conversation and the files in one commit, so that the two match after any restart. What the job
// does next is not decided here, but by the stage that opened it.
package session

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/tool"
	"github.com/errand-bot/errand/jobs/internal/tool/checklist"
	"github.com/errand-bot/errand/jobs/internal/tool/lookup"
	"github.com/errand-bot/errand/jobs/internal/tool/mcptools"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
)

// SaveTime bounds a save that goes on after the job was asked to stop.
const SaveTime = 2 * time.Minute

// Session is the time for which the agent's sandbox is open. It saves the agent's work as that is done.
type Session struct {
	run       *stage.Run
	sandboxes *provision.Sandboxes
	// forPerson is set when a person is in the agent's place, and working once the agent has saved a turn.
	forPerson bool
	working   atomic.Bool

	Workspace *workspace.Agent
	// Repos are in the order of the job's work, as the workspace's checkouts are.
	Repos []*clone.Repo
	// bases has the commit at which each one's work leaves its base branch.
	bases []string
	// servers are the operator's MCP servers, once the author has been given them.
	servers *mcptools.Servers
	saved   time.Time
	// share is set where the role has only a part of the job's budget.
	share *model.Account
	// earlier is the job in whose sandbox the conversation was last at work, until this one has a snapshot.
	earlier *job.Job
	// unsavable is why the files could not be saved at the last attempt, if the fault lay in them.
	unsavable error
}

// Open opens the agent's sandbox, with every repository as it was last saved. The caller closes its Workspace.
func Open(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes) (*Session, error) {
	return (&Session{run: r, sandboxes: sandboxes}).open(ctx)
}

// OpenForPerson is [Open] for the operator's shell, which does not depend on the requester's access.
func OpenForPerson(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes) (*Session, error) {
	return (&Session{run: r, sandboxes: sandboxes, forPerson: true}).open(ctx)
}

func (s *Session) open(ctx context.Context) (*Session, error) {
	r := s.run
	var sources []workspace.Source
	for _, work := range r.Job.Work {
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return nil, err
		}
		// A job can wait for days, and its requester may have left.
		if err := r.Authorise(ctx, repo); err != nil && !s.forPerson {
			return nil, err
		}
		at, err := repo.Checkpoint(work)
		if err != nil {
			return nil, err
		}
		base, err := repo.Git.MergeBase(ctx, work.BaseTip, work.Start)
		if err != nil {
			return nil, err
		}
		s.Repos = append(s.Repos, repo)
		s.bases = append(s.bases, base)
		rules := repo.Policy
		if rules.Mended.By == policy.ByNothing {
			rules = rules.Bare()
		}
		sources = append(sources, workspace.Source{
			Name: repo.String(), Repo: repo.Git, Policy: rules, At: at, Branch: r.BranchOf(work), Base: base,
		})
	}
	workspaces, err := s.sandboxes.Factory(ctx)
	if err != nil {
		return nil, err
	}
	spec := workspace.Spec{Workspace: r.Job.Workspace, Source: sources[0], Others: sources[1:], OnStart: s.onStart}
	if err := s.lookBack(ctx, &spec); err != nil {
		return nil, err
	}
	if s.sandboxes.HoldsShared() {
		spec.Workspace = r.Job.Shared
		spec.Shared = true
	}
	if r.Job.Attached {
		spec.Workspace = r.Settings.Attach
		if r.Settings.Attach == "" {
			return nil, workspace.ErrNoWorkspace
		}
	}
	s.Workspace, err = workspaces.OpenAgent(ctx, spec)
	if _, failed := errors.AsType[*workspace.SetupError](err); failed && r.Job.Kind.Spec().SetupOptional {
		r.Logf("going on without set-up: %v", err)
		spec.Policy = spec.Policy.Bare()
		s.Workspace, err = workspaces.OpenAgent(ctx, spec)
	}
	s.saved = time.Now()
	return s, err
}

func (s *Session) onStart(ctx context.Context, b *workspace.Agent) error {
	if err := s.resume(ctx, b); err != nil {
		return err
	}
	return s.unstageLitter(ctx, b)
}

// Conversation makes a role's conversation ready for [Session.Run], with the tools, the model and its saved state. The
// caller fills in what sets the role apart: the Brief, the Inputs, and a Save that calls [Session.SaveTurn].
func (s *Session) Conversation(ctx context.Context, role job.Role, session agent.Session) (_ agent.Session, err error) {
	account, err := s.account(ctx)
	if err != nil {
		return agent.Session{}, err
	}
	session.Workspace = tool.Workspace(s.run, s.Workspace, s.Repos)
	session.Log = s.run.Log
	session.Told = s.run.QuietLog
	session.MaxOutputTokens = s.run.Limits.ReplyTokens
	session.TimeLimit = s.run.Limits.AgentTime
	if s.run.Gateway != nil {
		session.Model = s.run.Gateway.For(account)
	}
	session.Tools, err = s.extraTools(ctx)
	if err != nil {
		return agent.Session{}, err
	}
	session.State, err = s.run.ReadConversation(ctx, role)
	return session, err
}

// Author returns the author's conversation, for [Session.Work].
func (s *Session) Author(ctx context.Context) (agent.Session, error) {
	brief, err := s.brief(ctx)
	if err != nil {
		return agent.Session{}, err
	}
	session, err := s.Conversation(ctx, job.Author, agent.Session{Brief: brief, Inputs: s.inputs, Save: s.saveWork})
	if err != nil {
		return agent.Session{}, err
	}
	// Only the author's work waits for approval, so no other role may read what the servers have.
	s.servers = mcptools.For(s.run, s.sandboxes.Credential, session.Workspace.Keep)
	serverTools, err := s.servers.Offer(ctx)
	session.Tools = slices.Concat(session.Tools, checklist.Offer(s.run), lookup.Offer(s.run), serverTools)
	return session, err
}

// Work is [Session.Run] for the author. Files that cannot be saved go back to it within the session, since the next
// one would start without them.
func (s *Session) Work(ctx context.Context, session agent.Session) (*agent.Outcome, error) {
	for {
		outcome, err := s.Run(ctx, session)
		fault, refused := failure.AsFault(s.run, s.unsavable)
		if err != nil {
			return outcome, err
		} else if !refused || !s.run.MayRepair() {
			return outcome, s.noteReplies(ctx, outcome)
		}
		repair, err := s.run.Repair(nil, fault)
		if err != nil {
			return nil, err
		}
		if err := s.run.Finish(ctx, repair); err != nil {
			return nil, err
		}
		session.State, err = s.run.ReadConversation(ctx, job.Author)
		if err != nil {
			return nil, err
		}
	}
}
