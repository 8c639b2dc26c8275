package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox/egress"
)

var errAgentTime = fmt.Errorf("%w because its time is up", agent.ErrStopped)

// agent lets the agent work until it asks, finishes or is stopped.
func (r *run) agent(ctx context.Context) error {
	shift, err := r.beginShift(ctx)
	var setup *bench.SetupError
	if errors.As(err, &setup) && len(setup.Blocked) > 0 {
		return r.awaitHosts(ctx, setup.Blocked, "")
	} else if err != nil {
		return err
	}
	defer shift.bench.Close()
	defer shift.sites[0].afterStart()
	// The operator may have closed the gate since the job's policy was pinned.
	if !shift.sites[0].policy.Gates.AllowAgent || !r.hasModel() {
		return r.runCatalog(ctx, shift)
	}
	if err := shift.merge(ctx); err != nil {
		return err
	}
	session, err := shift.session(ctx)
	if err != nil {
		return err
	}

	agentCtx, cancel := context.WithTimeoutCause(ctx, r.Limits.AgentTime-r.Job.AgentTime, errAgentTime)
	defer cancel()
	outcome, err := shift.work(agentCtx, session)
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), errStopAsked) {
		shift.part(ctx)
		return err // the server is stopping: the turn is done again from its last save
	}
	saveErr := shift.end(ctx, snapshotReason(outcome, err))
	if saveErr == nil {
		if err := shift.noteStrays(ctx); err != nil {
			r.logf("could not look for files that stay out of the change: %v", err)
		}
	}
	// The job must not be seen to wait, or to have stopped, while its processes live.
	if _, finished := outcome.(agent.Finished); saveErr == nil && !finished {
		_ = shift.bench.Park(ctx)
	}
	_ = shift.bench.Close()

	var limit *model.LimitError
	switch {
	case err != nil && errors.Is(context.Cause(agentCtx), errAgentTime):
		return &job.Stop{Reason: job.LimitReached, Detail: fmt.Sprint(r.Limits.AgentTime, " of the agent's time"), Items: []string{"limits.agent_time"}}
	case errors.As(err, &setup) && len(setup.Blocked) > 0:
		return r.awaitHosts(ctx, setup.Blocked, "")
	case errors.As(err, &limit):
		return r.reachLimit(ctx, limit)
	case filledDisk(cmp.Or(err, saveErr)):
		return r.sendBackFullDisk(ctx)
	case err != nil:
		return err
	case saveErr != nil:
		return saveErr
	}
	return r.conclude(ctx, outcome)
}

// beginShift opens the agent's sandbox, with every repository as it was last saved.
func (r *run) beginShift(ctx context.Context) (*shift, error) {
	s := &shift{run: r}
	r.working.Store(false)
	var sources []bench.Source
	for _, work := range r.Job.Work {
		site, err := r.site(ctx, work)
		if err != nil {
			return nil, err
		}
		// A job can wait for days, and its requester may have left.
		if err := r.authorise(ctx, site); err != nil && !r.visiting {
			return nil, err
		}
		at, err := site.checkpoint(work)
		if err != nil {
			return nil, err
		}
		base, err := site.git.MergeBase(ctx, work.BaseTip, work.Start)
		if err != nil {
			return nil, err
		}
		s.sites = append(s.sites, site)
		sources = append(sources, bench.Source{
			Name: site.repo.String(), Repo: site.git, Policy: site.policy, At: at, Branch: r.branch(work), Base: base,
		})
	}
	benches, err := r.factory(ctx)
	if err != nil {
		return nil, err
	}
	spec := bench.Spec{Workspace: r.Job.Workspace, Source: sources[0], Others: sources[1:], OnStart: s.onStart}
	if err := s.lookBack(ctx, &spec); err != nil {
		return nil, err
	}
	if r.holdsShared {
		spec.Workspace, spec.Shared = r.Job.Shared, true
	}
	if r.Job.Attached {
		if spec.Workspace = r.Attach; r.Attach == "" {
			return nil, bench.ErrNoWorkspace
		}
	}
	s.bench, err = benches.OpenAgent(ctx, spec)
	var setup *bench.SetupError
	if errors.As(err, &setup) && r.Job.Kind == job.Review {
		r.logf("reviewing without set-up: %v", err)
		bare := *spec.Policy
		bare.Setup, bare.Services = nil, nil
		spec.Policy = &bare
		s.bench, err = benches.OpenAgent(ctx, spec)
	}
	s.saved = time.Now()
	return s, err
}

func (s *shift) onStart(ctx context.Context, b *bench.Bench) error {
	if err := s.resume(ctx, b); err != nil {
		return err
	}
	return s.unstageLitter(ctx, b)
}

func (r *run) branch(work job.Work) string {
	if !r.Job.Kind.Changes() {
		return fmt.Sprintf("pull-%d", r.Job.Place.Number)
	}
	return r.Thread.Targets[work.Target].Branch
}

func (s *shift) session(ctx context.Context) (agent.Session, error) {
	brief, err := s.brief(ctx)
	if err != nil {
		return agent.Session{}, err
	}
	ledger, limits := s.Store.Ledger(s.Job), s.Limits.Model
	if budget := model.USD(s.Job.Budget()); budget > 0 {
		spent, err := ledger.Totals(ctx)
		if err != nil {
			return agent.Session{}, err
		}
		// A budget is for this job, whatever the thread's earlier ones cost.
		limits.Job, limits.Thread = budget, max(limits.Thread, spent.Thread-spent.Job+budget)
	}
	session := agent.Session{
		Brief: brief, Inputs: s.inputs, Bench: tools{s}, Save: s.save, Log: s.log, Told: s.quietLog,
		MaxOutputTokens: s.Limits.ReplyTokens,
	}
	if s.Gateway != nil {
		session.Model = s.Gateway.For(model.Account{Limits: limits, Ledger: ledger})
	}
	if session.Tools, err = s.extraTools(ctx); err != nil {
		return agent.Session{}, err
	}
	if s.Thread.Conversation != "" {
		session.State, err = blob.Read(ctx, s.Blobs, s.Thread.Conversation)
	}
	return session, err
}

func (s *shift) brief(ctx context.Context) (agent.Brief, error) {
	rules := s.sites[0].policy.Agent
	reach, err := rules.Egress.With(s.Job.Hosts()...)
	if err != nil {
		return agent.Brief{}, err
	} else if rules.EgressFixed {
		reach = rules.Egress
	}
	brief := agent.Brief{
		Kind: agent.Kind(s.Job.Kind), Shell: rules.Shell, Instructions: s.profile().Instructions,
		GrantHosts:    rules.Shell && !rules.EgressFixed && reach.Mode != egress.Unrestricted && !s.Ceiling(s.sites[0].repo.String()).Egress.IsClosed(),
		ReviewThreads: slices.ContainsFunc(s.Job.Inputs, func(in job.Input) bool { return len(in.Threads) > 0 }),
	}
	brief.WorkspaceNotes = s.workspaceNotes()
	if !reach.IsClosed() {
		brief.Egress = reach.String()
	}
	var guides []guide
	for i, work := range s.Job.Work {
		site := s.sites[i]
		tree, err := site.git.FS(work.PolicyCommit)
		if err != nil {
			return agent.Brief{}, err
		}
		lacks, err := site.git.Features(ctx, work.Start)
		if err != nil {
			return agent.Brief{}, err
		}
		instructions := readGuide(tree, job.InInstructions, "AGENTS.md")
		guides = append(guides, instructions)
		brief.Repositories = append(brief.Repositories, agent.Repository{
			Name: site.repo.String(), Dir: s.bench.Checkouts()[i].Dir(), Branch: s.branch(work),
			Base: s.Thread.Targets[work.Target].Base, Instructions: instructions.text,
			LFS: lacks.LFS, Submodules: len(lacks.Submodules) > 0,
		})
		for _, command := range site.policy.Commands {
			brief.Commands = append(brief.Commands, agent.Command{
				Name: s.commandName(i, command), Description: strings.Join(command.Run, " "), TakesPaths: command.TakesPaths(),
			})
		}
	}
	if err := errors.Join(s.briefSkills(ctx, &brief), s.briefMemory(ctx, &brief)); err != nil {
		return agent.Brief{}, err
	}
	if s.Job.Kind.Changes() && len(s.Thread.Changes) == 0 {
		template, err := s.sites[0].templateGuide(s.Job.Work[0].PolicyCommit)
		if err != nil {
			return agent.Brief{}, err
		}
		brief.PullRequestTemplate = template.text
		guides = append(guides, template)
	}
	return brief, s.tellOfLosses(ctx, guides)
}
