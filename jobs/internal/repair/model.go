package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/templates"
)

// A repair may use one part in so many of each of the job's limits, and never more than the most.
const (
	share        = 5
	mostUSD      = 2
	mostTurns    = 40
	mostTime     = 20 * time.Minute
	maxProposals = 3
)

// proposal is the arguments of propose_setup.
type proposal struct {
	Recipe string `json:"recipe,omitempty" jsonschema:"YAML with any of the keys toolchains, setup, services and commands. Leave it out to give up."`
	Reason string `json:"reason,omitempty" jsonschema:"In a sentence: what was wrong, or why nothing can work."`
}

// repair has a model mend the detected recipe. If that comes to nothing it says why, and the job goes on.
func (m *mending) repair(ctx context.Context, failed checks.Trial) (repaired *policy.Policy, why string, err error) {
	if m.Job.Attached {
		return nil, "allow_create is off, so there is no sandbox for a repair", nil
	}
	m.Logf("the recipe fails on the base (%s): asking the model to repair it", failed.Fault)
	repaired, why, err = m.converse(ctx, failed)
	switch {
	case err == nil || ctx.Err() != nil:
		return repaired, why, err
	case errors.As(err, new(*model.LimitError)), errors.Is(err, errTimeUp):
		return nil, "the model used up the budget for a repair", nil
	}
	// If the model or the sandbox is at fault, the agent is about to meet the same, and the job stops or waits there.
	m.Logf("the repair failed: %v", err)
	return nil, "the model proposed nothing", nil
}

var errTimeUp = fmt.Errorf("%w because the time for a repair is up", agent.ErrStopped)

func (m *mending) converse(ctx context.Context, failed checks.Trial) (_ *policy.Policy, why string, err error) {
	source := workspace.Source{Name: m.repo.String(), Repo: m.repo.Git, Policy: m.sandboxPolicy(), Base: m.base}
	if source.At, err = m.repo.Git.At(m.base); err != nil {
		return nil, "", err
	}
	opened, err := session.OpenAside(ctx, m.Run, m.sandboxes, m.repo, source)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = opened.Workspace.Remove(ctx) }() // the job's clean-up tries again
	task, err := templates.Render("prompts/setup.md.tmpl", map[string]any{
		"Recipe": agent.Untrusted(m.detected.RecipeFile()), "Failure": describe(failed),
		"Ceiling": m.Settings.Ceiling(m.repo.String()).Egress.String(), "Proposals": maxProposals,
	})
	if err != nil {
		return nil, "", err
	}
	inputs := []agent.Input{{ID: "task", Text: task}}
	left := min(cmp.Or(m.Limits.AgentTime/share, mostTime), mostTime)
	for range maxProposals {
		began := time.Now()
		proposed, err := m.ask(ctx, opened, source.Policy, inputs, left)
		left -= time.Since(began)
		if err != nil {
			return nil, "", err
		} else if strings.TrimSpace(proposed.Recipe) == "" {
			return nil, fmt.Sprintf("the model gave up, saying %.300q", plaintext.OneLine(proposed.Reason)), nil
		}
		repaired, trial, err := m.replay(ctx, proposed.Recipe)
		if err != nil {
			return nil, "", err
		} else if trial.Fault == "" {
			repaired = m.marked(repaired, policy.ByModel, failed.Fault, "")
			return repaired, "", m.keep(ctx, repaired.Mended.Failure, proposed.Recipe)
		}
		m.Logf("the recipe that the model proposed is refused: %s", trial.Fault)
		why = "the model's last proposal was refused (" + plaintext.ClipEnd(plaintext.OneLine(trial.Fault), 300) + ")"
		inputs = append(inputs, agent.Input{ID: job.NewID(), Text: "That recipe is refused.\n" + describe(trial), Report: true})
	}
	return nil, why, nil
}

func describe(trial checks.Trial) string {
	return agent.Untrusted(strings.TrimSpace(trial.Fault + "\n\n" + trial.Output))
}

// sandboxPolicy sets nothing up, and lets the model reach what the detected recipe may, unless the profile fixes that.
func (m *mending) sandboxPolicy() *policy.Policy {
	rules := m.detected.Bare()
	for _, c := range slices.Concat(m.detected.Setup, m.detected.Commands) {
		if c.Egress.Mode == egress.Allowlist {
			rules.Agent.Egress = rules.Agent.Egress.WithPresets(c.Egress.Presets...)
		}
	}
	m.Confine(rules)
	return rules
}

// ask runs the conversation until the model proposes something.
func (m *mending) ask(ctx context.Context, opened *session.Session, rules *policy.Policy, inputs []agent.Input, left time.Duration) (proposed proposal, _ error) {
	brief := agent.Brief{Shell: rules.Agent.Shell, Repositories: []agent.Repository{{Name: m.repo.String(), Dir: sandbox.Root}}}
	if !rules.Agent.Egress.IsClosed() {
		brief.Egress = rules.Agent.Egress.String()
	}
	conversation, err := opened.Conversation(ctx, job.SetupRepairer, agent.Session{
		Brief:  brief,
		Inputs: func(context.Context) ([]agent.Input, error) { return inputs, nil },
		Ending: agent.NewEnding[proposal]("propose_setup", "End with a recipe, which Errand replays in a fresh sandbox. If it is "+
			"refused, you are told why."),
		Save: func(ctx context.Context, state []byte, _ bool) error {
			return opened.SaveTurn(context.WithoutCancel(ctx), job.SetupRepairer, state, func(*job.Record) {})
		},
	})
	if err != nil {
		return proposed, err
	}
	conversation.Tools = nil // a database, a browser and the repository's skills are for the request
	if m.Gateway != nil {
		conversation.Model = m.Gateway.For(model.Account{Limits: budget(m.Limits.Model), Ledger: m.Store.Ledger(m.Job)})
	}
	timed, cancel := context.WithTimeoutCause(ctx, left, errTimeUp)
	defer cancel()
	outcome, err := opened.Run(timed, conversation)
	if err != nil {
		return proposed, errors.Join(err, context.Cause(timed))
	}
	return proposed, json.Unmarshal([]byte(outcome.Ended), &proposed)
}

// budget narrows a job's limits. A repair comes before the agent's first turn, so all that the job has spent is its own.
func budget(limits model.Limits) model.Limits {
	limits.Job = part(limits.Job, model.USD(mostUSD))
	limits.JobTurns = part(limits.JobTurns, mostTurns)
	limits.JobTokens = part(limits.JobTokens, model.DefaultJobTokens/share)
	return limits
}

func part[T ~int64](limit, most T) T {
	if limit == 0 {
		return most
	}
	return min(max(limit/share, 1), most)
}

// replay holds a proposal to the ceiling, and tries it in sandboxes that the model has never entered.
func (m *mending) replay(ctx context.Context, proposed string) (*policy.Policy, checks.Trial, error) {
	if m.Publishable(proposed) != proposed {
		return nil, checks.Trial{Fault: "it holds a secret or a path of the server, and a recipe is published"}, nil
	}
	repaired, refusal := m.detected.Repaired(proposed, m.Settings.Ceiling(m.repo.String()), known.ForPolicy())
	if refusal == nil {
		trial, err := m.try(ctx, repaired, func(ctx context.Context, in checks.Input) (checks.Trial, error) {
			return checks.TryRepair(ctx, in, m.detected)
		})
		return repaired, trial, err
	}
	return nil, checks.Trial{Fault: refusal.Error()}, nil //nolint:nilerr // it is for the model to mend
}

// keep keeps a repair for later jobs, if all that the model read was the default branch's.
func (m *mending) keep(ctx context.Context, failure, proposed string) error {
	if !m.repo.Git.Descends(ctx, m.Job.Work[m.index].PolicyCommit, m.base) {
		return nil
	}
	return m.KeepRepair(ctx, m.repo, m.detected, failure, proposed)
}
