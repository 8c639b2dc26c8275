package outbox

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/description"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

// describe gives a pull request its title and its body. Known is nil for one that is yet to be opened. Once GitHub has
// the body, the result says what Errand wrote in it.
func (d *delivery) describe(ctx context.Context, spec *github.PullSpec, about message.Proof, known *job.PullRequest) (*job.Written, error) {
	title, block, err := about.PullRequest()
	if err != nil {
		return nil, err
	}
	sections, err := about.Sections()
	if err != nil {
		return nil, err
	}
	caution, err := message.NoDraft()
	if err != nil {
		return nil, err
	}
	last, err := d.lastWritten(ctx, about, known)
	if err != nil {
		return nil, err
	}
	written := new(last)
	spec.Title = title
	spec.Body = func(present string, noDraft bool) (body string) {
		draft := description.Draft{Block: block, Sections: sections}
		// Where the draft state is left alone, GitHub is not asked for one, and only the last caution tells that it has none.
		if noDraft || (spec.KeepDraft && spec.Draft && strings.Contains(strings.ReplaceAll(present, "\r", ""), caution)) {
			draft.Block = strings.Replace(block, "\n", "\n\n"+caution+"\n", 1)
		}
		body, *written = description.Rewrite(present, last, draft)
		return body
	}
	return written, nil
}

func (d *delivery) lastWritten(ctx context.Context, about message.Proof, known *job.PullRequest) (job.Written, error) {
	if known == nil {
		return job.Written{}, nil
	}
	last := known.Written
	if last.Parts != nil {
		return last, nil
	}
	history, err := d.Store.History(ctx, d.Thread.ID)
	if err != nil {
		return last, err
	}
	last.Parts, err = about.OfferedBefore(history)
	return last, err
}

// describeStale takes the verdict of an earlier head out of the description, unless the branch has moved on again.
func (d *delivery) describeStale(ctx context.Context) error {
	i := d.Thread.TargetAt(d.effect.Place)
	if i < 0 || d.Thread.Targets[i].Head == d.effect.Commit {
		return nil
	}
	block, err := message.StaleBlock(d.effect.Commit, d.Thread, d.Thread.Targets[i])
	if err != nil {
		return err
	}
	pull, err := d.repo.Pull(ctx, d.effect.Place.Number)
	if err != nil || pull.Head.SHA != d.effect.Commit {
		return err
	}
	last := d.Thread.Targets[i].PullRequest.Written
	written := last
	_, err = d.repo.UpdatePull(ctx, pull.Number, github.PullSpec{KeepDraft: true, Body: func(present string, _ bool) (body string) {
		body, written = description.ReplaceBlock(present, last, block)
		return body
	}})
	if err != nil {
		return err
	}
	return d.update(ctx, func(record *job.Record) {
		if now := record.Thread.TargetAt(d.effect.Place); now >= 0 {
			record.Thread.Targets[now].PullRequest.Written = written
		}
	})
}
