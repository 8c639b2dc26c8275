package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// publish posts a finished job's results, and ends the job.
func (d *delivery) publish(ctx context.Context) error {
	if !d.Live() {
		return nil
	}
	if d.Job.FoundNothing() {
		return d.finish(ctx, d.Job.ID, (*job.Record).Succeed)
	}
	if d.Job.Outcome != job.Changed {
		if err := d.findPlace(ctx); err != nil {
			return err
		}
	}
	post := d.postReport
	switch d.Job.Outcome {
	case job.Changed:
		post = d.postPulls
	case job.Reviewed:
		post = d.postReview
	case job.Answered:
		post = d.postAnswer
	case job.Suggested:
		post = d.postSuggestions
	case job.Divided:
		post = d.postSubIssues
	case job.Tried:
		post = d.postReproduction
	}
	if err := post(ctx); err != nil {
		return err
	}
	if err := d.replyToThreads(ctx); err != nil {
		return err
	}
	return d.finish(ctx, d.Job.ID, (*job.Record).Succeed)
}

// key is the same for a job and for a retry that only delivers it again.
// It is published, so it holds the first job's id and not the workspace's.
func (d *delivery) key(what string) string {
	return strings.TrimPrefix(d.Job.Workspace, "job-") + "-" + what
}

func (d *delivery) proof(ctx context.Context, work job.Work) (message.Proof, *github.Repo, error) {
	files, err := blob.OpenFolder(ctx, d.Blobs, work.Proof)
	if err != nil {
		return message.Proof{}, nil, err
	}
	keys, err := d.Keys()
	if err != nil {
		return message.Proof{}, nil, err
	}
	statement, err := proof.Sources(files).Verify(keys...)
	if err != nil {
		return message.Proof{}, nil, &unreadableProof{fmt.Errorf("read back the proof of job %s: %w", d.Job.ID, err), work.Target}
	}
	repo := d.GitHub.For(d.Thread.Targets[work.Target].Repo)
	return message.About(statement, d.Record, work, repo.WebURL()), repo, nil
}

func (d *delivery) postPulls(ctx context.Context) error {
	pushed := slices.DeleteFunc(slices.Clone(d.Job.Work), func(work job.Work) bool { return work.Pushed == "" })
	// All but the last are written a second time, when they can link to those opened after them.
	for _, work := range append(pushed, pushed[:len(pushed)-1]...) {
		if err := d.postPull(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) postPull(ctx context.Context, work job.Work) error {
	about, repo, err := d.proof(ctx, work)
	if err != nil {
		return err
	}
	// The check run comes first, so that the pull request is never seen without it. If GitHub refuses it for good,
	// the pull request still carries the proof, and the job then fails with the reason.
	checkErr := d.postCheckRun(ctx, repo, about)
	if givenUp, _ := retry.Mail(checkErr, d.attempts); checkErr != nil && !givenUp {
		return checkErr
	}
	target := d.Thread.Targets[work.Target]
	spec := github.PullSpec{Key: d.Thread.ID, Head: target.Branch, Base: target.Base, Draft: !about.Ready}
	// A check that finds what the last one found does not undo a person's choice between draft and ready.
	spec.KeepDraft = target.PullRequest != nil && work.Pushed == "" && target.PullRequest.Draft == spec.Draft
	draftByPerson, err := keepPersonsDraft(ctx, repo, target.PullRequest, &spec)
	if err != nil {
		return err
	}
	written, err := d.describe(ctx, &spec, about, target.PullRequest)
	if err != nil {
		return err
	}
	var pull github.Pull
	if target.PullRequest != nil {
		pull, err = repo.UpdatePull(ctx, target.PullRequest.Number, spec)
	} else {
		pull, err = repo.EnsurePull(ctx, spec)
	}
	if err != nil {
		return err
	}
	err = d.update(ctx, func(record *job.Record) {
		if target.PullRequest == nil {
			record.Audit("", "opened", pull.URL)
		}
		record.Thread.Targets[work.Target].PullRequest = &job.PullRequest{
			Number: pull.Number, URL: pull.URL, Closed: !pull.Open, Draft: spec.Draft, Written: *written,
			DraftByPerson: draftByPerson,
		}
	})
	if err := cmp.Or(err, checkErr); err != nil || !pull.Open || work.Pushed == "" {
		return err
	}
	// A job that made the branch has opened the pull request, though perhaps in an earlier attempt.
	if target.PullRequest == nil || work.RemoteHead == "" {
		if err := d.route(ctx, repo, work, pull.Number); err != nil {
			return err
		}
	}
	if d.Job.Cause != job.ByPerson || d.Job.Requester == job.Operator {
		return nil
	}
	return d.bestEffort(repo.RequestReviewer(ctx, pull.Number, d.Job.Requester))
}

var levels = map[string]github.Level{"error": github.LevelFailure, "warning": github.LevelWarning}

func (d *delivery) postCheckRun(ctx context.Context, repo *github.Repo, about message.Proof) (err error) {
	spec := checkRun(about.Head.Commit)
	if about.Verdict == proof.Failed {
		spec.Conclusion = github.Failure
	} else if about.Ready {
		spec.Conclusion = github.Success
	}
	spec.DetailsURL = about.ProofURL()
	spec.Title, spec.Summary, err = about.CheckRun()
	if err != nil {
		return err
	}
	spec.Annotations = untestedLines(about.Evidence)
	for _, finding := range about.Findings {
		if finding.File != "" {
			line := max(finding.StartLine, 1)
			spec.Annotations = append(spec.Annotations, github.Annotation{
				Path: finding.File, StartLine: line, EndLine: max(finding.EndLine, line), Title: finding.Rule,
				Level: cmp.Or(levels[finding.Level], github.LevelNotice), Message: cmp.Or(finding.Message, finding.Rule),
			})
		}
	}
	_, err = repo.EnsureCheckRun(ctx, spec)
	return err
}

// checkRun is the one check that Errand keeps on a commit, before any proof has given it a better conclusion.
func checkRun(commit string) github.CheckRunSpec {
	return github.CheckRunSpec{Name: job.ProofCheck, HeadSHA: commit, ExternalID: "proof-" + commit, Conclusion: github.ActionRequired}
}

func (d *delivery) markStale(ctx context.Context) (err error) {
	spec := checkRun(d.effect.Commit)
	spec.Title, spec.Summary, err = message.Stale(d.effect.Commit)
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureCheckRun(ctx, spec)
	return errors.Join(err, d.describeStale(ctx))
}

func (d *delivery) postReport(ctx context.Context) error {
	about, repo, err := d.proof(ctx, d.Job.Work[0])
	if err != nil {
		return err
	}
	if d.Job.Kind.Spec().ChecksOnly {
		if d.Thread.TargetAt(d.Job.Place) >= 0 {
			// Errand's own description must not go on showing the verdict of an earlier head.
			err = d.postPull(ctx, d.Job.Work[0])
		} else {
			err = d.postCheckRun(ctx, repo, about)
		}
		if err != nil || d.Job.OnlyInCheckRun() {
			return err
		}
	}
	body, err := about.Report()
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureComment(ctx, d.effect.Place.Number, d.key("report"), body)
	return err
}

func (d *delivery) postReview(ctx context.Context) (err error) {
	spec := github.ReviewSpec{Key: d.key("review"), CommitSHA: d.Job.Work[0].Head}
	spec.Body, err = message.Review(d.Record)
	if err != nil {
		return err
	}
	for _, comment := range d.Job.Claims.Comments {
		comment.Body, err = message.ReviewComment(comment)
		if err != nil {
			return err
		}
		spec.Comments = append(spec.Comments, comment)
	}
	_, err = d.repo.EnsureReview(ctx, d.effect.Place.Number, spec)
	return err
}

// replyToThreads answers each review thread that the agent was given.
func (d *delivery) replyToThreads(ctx context.Context) error {
	for _, in := range d.Job.Inputs {
		if !in.Taken || in.Place == nil {
			continue
		}
		var commit string
		for _, work := range d.Job.Work {
			if work.Target == d.Thread.TargetAt(*in.Place) {
				commit = work.Pushed
			}
		}
		for _, thread := range in.Threads {
			body, err := message.ThreadReply(d.Job.Claims, thread.ID, commit)
			if err != nil {
				return err
			}
			_, err = d.GitHub.For(in.Place.Repo).EnsureReply(ctx, in.Place.Number, thread.ID, d.key("reply"), body)
			if err := d.bestEffort(err); err != nil {
				return err
			}
		}
	}
	return nil
}
