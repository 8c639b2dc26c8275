package forge

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Send is [worktree.Repo.Push] or [worktree.Repo.Replace].
type Send func(ctx context.Context, remote worktree.Remote, ref, commit, expected string) error

// Writer changes one repository.
type Writer interface {
	// NeedsSignatures reports whether the target's branches need signed commits. Where GitHub will not say, the push
	// itself finds out.
	NeedsSignatures(ctx context.Context, target job.Target) (bool, error)
	// MayChangeWorkflows fails with [github.ErrPermission] if a change to a workflow file would be refused.
	MayChangeWorkflows(ctx context.Context) error
	// Push moves a ref from the commit that is expected there, or makes it if that is empty.
	Push(ctx context.Context, send Send, ref, commit, expected string) error

	// These publish a commit that GitHub signs. A folder fails them with [errors.ErrUnsupported].
	CreateVerifiedCommit(ctx context.Context, spec github.CommitSpec) (string, error)
	MoveBranch(ctx context.Context, branch, from, to string) error
	ReplaceBranch(ctx context.Context, branch, from, to string) error
}

// WriterFor returns a repository's writer. The App may be nil for a local one.
func WriterFor(app *github.App, repo job.Repo) Writer {
	if repo.Local() {
		return folderWriter{repo.Folder}
	}
	return hostedWriter{app.For(repo)}
}

// Proofs pushes proofs, and no other ref.
type Proofs struct{ app *github.App }

// NewProofs returns the pusher of an App's proofs. The App is nil where there are only local jobs.
func NewProofs(app *github.App) Proofs { return Proofs{app} }

// Push sets the proof ref of the proven commit to the commit that holds its proof.
func (p Proofs) Push(ctx context.Context, repo job.Repo, git *worktree.Repo, proven, commit, expected string) error {
	return WriterFor(p.app, repo).Push(ctx, git.Push, proof.Ref(proven), commit, expected)
}

type hostedWriter struct{ *github.Repo }

func (w hostedWriter) NeedsSignatures(ctx context.Context, target job.Target) (signed bool, err error) {
	for _, branch := range []string{target.Base, target.Branch} {
		rules, err := w.BranchRules(ctx, branch)
		if _, passes := github.Retry(err); passes || errors.Is(err, github.ErrSuspended) {
			return false, err
		}
		signed = signed || rules.SignaturesRequired
	}
	return signed, nil
}

func (w hostedWriter) MayChangeWorkflows(ctx context.Context) error {
	_, err := w.GitToken(ctx, github.WriteWorkflows)
	return err
}

func (w hostedWriter) Push(ctx context.Context, send Send, ref, commit, expected string) error {
	push := func(access github.Access) error {
		return withToken(ctx, w.Repo, access, func(to worktree.Remote) error { return send(ctx, to, ref, commit, expected) })
	}
	err := push(github.Write)
	if rejected, ok := errors.AsType[*worktree.RejectedError](err); ok && rejected.Workflow {
		// A change to a workflow got past the protected paths, if there is one. The operator may have given the App the permission.
		if wider := push(github.WriteWorkflows); !errors.Is(wider, github.ErrPermission) && !errors.Is(wider, github.ErrRejected) {
			return wider
		}
	}
	return err
}

type folderWriter struct{ folder string }

func (folderWriter) NeedsSignatures(context.Context, job.Target) (bool, error) { return false, nil }

func (folderWriter) MayChangeWorkflows(context.Context) error { return nil }

func (w folderWriter) Push(ctx context.Context, send Send, ref, commit, expected string) error {
	return persist(ctx, worktree.Remote{URL: w.folder}, func(to worktree.Remote) error { return send(ctx, to, ref, commit, expected) })
}

func (folderWriter) CreateVerifiedCommit(context.Context, github.CommitSpec) (string, error) {
	return "", errLocal
}

func (folderWriter) MoveBranch(context.Context, string, string, string) error { return errLocal }

func (folderWriter) ReplaceBranch(context.Context, string, string, string) error { return errLocal }
