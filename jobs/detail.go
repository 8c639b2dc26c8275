package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// Detail is one job as it is shown to people and scripts. Its JSON is a promise.
type Detail struct {
	Summary
	Repositories []string `json:"repositories"`
	// Question is set while the job waits for an answer, and Hosts while it waits for one of them.
	Question *Question `json:"question,omitempty"`
	Hosts    []string  `json:"hosts,omitempty"`
	// Explanation says what the job waits for, or why it stopped.
	Explanation string `json:"explanation,omitempty"`
	// Claim is the agent's own account of its work, which nothing has checked.
	Claim string `json:"claim,omitempty"`
	// Outcome is what a job that has succeeded produced. Where that is an answer, Claim is the answer.
	Outcome job.Outcome `json:"outcome,omitempty"`
	// Plan is the last that the agent proposed, in Markdown, and SubIssues are the numbers of those it was split into.
	Plan      string `json:"plan,omitempty"`
	SubIssues []int  `json:"sub_issues,omitempty"`
	// Checklist is the agent's own account of its progress.
	Checklist job.Checklist `json:"checklist,omitempty"`
}

// Question is what a job asks.
type Question struct {
	Text       string    `json:"text"`
	Options    []string  `json:"options,omitempty"`
	Assumption string    `json:"assumption,omitempty"`
	Deadline   time.Time `json:"deadline,omitzero"`
}

// summarise returns the summary of a job that this client has read. Only the operator is told of the server's folders.
func (c *Client) summarise(record *job.Record) Summary {
	summary := c.service.Summarise(record)
	if !c.caller.IsOperator() {
		for i := range summary.Results {
			summary.Results[i].Proof = ""
		}
	}
	return summary
}

// Describe returns a job in detail.
func (c *Client) Describe(ctx context.Context, id string) (Detail, error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	one := record.Job
	detail := Detail{Summary: c.summarise(record), Claim: strings.TrimSpace(one.Claims.Title + "\n\n" + one.Claims.Summary)}
	for _, repo := range record.Thread.Repos() {
		detail.Repositories = append(detail.Repositories, repo.String())
	}
	detail.Checklist = one.Checklist
	if one.State == job.Succeeded {
		detail.Outcome = one.Outcome
	}
	if plan := one.Proposal; plan != nil {
		detail.Plan = plan.Text
		for _, part := range plan.Parts {
			if part.Issue != 0 {
				detail.SubIssues = append(detail.SubIssues, part.Issue)
			}
		}
	}
	if wait := one.Wait; wait != nil {
		detail.Hosts = wait.Hosts
		if q := wait.Question; q != nil {
			detail.Question = &Question{Text: q.Text, Options: q.Options, Assumption: q.Assumption, Deadline: wait.Deadline}
		}
	}
	explanation, err := c.service.Explain(ctx, record)
	detail.Explanation = markdown.Display(explanation)
	return detail, err
}

// Steer is [Client.Do], and returns the job that has the result.
func (c *Client) Steer(ctx context.Context, id string, what command.Command) (Detail, error) {
	result, err := c.Do(ctx, id, what)
	if err != nil {
		return Detail{}, err
	}
	return c.Describe(ctx, result)
}

// Await returns a job once it waits or has ended, or as it stands after limit.
func (c *Client) Await(ctx context.Context, id string, limit time.Duration) (Detail, error) {
	deadline := time.Now().Add(limit)
	for {
		detail, err := c.Describe(ctx, id)
		if err != nil || (detail.State != job.Queued && detail.State != job.Running) || !time.Now().Before(deadline) {
			return detail, err
		}
		if !sleep(ctx, logPoll) {
			return detail, ctx.Err()
		}
	}
}
