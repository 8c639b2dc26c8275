package poll

import (
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// readMergeGroups looks for the branches of merge queues after each push, so that an idle repository costs no request.
func (p *Repositories) readMergeGroups(ctx context.Context, info github.RepoInfo) error {
	if info.PullsOff || info.PushedAt.Equal(p.grouped[info.ID]) {
		return nil
	}
	settled := info.SettledPush()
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
	if err == nil {
		p.grouped[info.ID] = settled
	}
	return err
}
