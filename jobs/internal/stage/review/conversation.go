package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates"
)

const (
	// parts is how many times the reviewer's share goes into each of the job's limits.
	parts        = 4
	maxDiffBytes = 100 << 10
)

// unfinished is why a review came to nothing, in words for people.
type unfinished string

func (u unfinished) Error() string { return string(u) }

const (
	errNoBudget    unfinished = "too little of the job's budget was left"
	errBudgetSpent unfinished = "it used up its share of the job's budget"
	errTimeUp      unfinished = "it used up its share of the job's time"
	errNoWorkspace unfinished = "allow_create is off, so it could have no workspace"
	errInterrupted unfinished = "it was interrupted, and could not go on"
)

// hear runs the reviewer's conversation to its end, and saves its findings or why there are none.
func (s Stage) hear(ctx context.Context, r *stage.Run) error {
	findings, omitted, err := s.converse(ctx, r)
	if err != nil && ctx.Err() != nil {
		return err
	}
	var why string
	if err != nil {
		r.Logf("the independent review did not finish: %v", err)
		why = explain(err)
	}
	spent, err := r.Store.Ledger(r.Job).JobUsage(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	var files []job.Checkpoint
	conversation := r.Conversation(job.Reviewer)
	err = r.Save(ctx, func(record *job.Record) {
		if record.Job.Critique == nil {
			record.Job.Critique = &job.Critique{Before: spent}
		}
		critique := record.Job.Critique
		files = critique.Files
		critique.Files = nil
		critique.Used = minus(spent, critique.Before)
		critique.Ended = true
		critique.Unfinished = why
		critique.Findings = findings
		critique.Omitted = omitted
		record.SetConversation(job.Reviewer, "") // the job's log has it
		record.Job.Attempts = 0
		if why == "" {
			record.Audit("", "reviewed", fmt.Sprint("findings: ", len(findings)+omitted))
		} else {
			record.Audit("", "not reviewed", why)
		}
	})
	if err != nil {
		return err
	}
	dropPacks(ctx, r, files, nil)
	if conversation != "" {
		r.DeleteBlob(ctx, conversation)
	}
	return nil
}

// explain never quotes an error, which may hold what a provider or a sandbox said. The job's log has that.
func explain(err error) string {
	if known, ok := errors.AsType[unfinished](err); ok {
		return string(known)
	}
	if limit, ok := errors.AsType[*model.LimitError](err); ok {
		if limit.Limit == model.LimitDay || limit.Limit == model.LimitMonth {
			return "the spending limit for the " + string(limit.Limit) + " was reached"
		}
		return string(errBudgetSpent)
	}
	if failure, ok := errors.AsType[*agent.Error](err); ok {
		sentence := strings.TrimSuffix(failure.Error(), ".")
		return strings.ToLower(sentence[:min(1, len(sentence))]) + sentence[min(1, len(sentence)):]
	}
	return "its workspace or its conversation failed, as the job's log shows"
}

// converse returns the findings for which there is room, and the number of the rest.
func (s Stage) converse(ctx context.Context, r *stage.Run) (_ []job.Finding, omitted int, _ error) {
	switch {
	case r.Job.Attached:
		return nil, 0, errNoWorkspace
	case keepsFailing(r) || !isDue(r):
		return nil, 0, errInterrupted
	}
	desk, err := layOut(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	if err := begin(ctx, r, desk.trees()); err != nil {
		return nil, 0, err
	}
	critique := r.Job.Critique
	whole, err := session.Account(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	share, some, err := whole.Share(ctx, parts, totalsOf(critique.Before))
	if err != nil {
		return nil, 0, err
	}
	timeLimit := model.Part(r.Limits.AgentTime, critique.TimeBefore, parts)
	if !some || timeLimit <= 0 {
		return nil, 0, errNoBudget
	}
	if err := desk.open(ctx, s.Sandboxes); err != nil {
		return nil, 0, err
	}
	defer func() { _ = desk.session.Workspace.Remove(ctx) }() // the job's clean-up tries again
	inputs, err := desk.inputs(ctx)
	if err != nil {
		return nil, 0, err
	}
	timed, cancel := context.WithTimeoutCause(ctx, timeLimit-critique.TimeUsed, errTimeUp)
	defer cancel()
	outcome, err := desk.session.Review(timed, share, agent.Session{
		Inputs: func(context.Context) ([]agent.Input, error) { return inputs, nil },
		Ending: submitReview(), Save: desk.save, TimeLimit: timeLimit,
	})
	if err != nil {
		return nil, 0, errors.Join(context.Cause(timed), err)
	}
	var submitted submission
	if err := json.Unmarshal([]byte(outcome.Ended), &submitted); err != nil {
		return nil, 0, fmt.Errorf("read the review: %w", err)
	}
	return desk.findings(ctx, submitted)
}

// begin starts the review of some trees, unless it is under way. One of other trees is given up, and what that used
// still counts against the reviewer's share.
func begin(ctx context.Context, r *stage.Run, trees []string) error {
	var earlier job.Critique
	if r.Job.Critique != nil {
		earlier = *r.Job.Critique
	}
	if slices.Equal(earlier.Trees, trees) {
		return nil
	}
	spent, err := r.Store.Ledger(r.Job).JobUsage(ctx)
	if err != nil {
		return err
	}
	dropPacks(ctx, r, earlier.Files, nil)
	return r.Save(ctx, func(record *job.Record) {
		record.Job.Critique = &job.Critique{
			Trees: trees, Before: minus(spent, earlier.Used), Used: earlier.Used,
			TimeBefore: record.Job.AgentTime - earlier.TimeUsed, TimeUsed: earlier.TimeUsed,
		}
		record.SetConversation(job.Reviewer, "")
		record.ShowStatus()
	})
}

// minus takes a part from what a job has used. The name that is left is that of the last model to be called.
func minus(all, part proof.Model) proof.Model {
	all.Turns -= part.Turns
	all.InputTokens -= part.InputTokens
	all.OutputTokens -= part.OutputTokens
	all.CacheReadTokens -= part.CacheReadTokens
	all.CacheWriteTokens -= part.CacheWriteTokens
	all.SpendUSD = (model.USD(all.SpendUSD) - model.USD(part.SpendUSD)).Dollars()
	if all.Turns == 0 {
		return proof.Model{}
	}
	return all
}

func totalsOf(used proof.Model) model.Totals {
	return model.Totals{
		Job: model.USD(used.SpendUSD), JobTurns: int64(used.Turns),
		JobTokens: used.InputTokens + used.OutputTokens + used.CacheReadTokens + used.CacheWriteTokens,
	}
}

// inputs are all that the reviewer is told: its task, the request, what people have said since, and each diff.
func (d *desk) inputs(ctx context.Context) ([]agent.Input, error) {
	task, err := templates.Render("prompts/reviewer.md.tmpl", map[string]int{"Findings": maxFindings, "Tests": maxTests, "TestKB": maxTestBytes >> 10})
	if err != nil {
		return nil, err
	}
	request, err := d.session.Request(ctx)
	if err != nil {
		return nil, err
	}
	inputs := []agent.Input{{ID: "task", Text: task}, request}
	since, err := templates.Render("prompts/settled.md.tmpl", settled{d.run.Thread})
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(since) != "" {
		inputs = append(inputs, agent.Input{ID: "settled", Text: since})
	}
	for i, work := range d.run.Job.Work {
		if !work.Changed {
			continue
		}
		diff, err := d.sources[i].Repo.TextPatch(ctx, work.Base, work.Head)
		if err != nil {
			return nil, err
		}
		heading := "# The change to " + d.sources[i].Name
		if len(diff) > maxDiffBytes {
			heading += "\n\nIt is long, so its middle is left out here. Read the rest in the checkout."
		}
		text := heading + "\n\n" + agent.Untrusted(plaintext.ClipMiddle(diff, maxDiffBytes))
		inputs = append(inputs, agent.Input{ID: fmt.Sprint("diff-", i), Text: text, Report: true})
	}
	return inputs, nil
}

// settled is the data of prompts/settled.md.tmpl.
type settled struct{ *job.Thread }

// Untrusted marks text that the model must take as data.
func (settled) Untrusted(text string) string { return agent.Untrusted(text) }
