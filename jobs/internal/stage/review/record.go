package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

// quoteBytes keeps both of a concern's quotations within what a pull request shows of it. The review has them whole.
const quoteBytes = 110

// addToEvidence puts the review into what the checks found of each head. The findings about a repository that gets no
// proof go with the first that does.
func addToEvidence(ctx context.Context, r *stage.Run) error {
	first := slices.IndexFunc(r.Job.Work, func(work job.Work) bool { return work.Checked != nil })
	for i, work := range r.Job.Work {
		if work.Checked == nil || work.Proof != "" {
			continue
		}
		var findings []proof.ReviewFinding
		for _, finding := range r.Job.Critique.Findings {
			if finding.Work == i || i == first && r.Job.Work[finding.Work].Checked == nil {
				findings = append(findings, finding.ReviewFinding)
			}
		}
		if err := addTo(ctx, r, i, findings); err != nil {
			return fmt.Errorf("add the review to the evidence: %w", err)
		}
	}
	return nil
}

func addTo(ctx context.Context, r *stage.Run, i int, findings []proof.ReviewFinding) error {
	work, critique := r.Job.Work[i], r.Job.Critique
	found, err := evidence.Read(ctx, r.Blobs, work.Checked)
	if err != nil || found.Evidence.Review != nil { // it may have been added before a restart
		return err
	}
	e := &found.Evidence
	e.Review = &proof.Review{Model: critique.Used, Unfinished: critique.Unfinished, Findings: findings}
	if critique.Unfinished != "" {
		e.NotProved = append(e.NotProved, "The change had no independent review: "+critique.Unfinished+".")
	} else if i < len(critique.Trees) {
		e.Review.Tree = critique.Trees[i]
		head, err := sourceOf(ctx, r, work)
		if err != nil {
			return err
		}
		if head.At.Tree != e.Review.Tree {
			e.NotProved = append(e.NotProved, "The change was edited after its independent review, and those edits were not reviewed.")
		}
	}
	if critique.Omitted > 0 {
		e.NotProved = append(e.NotProved, fmt.Sprintf("Only %d of the reviewer's %d findings were taken up.", maxFindings, maxFindings+critique.Omitted))
	}
	for _, finding := range findings {
		if finding.Observed == nil {
			continue
		}
		if finding.Observed.Stands() {
			e.Concerns = append(e.Concerns, concern(finding))
		}
		for _, run := range finding.Observed.Runs {
			err := blob.PutFrom(ctx, r.Blobs, work.Checked.Evidence+"/"+run.Log, blob.OpenLater(ctx, r.Blobs, logsOf(r)+"/"+run.Log))
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // the proof has the hash of one that is lost
				return err
			}
		}
	}
	return evidence.Rewrite(ctx, r.Blobs, work.Checked, found)
}

// concern is that of a finding whose test stands.
func concern(finding proof.ReviewFinding) proof.Concern {
	claims, test := finding.Claims, *finding.Observed
	quote := func(text string) string {
		return "“" + plaintext.ClipEnd(plaintext.OneLine(text), quoteBytes) + "”"
	}
	test.Detail = ""
	text := fmt.Sprintf("The independent reviewer's test %s %s. It claims: %s", test.Path, test.Account(), quote(claims.Summary))
	if claims.AuthorReply == "" {
		text += " The author gave no reply."
	} else {
		text += " The author replies: " + quote(claims.AuthorReply)
	}
	return proof.Concern{Kind: proof.FailingReviewerTest, Path: claims.Path, Line: claims.Line, Text: text}
}
