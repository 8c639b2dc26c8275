// Package attest is the only stage that can sign.
//
// It makes each proof from what the server stored and observed, marks the agent's words as claims, and takes secrets
// and the server's paths out before it signs. Logs go into a proof only where its readers may see them.
package attest

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/guide"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/secret/scan"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/templates/markdown"
)

// Stage signs the proofs.
type Stage struct {
	// Key returns the key that signs now.
	Key func() (*proof.Key, error)
	// Traits returns those of the job's backend.
	Traits func() sandbox.Traits
}

// descriptionBytes leaves room below a filled-in template for the links to the issue and the proof.
const descriptionBytes = 15_000

// Run makes the proof of each head that was pushed, or that a report is about.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	works := slices.Clone(r.Job.Work)
	for i := range works {
		work := &works[i]
		if work.Checked == nil || work.Proof != "" || (work.Changed && work.Pushed == "") {
			continue
		}
		if err := s.signWork(ctx, r, work); err != nil {
			return job.Result{}, err
		}
	}
	reproduction, err := keepTest(ctx, r, works[0])
	if err != nil {
		return job.Result{}, err
	}
	return job.Done(func(record *job.Record) {
		record.Job.Work = works
		record.Thread.Reproduction = cmp.Or(reproduction, record.Thread.Reproduction)
		for _, work := range works {
			if work.Description != "" {
				target := &record.Thread.Targets[work.Target]
				target.Description = work.Description
				target.Unfilled = work.Unfilled
			}
		}
		if notes := record.Job.Claims.Notes; notes != nil {
			record.Thread.Notes = notes
		}
		claims, told := record.Job.Claims, record.Thread.Changes
		if record.Job.Outcome == job.Changed && claims.Title != "" && (len(told) == 0 || told[len(told)-1].Summary != claims.Summary) {
			record.Thread.Changes = append(told, job.Claims{Title: claims.Title, Summary: claims.Summary})
		}
		if record.Job.Kind.Reverts() {
			record.Thread.Changes = append(told, job.Claims{Title: record.Job.Undo.What, UndoneBy: record.Job.Requester})
		}
	}), nil
}

// keepTest stores the test that reproduced a bug, where it outlasts the job's work. It returns nil if there is none.
func keepTest(ctx context.Context, r *stage.Run, work job.Work) (*job.Reproduction, error) {
	if !r.Job.Kind.Spec().Reproduces {
		return nil, nil
	}
	found, err := evidence.Read(ctx, r.Blobs, work.Checked)
	if test := found.Evidence.Reproduction; err != nil || test == nil || test.Result != proof.Reproduced {
		return nil, err
	}
	kept := &job.Reproduction{Job: r.Job.ID, Patch: r.Job.Blob("reproduction.patch")}
	return kept, blob.Write(ctx, r.Blobs, kept.Patch, []byte(found.Evidence.Reproduction.Patch))
}

func (s Stage) signWork(ctx context.Context, r *stage.Run, work *job.Work) error {
	repo, err := r.RepoOf(ctx, *work)
	if err != nil {
		return err
	}
	statement, err := s.statement(ctx, r, repo, *work)
	if err != nil {
		return err
	}
	files, err := blob.OpenFolder(ctx, r.Blobs, work.Checked.Evidence)
	if err != nil {
		return err
	}
	scanner := scan.New(r.Published)
	for name, open := range files {
		if strings.HasPrefix(name, "logs/") && !repo.PublishesLogs() {
			delete(files, name) // its hash stays in the manifest, and the log on the server
		} else {
			files[name] = masked(scanner, open)
		}
	}
	addScreenshots(ctx, r, &statement, files)
	if err := evidence.NoteSigned(ctx, r.Blobs, work.Checked, statement.NotProved); err != nil {
		return err
	}
	key, err := s.Key()
	if err != nil {
		return err
	}
	template, err := guide.Template(repo, work.PolicyCommit)
	if err != nil {
		return err
	}
	if template.Text != "" && (len(r.Thread.Changes) == 0 || (work.Changed && r.Job.Claims.Description != "")) {
		work.Description = intake.KeepTemplate(template.Text, markdown.Clip(descriptionBytes, r.Job.Claims.Description))
		work.Unfilled = work.Description == intake.KeepTemplate(template.Text, "")
	}
	work.Proof = r.Job.Blob("proof")
	if len(r.Job.Work) > 1 {
		work.Proof = r.Job.Blob("proof-%d", work.Target+1)
	}
	work.Proof = r.OwnKey(work.Proof)
	if err := blob.DeleteFolder(ctx, r.Blobs, work.Proof); err != nil {
		return err
	}
	return proof.Build(statement, files, key, func(name string, content io.Reader) error {
		return r.Blobs.Put(ctx, work.Proof+"/"+name, content)
	})
}

// masked gives a file without its secrets.
func masked(scanner *scan.Scanner, open proof.Source) proof.Source {
	return func() (io.ReadCloser, error) {
		content, err := open()
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{scanner.Masked(content), content}, nil
	}
}

func screenshotPath(key string) string { return proof.ArtifactsDir + "/" + path.Base(key) }

// addScreenshots puts the agent's screenshots among a proof's files, which have been masked: that would break a PNG.
func addScreenshots(ctx context.Context, r *stage.Run, m *proof.Statement, files proof.Sources) {
	for _, key := range r.Job.Observed.Screenshots {
		files[screenshotPath(key)] = blob.OpenLater(ctx, r.Blobs, key)
		m.Artifacts = append(m.Artifacts, proof.Artifact{Command: "the agent's browser", Path: screenshotPath(key)})
	}
	if len(r.Job.Observed.Screenshots) > 0 {
		m.NotProved = append(m.NotProved, "The screenshots were taken in the agent's sandbox while it worked, and need not show this commit.")
	}
}
