package session

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/tool"
	"github.com/errand-bot/errand/jobs/internal/tool/mcptools"
	"github.com/errand-bot/errand/jobs/internal/tool/sqlquery"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/textfile"
)

func (s *Session) engineName() string { return cmp.Or(s.run.Profile().Engine, settings.EngineBuiltin) }

// Run gives a conversation to the profile's engine, until that finishes, asks or is stopped.
func (s *Session) Run(ctx context.Context, session agent.Session) (*agent.Outcome, error) {
	if s.servers != nil {
		defer s.servers.Close()
	}
	session, err := engine.HandOver(session, s.engineName())
	if err != nil {
		return nil, err
	}
	if s.engineName() == settings.EngineBuiltin {
		if err := s.noteEngine(ctx, "", s.run.Settings.Version); err != nil {
			return nil, err
		}
		return agent.Engine{}.Run(ctx, session)
	}
	outside, err := s.outsideEngine(ctx)
	if err != nil {
		return nil, err
	}
	return outside.Run(ctx, s.withoutSecrets(session))
}

func (s *Session) outsideEngine(ctx context.Context) (_ *engine.Engine, err error) {
	program := s.run.Profile().Program
	e := &engine.Engine{
		Name: s.engineName(), Program: program, Identified: s.noteEngine, CommandTime: s.run.Limits.CommandTime,
		Bedrock:      s.run.Gateway != nil && s.run.Gateway.Host() == model.Bedrock,
		PrivateBytes: max(sqlquery.LongestReply(s.run), mcptools.LongestPrivateReply(s.run)),
	}
	if program.Agent != "" {
		if e.AgentFile, err = s.agentFile(program.Agent); err != nil {
			return nil, err
		}
	}
	var hosts []string
	if program.Subscription != nil {
		if e.Subscription, err = s.subscription(ctx, program); err != nil {
			return nil, err
		}
		hosts = engine.SubscriptionHosts
	}
	e.Sandbox, err = s.Workspace.Host(ctx, hosts...)
	return e, err
}

// noteEngine records the engine for the proof.
func (s *Session) noteEngine(ctx context.Context, program, version string) error {
	seen := proof.Engine{Name: s.engineName(), Program: program, Version: version, Agent: s.run.Profile().Program.Agent}
	if s.run.Job.Observed.Engine == seen {
		return nil
	}
	return s.run.Save(ctx, func(record *job.Record) { record.Job.Observed.Engine = seen })
}

// agentFile reads a custom agent from the pinned commit: its definition can name programs to start.
func (s *Session) agentFile(name string) ([]byte, error) {
	tree, err := s.Repos[0].Git.FS(s.run.Job.Work[0].PolicyCommit)
	if err != nil {
		return nil, err
	}
	for _, extension := range []string{".agent.md", ".md"} {
		if content, err := fs.ReadFile(tree, ".github/agents/"+name+extension); err == nil {
			return []byte(textfile.Decode(content)), nil
		}
	}
	advice := "Add it there, or use another profile."
	if name == "squad" {
		advice = "Run `squad init` and commit what it writes, or use another profile."
	}
	return nil, &engine.Error{
		What:   fmt.Sprintf("The profile runs the custom agent %s, and the default branch has no .github/agents/%[1]s.agent.md.", name),
		Advice: advice,
	}
}

// subscription releases the token, which enters the sandbox, only to a workspace that is fenced in and will be deleted.
func (s *Session) subscription(ctx context.Context, program settings.Program) (*engine.Subscription, error) {
	if s.run.ForStranger() {
		return nil, &engine.Error{
			What:   "A Copilot subscription's token enters the sandbox, so it is not used on the code of a fork.",
			Advice: "Use a profile that reaches its model through the gateway.",
		}
	}
	gates, kept := s.Repos[0].Policy.Gates, s.run.Job.Attached || len(s.run.Profile().Workspace.SharedWith) > 0
	if !gates.RequireVerifiedEgress || !gates.DeleteAfterRun || kept {
		return nil, &engine.Error{
			What:   "A Copilot subscription's token enters the sandbox, so the job needs verified egress and a workspace of its own that is deleted.",
			Advice: "Turn on the gates `require_verified_egress`, `delete_after_run` and `allow_create`, or use another profile.",
		}
	}
	token, err := s.sandboxes.Credential(ctx, *program.Subscription)
	if err != nil {
		return nil, err
	}
	if err := settings.CheckSubscription(token); err != nil {
		return nil, &engine.Error{What: "Copilot cannot sign in, because " + err.Error() + ".", Advice: "The operator should replace the credential."}
	}
	name := engine.TokenVariable
	if program.Subscription.IsNamed() {
		name += " (" + program.Subscription.Name + ")"
	}
	err = s.run.Save(ctx, func(record *job.Record) {
		if observed := &record.Job.Observed; !slices.Contains(observed.Credentials, name) {
			observed.Credentials = append(observed.Credentials, name)
		}
	})
	if err != nil {
		return nil, err
	}
	account, err := s.account(ctx)
	ledger, most := account.Ledger, account.Limits.JobTurns
	return &engine.Subscription{Token: token, CountTurn: func(ctx context.Context) error {
		used, err := ledger.Totals(ctx)
		if err != nil {
			return err
		}
		if most > 0 && used.JobTurns >= most {
			return &model.LimitError{Limit: model.LimitTurns, Value: most, Used: used.JobTurns}
		}
		return ledger.Record(ctx, model.Call{Model: program.Model, Estimated: true})
	}}, err
}

// withoutSecrets takes the commands that require a secret out of a session. A program runs beside them, as the same
// user, and could read their environment. The checks still run them, in sandboxes that no program has entered.
func (s *Session) withoutSecrets(session agent.Session) agent.Session {
	guarded := secretGuard{Workspace: session.Workspace}
	for i, repo := range s.Repos {
		for _, command := range repo.Policy.Commands {
			if needsSecret(command) {
				guarded.withheld = append(guarded.withheld, tool.CommandName(s.Repos, i, command))
			}
		}
	}
	session.Workspace = guarded
	session.Brief.Commands = slices.DeleteFunc(slices.Clone(session.Brief.Commands), func(c agent.Command) bool {
		return slices.Contains(guarded.withheld, c.Name)
	})
	return session
}

func needsSecret(command policy.Command) bool { return len(command.Requires.Secrets) > 0 }

type secretGuard struct {
	agent.Workspace
	withheld []string
}

func (g secretGuard) Run(ctx context.Context, name string, paths []string) (agent.Result, error) {
	if slices.Contains(g.withheld, name) {
		return agent.Result{}, &agent.RefusedError{Reason: "that command needs a secret, so only Errand's checks run it, after you finish"}
	}
	return g.Workspace.Run(ctx, name, paths)
}
