package jobs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/proof"
)

// Message is one turn of a conversation with the agent.
type Message = agent.Message

// Conversation returns the conversation of a job's thread as it was last saved, redacted. It is empty before the
// agent has begun, and once the server no longer keeps it.
func (c *Client) Conversation(ctx context.Context, id string) ([]Message, error) {
	// Each save replaces the one before, which can thus go between the two reads.
	for missing := ""; ; {
		record, err := c.Job(ctx, id)
		if err != nil || record.Thread.Conversation == "" || record.Thread.Conversation == missing {
			return nil, err
		}
		saved, err := blob.Read(ctx, c.service.blobs, record.Thread.Conversation)
		if err == nil {
			var rows database.Seen
			if err := stage.SeenRows(ctx, c.service.blobs, record.Thread, &rows); err != nil {
				return nil, err
			}
			return engine.Transcript(saved, func(text string) string { return c.service.env.Redactor.String(rows.Mask(text)) })
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		missing = record.Thread.Conversation
	}
}

// Checks is what the checks found in one repository.
type Checks struct {
	Repository string          `json:"-"`
	Evidence   proof.Evidence  `json:"evidence"`
	Measures   []proof.Measure `json:"measures"`
}

// Checks returns the results of a job's latest checks, whether or not they led to a proof. Where the server no
// longer keeps them, only the verdict is left.
func (c *Client) Checks(ctx context.Context, id string) ([]Checks, error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	var all []Checks
	for _, work := range record.Job.Work {
		checked := record.Verdict(work)
		if checked == nil {
			continue
		}
		checks := Checks{Repository: record.Thread.Targets[work.Target].Repo.String()}
		if checked.Evidence != "" {
			found, err := evidence.Read(ctx, c.service.blobs, checked)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			checks.Evidence = found.Evidence
			checks.Evidence.NotProved = found.NotProved()
			checks.Measures = found.Measures
		}
		checks.Evidence.Verdict = checked.Verdict
		checks.Evidence.Reason = checked.Reason
		all = append(all, checks)
	}
	return all, nil
}

// Spend is what the gateway metered for a job, and for all the jobs of its thread.
type Spend struct{ Job, Thread proof.Model }

// Spend returns what a job has cost so far.
func (c *Client) Spend(ctx context.Context, id string) (spend Spend, err error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return spend, err
	}
	ledger := c.service.store.Ledger(record.Job)
	if spend.Job, err = ledger.JobUsage(ctx); err == nil {
		spend.Thread, err = ledger.Usage(ctx)
	}
	return spend, err
}
