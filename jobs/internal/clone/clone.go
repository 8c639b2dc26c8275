// Package clone holds a job's repository on the server: its git objects, its pinned policy and its forge.
//
// A clone is a scratch repository over the mirror that all jobs share. It has no worktree, and nothing in it has to
// survive: the mirror and the job's blobs make it again. It fetches, and has no token that could push.
package clone

import (
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stray"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// Repo is one of a job's repositories, open on the server.
type Repo struct {
	job.Repo
	Forge forge.Forge
	Git   *worktree.Repo
	// Policy is nil until it has been pinned or read back.
	Policy *policy.Policy
	// Mainline is the default branch, once the clone has been refreshed.
	Mainline string
	// Imported has the keys of the packs that Git holds.
	Imported map[string]bool
	// fetched has the commit that each ref last had.
	fetched sync.Map
}

// Open makes an empty clone under the folder scratch, over the repository's mirror in the folder mirrors.
func Open(ctx context.Context, repo job.Repo, home forge.Forge, mirrors, scratch string) (*Repo, error) {
	mirror, err := worktree.OpenMirror(ctx, mirrors, repo.Key())
	if err != nil {
		return nil, err
	}
	git, err := mirror.NewRepo(ctx, scratch)
	if err != nil {
		return nil, err
	}
	return &Repo{Repo: repo, Forge: home, Git: git, Imported: map[string]bool{}}, nil
}

// Refresh brings the repository's name, visibility and default branch up to date.
func (r *Repo) Refresh(ctx context.Context) error {
	now, mainline, err := r.Forge.Describe(ctx)
	if err != nil {
		return err
	}
	r.Repo = now
	r.Mainline = mainline
	return nil
}

// PublishesLogs reports whether the output of commands may be shown where the repository's readers can see it.
func (r *Repo) PublishesLogs() bool { return !r.Public() || r.Policy.PublishLogs }

// Lacks reports whether a commit is named, and is not here.
func (r *Repo) Lacks(commit string) bool { return commit != "" && !r.Git.Has(commit) }

// Checkpoint returns the state in which the agent last left some work.
func (r *Repo) Checkpoint(work job.Work) (worktree.Checkpoint, error) {
	if work.Checkpoint == nil {
		return r.Git.At(work.Start)
	}
	return work.Checkpoint.GitState, nil
}

// Paths returns those of all the files in a commit.
func (r *Repo) Paths(ctx context.Context, commit string) (paths []string, err error) {
	err = r.Git.EachFile(ctx, commit, func(file worktree.File) { paths = append(paths, file.Path) })
	return paths, err
}

// Litter returns what tools have left among the files that some work's checkpoint adds, less the wanted.
func (r *Repo) Litter(ctx context.Context, work job.Work, wanted []string) ([]stray.Pile, error) {
	if work.Checkpoint == nil {
		return nil, nil
	}
	added, err := r.Git.NewFiles(ctx, work.Checkpoint.Commit, work.Start, work.BaseTip, work.RemoteHead)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	tracked, err := r.Paths(ctx, work.Start)
	if err != nil {
		return nil, err
	}
	tree, err := r.Git.FS(work.Checkpoint.Commit)
	if err != nil {
		return nil, err
	}
	read := func(name string) []byte {
		if info, err := fs.Lstat(tree, name); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		content, _ := fs.ReadFile(tree, name) // one that cannot be read stays in, and is refused there
		return content
	}
	return stray.Litter(stray.Change{
		Added: slices.DeleteFunc(added, stray.Among(wanted)), Tracked: tracked, Captured: work.Strays.Captured, Policy: r.Policy, Read: read,
	}), nil
}
