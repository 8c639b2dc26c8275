package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/secrets"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// collect turns the agent's work into the commits to publish. What may not leave the server, and what would be left
// out, goes back to the agent, all in one round.
func (r *run) collect(ctx context.Context) error {
	works := slices.Clone(r.Job.Work)
	var faults, untold []job.Stop
	told := make([]job.Strays, len(works))
	for i := range works {
		work := &works[i]
		told[i] = work.Strays
		if work.Pushed != "" {
			continue
		}
		found, err := r.collectWork(ctx, work)
		if err != nil {
			return err
		}
		strays, after := work.Strays.Tell()
		told[i] = after
		faults = append(faults, r.placed(*work, found)...)
		untold = append(untold, r.placed(*work, strays)...)
	}
	if len(faults) > 0 || (len(untold) > 0 && r.mayRepair()) {
		return r.refuse(ctx, works, told, append(faults, untold...))
	}
	for i := range works {
		if err := r.storeHead(ctx, &works[i]); err != nil {
			return err
		}
		if works[i].Pushed == "" {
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

// placed says which repository faults lie in, where the job has several.
func (r *run) placed(work job.Work, faults []job.Stop) []job.Stop {
	if len(r.Job.Work) > 1 {
		for i, fault := range faults {
			faults[i].Detail = strings.TrimSuffix("in "+r.Thread.Targets[work.Target].Repo.String()+", "+fault.Detail, ", ")
		}
	}
	return faults
}

// refuse sends faults back. First it saves what the agent's next shift must know of the works, be that in a retry.
func (r *run) refuse(ctx context.Context, works []job.Work, told []job.Strays, faults []job.Stop) error {
	err := r.update(ctx, func(record *job.Record) error {
		for i, work := range works {
			record.Job.Work[i].Squash = work.Squash
			record.Job.Work[i].Merge = work.Merge
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.sendBack(ctx, func(record *job.Record) {
		for i, strays := range told {
			record.Job.Work[i].Strays = strays
		}
	}, faults...)
}

// collectWork gives some work its head, and returns the faults that keep that from being published.
func (r *run) collectWork(ctx context.Context, work *job.Work) ([]job.Stop, error) {
	s, err := r.site(ctx, *work)
	if err != nil {
		return nil, err
	}
	checkpoint, err := s.checkpoint(*work)
	if err == nil && r.Job.Undo == nil { // what an undo brings back was there before
		checkpoint, err = s.sweep(ctx, work, checkpoint)
	}
	if err != nil {
		return nil, err
	}
	faults, err := r.finalize(ctx, s, work, checkpoint)
	if err != nil || (len(faults) == 0 && len(work.WithRows) == 0) || checkpoint.Head == checkpoint.Start || work.Squash {
		return faults, err
	}
	// What the agent committed and then took back, or has yet to take back, is left behind with its history.
	work.Squash = true
	return r.finalize(ctx, s, work, checkpoint)
}

// storeHead saves the commits of some work that is yet to be pushed.
func (r *run) storeHead(ctx context.Context, work *job.Work) error {
	if !work.Changed || work.Pushed != "" {
		return nil
	}
	s := r.sites[work.Target]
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

func (r *run) finalize(ctx context.Context, s *site, work *job.Work, c worktree.Checkpoint) (faults []job.Stop, err error) {
	work.Head, work.Changed, err = s.git.Finalize(ctx, c, worktree.Publication{
		By: r.headSignature(ctx, s, *work, c.Tree), Message: r.commitMessage(*work), Trailer: r.commitTrailer(), Squash: work.Squash,
		Filter: func(message string) string { return markdown.Plain(r.publishable(message)) },
	})
	if err != nil {
		return nil, err
	}
	work.Pack, work.Signed, work.Checked, work.WithRows = "", "", nil, nil
	work.Base, err = s.git.MergeBase(ctx, work.BaseTip, work.Head)
	if err != nil {
		return nil, err
	}
	rules := []func(context.Context, *site, *job.Work) error{vetMerge}
	if work.Changed {
		rules = append(rules, r.vetFiles, vetPaths, r.noteRows, r.vetSecrets)
	}
	for _, rule := range rules {
		err := rule(ctx, s, work)
		if fault, ok := r.asFault(err); ok {
			faults = append(faults, fault)
		} else if err != nil {
			return nil, err
		}
		if _, tooLarge := errors.AsType[*worktree.LimitError](err); tooLarge {
			break // the other rules read every file
		}
	}
	return faults, nil
}

// vetMerge refuses a merge that still has conflicts, or that was abandoned and so has to be begun again.
func vetMerge(ctx context.Context, s *site, work *job.Work) error {
	if work.Merged == "" {
		return nil
	}
	merged, err := s.git.IsAncestor(ctx, work.Merged, work.Head)
	if err != nil {
		return err
	}
	if !merged {
		work.Merge = work.Merged
		return &job.Stop{Reason: job.Conflicted, Items: slices.Clone(work.Conflicts)}
	}
	unresolved, err := s.git.Unresolved(ctx, work.Head, work.Conflicts)
	if err == nil && len(unresolved) > 0 {
		return &job.Stop{Reason: job.Conflicted, Items: unresolved}
	}
	return err
}

// vetFiles refuses a change that is over the limits, or that has files which cannot be delivered.
func (r *run) vetFiles(ctx context.Context, s *site, work *job.Work) error {
	// What a person pushed to the branch is theirs to answer for. After a merge of the base that cannot be told apart.
	from := cmp.Or(work.RemoteHead, work.Base)
	if work.Merged == work.BaseTip {
		from = work.Base
	}
	return s.git.Validate(ctx, from, work.Head, worktree.Limits{Files: r.Limits.ChangeFiles, Bytes: r.Limits.ChangeBytes})
}

// unpublished returns the commits that a push of some work would add to the repository.
func (s *site) unpublished(ctx context.Context, work *job.Work) ([]worktree.Commit, error) {
	return s.git.Commits(ctx, work.Head, work.Start, work.BaseTip, cmp.Or(work.RemoteHead, work.Start))
}

// noteRows refuses nothing: a person decides about values from a database.
func (r *run) noteRows(ctx context.Context, s *site, work *job.Work) error {
	commits, err := s.unpublished(ctx, work)
	if err == nil {
		work.WithRows, err = r.filesWithRows(ctx, s, commits)
	}
	return err
}

// vetPaths refuses a change to a protected path, made in any of the commits or hidden in a merge.
func vetPaths(ctx context.Context, s *site, work *job.Work) error {
	commits, err := s.unpublished(ctx, work)
	if err != nil {
		return err
	}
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

// vetSecrets refuses a secret in any of the commits. The allow-list is the pinned commit's, so no change can widen its own.
func (r *run) vetSecrets(ctx context.Context, s *site, work *job.Work) error {
	commits, err := s.unpublished(ctx, work)
	if err != nil {
		return err
	}
	pinned, err := s.git.FS(work.PolicyCommit)
	if err != nil {
		return err
	}
	allowed, broken := secrets.ReadAllowlist(pinned)
	scanner := secrets.New(r.Redactor).Allowing(allowed)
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
	if len(found) == 0 {
		return nil
	}
	stop := &job.Stop{Reason: job.SecretFound, Items: found}
	if broken != nil {
		stop.Advice = r.publishable(broken.Error())
	}
	return stop
}
