package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/secrets"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// collect turns the agent's work into the commits to publish, and refuses what may not leave the server.
func (r *run) collect(ctx context.Context) error {
	works := slices.Clone(r.Job.Work)
	for i := range works {
		if works[i].Pushed == "" {
			if err := r.collectWork(ctx, &works[i]); err != nil {
				return err
			}
			works[i].Changed = works[i].Changed || r.Unopened(works[i])
		}
	}
	return r.advance(ctx, job.Check, func(record *job.Record) {
		if !slices.EqualFunc(record.Job.Work, works, func(a, b job.Work) bool { return a.Head == b.Head }) {
			record.Job.Unapprove()
		}
		record.Job.Work, record.Job.Outcome = works, job.Reported
		if slices.ContainsFunc(works, func(w job.Work) bool { return w.Changed }) {
			record.Job.Outcome = job.Changed
		}
	})
}

func (r *run) collectWork(ctx context.Context, work *job.Work) error {
	s, err := r.site(ctx, *work)
	if err != nil {
		return err
	}
	checkpoint, err := s.checkpoint(*work)
	if err != nil {
		return err
	}
	publication := worktree.Publication{
		By: r.signature(ctx), Message: r.commitMessage(*work), Trailer: r.commitTrailer(), Squash: work.Squash,
		Filter: func(message string) string { return markdown.Plain(r.publishable(message)) },
	}
	err = r.finalize(ctx, s, work, checkpoint, publication)
	var refused *job.Stop
	if (errors.As(err, &refused) || err == nil && len(work.WithRows) > 0) && checkpoint.Head != checkpoint.Start {
		// What the agent committed and then took back is left behind with its history.
		publication.Squash = true
		err = r.finalize(ctx, s, work, checkpoint, publication)
	}
	if err != nil || !work.Changed {
		return err
	}
	var pack bytes.Buffer
	if err := s.git.Pack(ctx, &pack, work.Head, work.Start); err != nil {
		return err
	}
	work.Pack = r.Job.Blob("packs/head-%s.pack", work.Head)
	s.imported[work.Pack] = true
	return blob.Write(ctx, r.Blobs, work.Pack, pack.Bytes())
}

// commitTrailer makes a commit this job's alone. A proof is filed under its commit, and two jobs can make the same
// change in the same second.
func (r *run) commitTrailer() string { return "Errand-Job: " + r.Job.ID }

func (r *run) commitMessage(work job.Work) string {
	if undo := r.Job.Undo; undo != nil {
		return markdown.Plain("Undo " + undo.What + "\n\nAsked for by " + r.Job.Requester + ".")
	}
	claims := r.Job.Claims
	if claims.Title == "" {
		return "Merge " + r.Thread.Targets[work.Target].Base
	}
	return markdown.Plain(markdown.Clip(8000, claims.Title+"\n\n"+claims.Summary))
}

func (r *run) finalize(ctx context.Context, s *site, work *job.Work, c worktree.Checkpoint, p worktree.Publication) (err error) {
	if work.Head, work.Changed, err = s.git.Finalize(ctx, c, p); err != nil {
		return err
	}
	work.Pack, work.Signed, work.Checked, work.WithRows = "", "", nil, nil
	if work.Base, err = s.git.MergeBase(ctx, work.BaseTip, work.Head); err != nil {
		return err
	}
	if err := s.vetMerge(ctx, *work); err != nil || !work.Changed {
		return err
	}
	// What a person pushed to the branch is theirs to answer for. After a merge of the base that cannot be told apart.
	from := cmp.Or(work.RemoteHead, work.Base)
	if work.Merged == work.BaseTip {
		from = work.Base
	}
	limits := worktree.Limits{Files: r.Limits.ChangeFiles, Bytes: r.Limits.ChangeBytes}
	if err := s.git.Validate(ctx, from, work.Head, limits); err != nil {
		return err
	}
	commits, err := s.git.Commits(ctx, work.Head, work.Start, work.BaseTip, cmp.Or(work.RemoteHead, work.Start))
	if err != nil {
		return err
	}
	if err := s.vetPaths(ctx, *work, commits); err != nil {
		return err
	}
	if work.WithRows, err = r.filesWithRows(ctx, s, commits); err != nil {
		return err
	}
	return r.vetSecrets(ctx, s, commits)
}

// vetMerge refuses a merge that was abandoned, or that still has conflicts.
func (s *site) vetMerge(ctx context.Context, work job.Work) error {
	if work.Merged == "" {
		return nil
	}
	merged, err := s.git.IsAncestor(ctx, work.Merged, work.Head)
	if err != nil {
		return err
	}
	unresolved, err := s.git.Unresolved(ctx, work.Head, work.Conflicts)
	if !merged {
		unresolved = work.Conflicts
	}
	if err == nil && (!merged || len(unresolved) > 0) {
		return &job.Stop{Reason: job.Conflicted, Items: unresolved}
	}
	return err
}

// vetPaths refuses a change to a protected path, made in any of the commits or hidden in a merge.
func (s *site) vetPaths(ctx context.Context, work job.Work, commits []worktree.Commit) error {
	paths, err := s.changedPaths(ctx, work.Base, work.Head)
	if err != nil {
		return err
	}
	if work.RemoteHead != "" {
		sinceRemote, err := s.changedPaths(ctx, work.RemoteHead, work.Head)
		if err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(sinceRemote, path) })
	}
	for _, commit := range commits {
		touched, err := s.git.Touched(ctx, commit)
		if err != nil {
			return err
		}
		paths = append(paths, touched...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !s.policy.IsProtected(path) })
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &job.Stop{Reason: job.ProtectedPath, Items: slices.Compact(paths)}
}

func (s *site) changedPaths(ctx context.Context, from, to string) ([]string, error) {
	changes, err := s.git.Changes(ctx, from, to)
	var paths []string
	for _, change := range changes {
		if paths = append(paths, change.Path); change.OldPath != "" {
			paths = append(paths, change.OldPath)
		}
	}
	return paths, err
}

func (r *run) vetSecrets(ctx context.Context, s *site, commits []worktree.Commit) error {
	scanner := secrets.New(r.Redactor)
	var found []string
	for _, commit := range commits {
		err := s.git.Added(ctx, commit, func(added worktree.Addition) error {
			for _, finding := range scanner.ScanChange(added.Path, added.Before, added.Content) {
				found = append(found, fmt.Sprintf("%s:%d (%s)", finding.File, finding.Line, finding.Rule))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(found) > 0 {
		return &job.Stop{Reason: job.SecretFound, Items: found}
	}
	return nil
}
