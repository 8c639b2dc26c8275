package poll

import (
	"context"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// readMergeGroups looks for the branches of merge queues after each push, so that an idle repository costs no request.
func (p *Repositories) readMergeGroups(ctx context.Context, info github.RepoInfo) error {
	if info.PullsOff || info.PushedAt.Equal(p.grouped[info.ID]) {
		return nil
	}
	// GitHub's times are whole seconds, so until that second is over another push may leave the time as it is.
	settled := time.Since(info.PushedAt) >= time.Second
	client := p.app.Repo(info.RepoRef)
	groups, err := client.MergeGroups(ctx)
	if err != nil {
		return err
	}
	var found []job.Activity
	for _, group := range groups {
		pusher, err := client.Pusher(ctx, group.Name, group.SHA)
		if _, passes := github.Retry(err); passes {
			return err
		}
		found = append(found, job.MergeGroup(info.Repo(), group.Name, group.SHA, pusher.Sender()))
	}
	err = p.jobs.Receive(ctx, found...)
	if err == nil && settled {
		p.grouped[info.ID] = info.PushedAt
	}
	return err
}
