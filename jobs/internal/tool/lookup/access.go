package lookup

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/job"
)

// errClosed has one wording for every cause, so that it does not reveal a private repository.
var errClosed = errors.New("it does not exist, or this job may not read it")

// reach returns the pages of a link's repository, if they may enter the job. Visibility and access are asked for at
// each call, since a job can wait for days.
func (l *looker) reach(ctx context.Context, to link) (forge.Pages, job.Repo, error) {
	// The thread's issue is where the work is asked for and shown, so nothing of its repository is news there.
	if strings.EqualFold(l.home.String(), to.owner+"/"+to.name) && len(l.repos) == 1 {
		return l.forges.Pages(l.home), l.home, nil
	}
	repo, err := l.forges.Find(ctx, to.owner, to.name)
	switch {
	case github.IsGone(err), errors.Is(err, github.ErrUninstalled), errors.Is(err, github.ErrSuspended):
		pages := l.forges.PublicPages(l.home, to.owner, to.name)
		info, err := pages.Info(ctx)
		if err == nil && info.Private {
			err = errClosed
		}
		return pages, info.Repo(), err
	case err == nil && repo.Private:
		err = l.admit(ctx, repo)
	}
	if err != nil {
		return nil, repo, err
	}
	return l.forges.Pages(repo), repo, nil
}

// admit refuses a private repository unless the requester may read it, and all that the job writes stays private.
func (l *looker) admit(ctx context.Context, private job.Repo) error {
	own := false
	for _, repo := range l.repos {
		now, _, err := l.forges.For(repo).Describe(ctx)
		if err != nil {
			return err
		} else if now.Public() {
			return errClosed
		}
		own = own || repo.ID == private.ID
	}
	if own {
		return nil
	}
	if l.fork {
		return errClosed
	}
	if l.requester != job.Operator {
		if can, err := l.forges.For(private).CanRead(ctx, l.requester); err != nil {
			return err
		} else if !can {
			return errClosed
		}
	}
	return l.save(ctx, func(record *job.Record) { record.Thread.ReadPrivate = true })
}
