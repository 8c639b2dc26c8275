package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// Checkpoint is the state of a worktree. Stored with its pack, it is enough to bring the worktree back.
type Checkpoint = job.GitState

// At returns the checkpoint of a clean worktree at a commit.
func (r *Repo) At(commit string) (Checkpoint, error) {
	tree, err := r.Tree(commit)
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Start: commit, Head: commit, Commit: commit, Tree: tree}, nil
}

// sameState reports whether a worktree at either checkpoint is at the other too.
func sameState(c, other Checkpoint) bool {
	return c.Head == other.Head && c.Merging == other.Merging && c.Tree == other.Tree
}

// parentsOf returns those of the commit that holds what is uncommitted.
func parentsOf(c Checkpoint) []string {
	if c.Merging == "" {
		return []string{c.Head}
	}
	return []string{c.Head, c.Merging}
}

// check verifies a checkpoint, which an untrusted sandbox reported, against the objects that the server has.
func (r *Repo) check(c Checkpoint) error {
	commit, err := r.Commit(c.Commit)
	if err := cmp.Or(err, checkIDs(c.Start)); err != nil {
		return fmt.Errorf("read the checkpoint: %w", err)
	}
	clean := c.Commit == c.Head && c.Merging == ""
	if commit.Tree != c.Tree || (!clean && !slices.Equal(commit.Parents, parentsOf(c))) {
		return fmt.Errorf("%w: the checkpoint does not describe commit %s", ErrBadPack, c.Commit)
	}
	return nil
}

// Publication says how a checkpoint becomes the commits of a branch.
type Publication struct {
	// By is the author and committer of every commit made.
	By Signature
	// Message is for what the agent left uncommitted.
	Message string
	// Filter, if set, rewrites the message of each of the agent's commits. Message stands in for an empty result.
	Filter func(message string) string
	// Trailer is the lines that end the message of every commit made. It tells apart the commits of two jobs that did the same work.
	Trailer string
	// Squash makes one commit, as when something must not appear even in the history. Merged commits stay parents.
	Squash bool
}

// maxCommits is the longest history that is kept. It is also the longest that a pull request shows.
const maxCommits = 250

// Finalize returns the head to publish for a checkpoint. Its tree is the checkpoint's, and it descends from Start.
// The agent's commits are kept if they descend from Start too, and squashed otherwise. Commits that the mirror has are
// never rewritten. When the files are as they were and nothing was merged, it returns Start with changed false.
func (r *Repo) Finalize(ctx context.Context, c Checkpoint, p Publication) (head string, changed bool, err error) {
	startTree, err := r.Tree(c.Start)
	if err := errors.Join(err, r.check(c)); err != nil {
		return "", false, err
	}
	own, merged, err := r.agentCommits(ctx, c.Commit, c.Start)
	if err != nil {
		return "", false, err
	}
	if c.Tree == startTree && len(merged) == 0 {
		return c.Start, false, nil
	}
	descends, err := r.IsAncestor(ctx, c.Start, c.Commit)
	if err != nil {
		return "", false, err
	}
	// With no commit of its own, the work would have a head that is already another's.
	if p.Squash || !descends || len(own) == 0 || len(own) > maxCommits {
		head, err = r.CommitTree(ctx, c.Tree, append([]string{c.Start}, merged...), WithTrailer(p.Message, p.Trailer), p.By)
		return head, err == nil, err
	}
	rewritten := map[string]string{}
	for _, commit := range own {
		message := commit.Message
		if commit.ID == c.Commit && c.Commit != c.Head {
			message = p.Message
		} else if p.Filter != nil {
			message = cmp.Or(strings.TrimSpace(p.Filter(message)), p.Message)
		}
		for i, parent := range commit.Parents {
			commit.Parents[i] = cmp.Or(rewritten[parent], parent)
		}
		rewritten[commit.ID], err = r.CommitTree(ctx, commit.Tree, commit.Parents, WithTrailer(message, p.Trailer), p.By)
		if err != nil {
			return "", false, err
		}
	}
	return rewritten[c.Commit], true, nil
}

// agentCommits splits what head adds to onto into the agent's own commits, parents first, and the tips of the
// published history that it brought in.
func (r *Repo) agentCommits(ctx context.Context, head, onto string) (own []Commit, merged []string, err error) {
	commits, err := r.Commits(ctx, head, onto)
	if err != nil {
		return nil, nil, err
	}
	r.objects.mu.Lock()
	r.objects.reindexMirror()
	r.objects.mu.Unlock()
	for _, commit := range commits {
		if !r.published(commit.ID) {
			own = append(own, commit)
			continue
		}
		merged = slices.DeleteFunc(merged, func(id string) bool { return slices.Contains(commit.Parents, id) })
		merged = append(merged, commit.ID)
	}
	return own, merged, nil
}
