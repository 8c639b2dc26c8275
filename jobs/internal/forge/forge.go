// Package forge is where a repository lives: on GitHub, or in a folder on this machine.
//
// Reading and writing are apart. Every stage can have a [Forge], which only reads, and whose git token cannot push.
// A [Writer] is made from the App itself, which the publishing stage alone is given, and [Proofs] pushes nothing but
// proof refs.
package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Forge reads one repository.
type Forge interface {
	// Describe returns the repository with its present name and visibility, and its default branch.
	Describe(ctx context.Context) (repo job.Repo, defaultBranch string, err error)
	// Fetching runs an exchange of git's that only reads, again if it meets a hiccup or a token that GitHub does not know.
	Fetching(ctx context.Context, exchange func(worktree.Remote) error) error
	// Address is what a clone would have as its origin.
	Address() string
	// Author returns whom Errand's commits are by.
	Author(ctx context.Context) (name, email string)
	// HasPullRequests reports whether work is proposed to people there. If not, it is the operator's alone: nobody
	// approves it, no template describes it, and no note is kept of it.
	HasPullRequests() bool
	discussions
}

// discussions is what only GitHub knows. A folder has no accounts, issues or pull requests, and fails these with
// [errors.ErrUnsupported].
type discussions interface {
	CanWrite(ctx context.Context, login string) (bool, error)
	CanRead(ctx context.Context, login string) (bool, error)
	NoReplyAddress(ctx context.Context, login string) (string, error)
	Issue(ctx context.Context, number int) (github.Issue, error)
	Pull(ctx context.Context, number int) (github.Pull, error)
	DownloadImage(ctx context.Context, ref github.ImageRef) (github.Image, error)
}

// Forges gives each repository its [Forge]. The zero value reaches only folders.
type Forges struct{ app *github.App }

// New returns the forges that an App reaches. The App is nil where there are only local jobs.
func New(app *github.App) Forges { return Forges{app} }

// For returns a repository's forge. It makes no network call.
func (f Forges) For(repo job.Repo) Forge {
	if repo.Local() {
		return folder{repo}
	}
	client := f.app.For(repo)
	return hosted{discussions: client, repo: client}
}

// ErrNoGitHub means that a repository on GitHub was named where there is no App.
var ErrNoGitHub = errors.New("there is no GitHub App to reach the repository with")

// Find looks a repository up on GitHub.
func (f Forges) Find(ctx context.Context, owner, name string) (job.Repo, error) {
	if f.app == nil {
		return job.Repo{}, ErrNoGitHub
	}
	info, err := f.app.FindRepo(ctx, owner, name)
	return info.Repo(), err
}

// Organisation returns the repository that gives another its defaults, if the App is installed on one.
func (f Forges) Organisation(ctx context.Context, of job.Repo) (_ github.RepoInfo, found bool, _ error) {
	if f.app == nil || of.Local() || of.IsOrganisations() {
		return github.RepoInfo{}, false, nil
	}
	info, err := f.app.FindRepo(ctx, of.Owner, job.OrganisationRepository)
	if errors.Is(err, github.ErrUninstalled) || github.IsSurelyGone(err) {
		return info, false, nil
	}
	// A name that was given up leads to wherever that repository has gone.
	isOwn := info.Repo().IsOrganisations() && strings.EqualFold(info.Owner, of.Owner)
	return info, err == nil && isOwn && !info.Archived && info.Repo().Serves(of), err
}

// hosted is a repository on GitHub. It embeds only an interface, so that no type assertion reaches a method that writes.
type hosted struct {
	discussions
	repo *github.Repo
}

func (h hosted) Describe(ctx context.Context) (job.Repo, string, error) {
	info, err := h.repo.Info(ctx)
	return info.Repo(), info.DefaultBranch, err
}

func (h hosted) Fetching(ctx context.Context, exchange func(worktree.Remote) error) error {
	return withToken(ctx, h.repo, github.Read, exchange)
}

func (h hosted) Address() string { return h.repo.GitURL() }

func (h hosted) Author(ctx context.Context) (name, email string) {
	name, email, err := h.repo.CommitAuthor(ctx)
	if err != nil {
		return plainName, plainEmail
	}
	return name, email
}

func (hosted) HasPullRequests() bool { return true }

// The author of commits where the App's account is not known.
const (
	plainName  = "Errand"
	plainEmail = "errand@errand.invalid"
)

// errLocal answers what only GitHub can.
var errLocal = fmt.Errorf("ask a local repository what only GitHub knows: %w", errors.ErrUnsupported)

// folder is a repository on this machine.
type folder struct{ repo job.Repo }

func (f folder) Describe(ctx context.Context) (job.Repo, string, error) {
	branch, err := worktree.Remote{URL: f.repo.Folder}.DefaultBranch(ctx)
	if errors.Is(err, worktree.ErrNoSuchRef) {
		err = &job.Stop{Reason: job.NoBranch, Items: []string{"HEAD"}}
	}
	return f.repo, branch, err
}

func (f folder) Fetching(ctx context.Context, exchange func(worktree.Remote) error) error {
	return persist(ctx, worktree.Remote{URL: f.repo.Folder}, exchange)
}

func (f folder) Address() string { return f.repo.Folder }

func (folder) Author(context.Context) (name, email string) { return plainName, plainEmail }

func (folder) HasPullRequests() bool { return false }

func (folder) CanWrite(context.Context, string) (bool, error) { return false, errLocal }

func (folder) CanRead(context.Context, string) (bool, error) { return false, errLocal }

func (folder) NoReplyAddress(context.Context, string) (string, error) { return "", errLocal }

func (folder) Issue(context.Context, int) (github.Issue, error) { return github.Issue{}, errLocal }

func (folder) Pull(context.Context, int) (github.Pull, error) { return github.Pull{}, errLocal }

func (folder) DownloadImage(context.Context, github.ImageRef) (github.Image, error) {
	return github.Image{}, errLocal
}
