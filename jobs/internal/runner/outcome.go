package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
)

// conclude moves the job on from the way in which the agent stopped.
func (r *run) conclude(ctx context.Context, outcome agent.Outcome) error {
	if err := r.noteEdits(ctx); err != nil {
		return err
	}
	switch outcome := outcome.(type) {
	case agent.Question:
		return r.ask(ctx, outcome, false)
	case agent.KeepWaiting:
		return r.ask(ctx, outcome.Question, true)
	case agent.HostRequest:
		return r.awaitHosts(ctx, []string{outcome.Host}, cmp.Or(r.publishable(outcome.Reason), "It gave no reason."))
	case agent.Finished:
		claims := r.claims(outcome)
		if r.Job.Kind == job.Review {
			return r.advance(ctx, job.Push, func(record *job.Record) { record.Job.Claims, record.Job.Outcome = claims, job.Reviewed })
		}
		return r.advance(ctx, job.Collect, func(record *job.Record) { record.Job.Claims = claims })
	}
	return fmt.Errorf("the agent stopped with %+v", outcome)
}

func (r *run) ask(ctx context.Context, asked agent.Question, again bool) error {
	question := job.Question{Text: r.publishable(asked.Text), Assumption: r.publishable(asked.Assumption)}
	for _, option := range asked.Options {
		question.Options = append(question.Options, r.publishable(option))
	}
	rules := r.sites[r.Job.Work[0].Target].policy
	return r.update(ctx, func(record *job.Record) error {
		if !again && record.AnswerAgain(question) {
			return record.Advance(job.Agent)
		}
		// A reply that answered nothing is waited out, but the deadline passes only once.
		if last := record.Job.Asked; last != nil && !record.Thread.Assumed() && (again || last.Question.Text == question.Text) {
			return record.KeepWaiting()
		}
		return record.Park(job.Wait{
			For: job.ForAnswer, Question: &question, Timeout: rules.QuestionTimeout,
			StopAtDeadline: rules.OnTimeout == policy.OnTimeoutStop,
		})
	})
}

// noteEdits has the status say so if the opening post is no longer the one that was approved. The job does not
// depend on that, so a failure to look is only logged.
func (r *run) noteEdits(ctx context.Context) error {
	origin, approved := r.Thread.Origin, r.Thread.Request
	if origin.Repo.Local() || approved.Edited {
		return nil
	}
	issue, err := r.GitHub.For(origin.Repo).Issue(ctx, origin.Number)
	if err != nil {
		r.logf("could not look for edits to the request: %v", err)
		return nil
	}
	if now := intake.ParseIssue(issue.Title, issue.Body); now.Title == approved.Title && now.Body == approved.Issue.Text {
		return nil
	}
	return r.update(ctx, func(record *job.Record) error { record.Thread.Request.Edited = true; return nil })
}

// reachLimit makes the job wait at a limit on spending. Any other limit ends it, with its work kept.
func (r *run) reachLimit(ctx context.Context, limit *model.LimitError) error {
	switch limit.Limit {
	case model.LimitTurns:
		return &job.Stop{Reason: job.LimitReached, Detail: fmt.Sprint(limit.Value, " model turns"), Items: []string{"limits.agent_turns"}}
	case model.LimitTokens:
		return &job.Stop{
			Reason: job.LimitReached, Detail: fmt.Sprint(limit.Value, " tokens of a model with no known price"),
			Items: []string{"limits.unpriced_tokens"},
		}
	}
	wait := job.Wait{For: job.ForBudget, Limit: string(limit.Limit), LimitUSD: model.Money(limit.Value).Dollars()}
	switch year, month, day := time.Now().UTC().Date(); limit.Limit {
	case model.LimitDay:
		wait.Deadline = time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
	case model.LimitMonth:
		wait.Deadline = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	}
	return r.update(ctx, func(record *job.Record) error { return record.Park(wait) })
}

func (r *run) claims(finished agent.Finished) job.Claims {
	if r.Job.Cause == job.ByConflict && !r.Job.Spoke() {
		// The merge was clean, so these are the agent's words about an earlier round.
		return job.Claims{}
	}
	claims := job.Claims{
		Title: r.publishable(finished.Title), Summary: r.publishable(finished.Summary),
		Description: r.publishable(finished.PullRequestBody), Notes: r.proposedNotes(finished),
	}
	for _, comment := range finished.Comments {
		claims.Comments = append(claims.Comments, job.ReviewComment{Path: comment.Path, Line: comment.Line, Body: r.publishable(comment.Body)})
	}
	for _, reply := range finished.Replies {
		if id, err := strconv.ParseInt(reply.ThreadID, 10, 64); err == nil {
			claims.Replies = append(claims.Replies, job.Reply{Thread: id, Body: r.publishable(reply.Body)})
		}
	}
	// Finishing again after a repair need not repeat the replies.
	for _, earlier := range r.Job.Claims.Replies {
		if !slices.ContainsFunc(claims.Replies, func(reply job.Reply) bool { return reply.Thread == earlier.Thread }) {
			claims.Replies = append(claims.Replies, earlier)
		}
	}
	return claims
}
