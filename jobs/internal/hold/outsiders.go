package hold

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// unnotedOutsiders finds those whom reading the request did not show up: whoever edited a maintainer's words, and
// whoever can write to the issue's repository but not to the one that is pushed to.
func unnotedOutsiders(ctx context.Context, record *job.Record, origin, target *github.Repo) ([]string, error) {
	logins, err := editors(ctx, record, origin)
	if err != nil {
		return nil, err
	}
	if origin.Ref().ID != target.Ref().ID {
		for _, remark := range record.Thread.Request.Remarks() {
			logins = append(logins, remark.Author)
		}
	}
	slices.Sort(logins)
	var outsiders []string
	for _, login := range slices.Compact(logins) {
		if !job.IsPerson(login) {
			continue
		}
		if can, err := target.CanWrite(ctx, login); err != nil {
			return nil, err
		} else if !can {
			outsiders = append(outsiders, login)
		}
	}
	return outsiders, nil
}

// editors returns who had changed another person's words in the thread's issue by the time that the job was asked
// for. A GitHub that has no histories to show leaves only the authors to go by.
func editors(ctx context.Context, record *job.Record, origin *github.Repo) (logins []string, _ error) {
	number, asked := record.Thread.Origin.Number, record.Job.Created
	if record.Thread.Request.Standing {
		return nil, nil // the request is in no issue
	}
	issue, err := origin.Issue(ctx, number)
	if mayPass(err) {
		return nil, err
	}
	comments, err := origin.Comments(ctx, number)
	if mayPass(err) {
		return nil, err
	}
	renamers, err := origin.Renamers(ctx, number, asked)
	if mayPass(err) {
		return nil, err
	}
	note := func(author string, found []string) {
		logins = append(logins, slices.DeleteFunc(found, func(login string) bool { return login == author })...)
	}
	note(issue.Author.Login, renamers)
	posts := slices.DeleteFunc(comments, func(c github.Comment) bool { return c.Author.Bot || !c.UpdatedAt.After(c.CreatedAt) })
	for _, post := range append(posts, github.Comment{NodeID: issue.NodeID, Author: issue.Author}) {
		found, err := origin.Editors(ctx, post.NodeID, asked)
		if mayPass(err) {
			return nil, err
		}
		note(post.Author.Login, found)
	}
	return logins, nil
}
