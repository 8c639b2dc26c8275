package forge

import (
	"context"
	"sync"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/discussion"
	"github.com/errand-bot/errand/jobs/job"
)

// Pages reads what GitHub shows around a repository's code: issues, pull requests, commits, CI logs and attached files.
type Pages interface {
	discussion.Source
	WebURL() string
	Info(ctx context.Context) (github.RepoInfo, error)
	Issue(ctx context.Context, number int) (github.Issue, error)
	Pull(ctx context.Context, number int) (github.Pull, error)
	PullFiles(ctx context.Context, number int) ([]github.ChangedFile, error)
	ShowCommit(ctx context.Context, sha string) (github.ShownCommit, error)
	RunJobs(ctx context.Context, run int64) ([]github.CIResult, error)
	JobLog(ctx context.Context, jobID int64, maxBytes int) (string, error)
	SearchIssues(ctx context.Context, query string) ([]github.Issue, error)
	OpenPullsAbout(ctx context.Context, issue int) ([]github.Pull, error)
	DownloadFile(ctx context.Context, address string) ([]byte, error)
}

// readOnly keeps a type assertion from reaching a method that writes.
type readOnly struct{ Pages }

// Pages returns those of a repository on which the App is installed, or nil for a folder, which has none.
func (f Forges) Pages(repo job.Repo) Pages {
	if repo.Local() {
		return nil
	}
	return readOnly{f.app.For(repo)}
}

// PublicPages returns those of any public repository, as a token for home shows them.
func (f Forges) PublicPages(home job.Repo, owner, name string) Pages {
	return readOnly{f.app.For(home).Public(owner, name)}
}

// Writers returns a test of whether a person can write to all of some repositories. It asks GitHub about each person
// once, and is safe for concurrent use.
func (f Forges) Writers(repos []job.Repo) func(ctx context.Context, login string) (bool, error) {
	var answers sync.Map
	return func(ctx context.Context, login string) (bool, error) {
		if can, known := answers.Load(login); known {
			return can.(bool), nil
		}
		for _, repo := range repos {
			if can, err := f.For(repo).CanWrite(ctx, login); err != nil {
				return false, err
			} else if !can {
				answers.Store(login, false)
				return false, nil
			}
		}
		answers.Store(login, true)
		return true, nil
	}
}
