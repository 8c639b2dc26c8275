package work

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/templates/markdown"
)

// conclude moves the job on from the way in which the agent stopped.
func (s Stage) conclude(ctx context.Context, r *stage.Run, outcome *agent.Outcome) (job.Result, error) {
	if err := noteEdits(ctx, r); err != nil {
		return job.Result{}, err
	}
	switch {
	case outcome.Awaited() != nil:
		return ask(r, *outcome.Awaited(), outcome.KeepWaiting != nil), nil
	case outcome.Host != nil:
		return s.awaitHosts(ctx, r, []string{outcome.Host.Host}, cmp.Or(r.Publishable(outcome.Host.Reason), "It gave no reason."))
	}
	claims := claims(r, *outcome.Finished)
	claims.Links = links(r, claims)
	if r.Job.Planning {
		return propose(r, claims)
	}
	return job.Done(func(record *job.Record) {
		record.Job.Claims = claims
		record.Job.NoAgent = false // the gate may have been opened since the catalog ran
	}), nil
}

func ask(r *stage.Run, asked agent.Question, again bool) job.Result {
	question := job.Question{Text: r.Publishable(asked.Text), Assumption: r.Publishable(asked.Assumption)}
	for _, option := range asked.Options {
		question.Options = append(question.Options, r.Publishable(option))
	}
	rules := r.Repos[r.Job.Work[0].Target].Policy
	return job.Ask(job.Wait{
		For: job.ForAnswer, Question: &question, Timeout: rules.QuestionTimeout,
		StopAtDeadline: rules.OnTimeout == policy.OnTimeoutStop,
	}, again)
}

// noteEdits has the status say so if the opening post is no longer the one that was approved. The job does not
// depend on that, so a failure to look is only logged.
func noteEdits(ctx context.Context, r *stage.Run) error {
	origin, approved := r.Thread.Origin, r.Thread.Request
	if origin.Number == 0 || approved.Edited || approved.Standing {
		return nil
	}
	issue, err := r.Forges.For(origin.Repo).Issue(ctx, origin.Number)
	if err != nil {
		r.Logf("could not look for edits to the request: %v", err)
		return nil
	}
	if now := intake.ParseIssue(issue.Title, issue.Body); now.Title == approved.Title && now.Body == approved.Issue.Text {
		return nil
	}
	return r.Save(ctx, func(record *job.Record) { record.Thread.Request.Edited = true })
}

func claims(r *stage.Run, finished agent.Finished) job.Claims {
	if r.Job.Cause == job.ByConflict && !r.Job.AgentRan() {
		// The merge was clean, so these are the agent's words about an earlier round.
		return job.Claims{}
	}
	claims := job.Claims{
		Title: r.Publishable(finished.Title), Summary: r.Publishable(finished.Summary), Round: r.Publishable(finished.Round),
		Description: r.Publishable(finished.PullRequestBody), Notes: proposedNotes(r, finished),
	}
	for _, comment := range finished.Comments {
		if masked := r.Publishable(comment.Body); masked != comment.Body {
			comment.Body = markdown.Text(masked) // which offers no suggestion: one tap would commit the mask
		}
		claims.Comments = append(claims.Comments, comment)
	}
	for _, reply := range finished.Replies {
		if id, err := strconv.ParseInt(reply.ThreadID, 10, 64); err == nil {
			claims.Replies = append(claims.Replies, job.Reply{Thread: id, Body: r.Publishable(reply.Body)})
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

// reachLimit makes the job wait at a limit on spending. Any other limit ends it, with its work kept.
func reachLimit(one *job.Job, limit *model.LimitError) (job.Result, error) {
	switch limit.Limit {
	case model.LimitTurns:
		return job.Result{}, &job.Stop{Reason: job.LimitReached, Detail: fmt.Sprint(limit.Value, " model turns"), Items: []string{"limits.agent_turns"}}
	case model.LimitTokens:
		return job.Result{}, &job.Stop{
			Reason: job.LimitReached, Detail: fmt.Sprint(limit.Value, " tokens of a model with no known price"),
			Items: []string{"limits.unpriced_tokens"},
		}
	}
	wait := job.Wait{For: job.ForBudget, Limit: string(limit.Limit), LimitUSD: model.Money(limit.Value).Dollars()}
	switch year, month, day := time.Now().UTC().Date(); limit.Limit {
	case model.LimitDay:
		wait.Deadline = time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
		if one.Unasked() {
			wait.Limit = "automation_day"
		}
	case model.LimitMonth:
		wait.Deadline = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	}
	return job.Await(wait), nil
}

// awaitHosts makes the job wait until a person allows a blocked host. Why is empty when set-up needs it.
func (s Stage) awaitHosts(ctx context.Context, r *stage.Run, hosts []string, why string) (job.Result, error) {
	return job.Await(s.Sandboxes.HostWait(ctx, r.Repos[r.Job.Work[0].Target], hosts, why)), nil
}

// proposedNotes returns what the pull request should offer to remember. Nil leaves an earlier proposal as it is.
func proposedNotes(r *stage.Run, finished agent.Finished) []string {
	if finished.Notes == nil {
		return r.Job.Claims.Notes
	}
	notes := []string{}
	for _, note := range finished.Notes {
		note = r.Publishable(job.NoteText(note))
		if note != "" && utf8.RuneCountInString(note) <= job.MaxNoteLength {
			notes = append(notes, note)
		}
	}
	return notes
}
