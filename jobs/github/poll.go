package github

import (
	"context"
	"time"

	gh "github.com/google/go-github/v66/github"
)

const newestFirst = "sort=updated&direction=desc"

// IssueEvent is something that happened to an issue or pull request.
type IssueEvent struct {
	Event     string // such as "labeled", "unlabeled", "closed" or "merged"
	Actor     User
	Label     string
	Issue     Issue // as it is now, not as it was then
	CreatedAt time.Time
}

// IssueEventsSince lists the repository's issue events at or after since, newest first.
//
// Like the other Since calls it costs no quota while nothing changes, and keeps no position: the same since gives the
// same items again. GitHub's times are whole seconds, so let calls overlap and expect repeats.
func (r *Repo) IssueEventsSince(ctx context.Context, since time.Time) ([]IssueEvent, error) {
	req := request{op: "poll for issue events", needs: readThreads, path: "/issues/events"}
	return feed(ctx, r.send, req, since, func(wire gh.IssueEvent) (IssueEvent, time.Time) {
		event := IssueEvent{
			Event: wire.GetEvent(), Actor: userFrom(wire.Actor), Label: wire.GetLabel().GetName(),
			Issue: issueFrom(wire.Issue), CreatedAt: wire.GetCreatedAt().Time,
		}
		return event, event.CreatedAt
	})
}

// CommentsSince lists the repository's comments written or edited at or after since, newest first.
func (r *Repo) CommentsSince(ctx context.Context, since time.Time) ([]Comment, error) {
	req := request{op: "poll for comments", needs: readThreads, path: "/issues/comments", query: newestFirst}
	return feed(ctx, r.send, req, since, func(wire wireComment) (Comment, time.Time) {
		return commentFrom(wire), wire.GetUpdatedAt().Time
	})
}

// StateFilter chooses issues or pull requests by state.
type StateFilter string

// The state filters.
const (
	OnlyOpen      StateFilter = "open"
	OpenAndClosed StateFilter = "all"
)

// IssuesSince lists the issues and pull requests updated at or after since, newest first.
func (r *Repo) IssuesSince(ctx context.Context, state StateFilter, since time.Time) ([]Issue, error) {
	req := request{
		op: "poll for issues", needs: readThreads, path: "/issues", query: newestFirst + "&state=" + string(state),
	}
	return feed(ctx, r.send, req, since, func(wire *gh.Issue) (Issue, time.Time) {
		return issueFrom(wire), wire.GetUpdatedAt().Time
	})
}

// PullsSince lists the pull requests updated at or after since, newest first.
func (r *Repo) PullsSince(ctx context.Context, state StateFilter, since time.Time) ([]Pull, error) {
	req := request{
		op: "poll for pull requests", needs: readPulls, path: "/pulls", query: newestFirst + "&state=" + string(state),
	}
	return feed(ctx, r.send, req, since, func(wire gh.PullRequest) (Pull, time.Time) {
		return pullFrom(wire), wire.GetUpdatedAt().Time
	})
}

// feed pages through a list that is newest first, until it is past since. The time stays out of the URL, because an
// ETag holds for one URL only.
func feed[Wire, Item any](
	ctx context.Context, send sender, req request, since time.Time, convert func(Wire) (Item, time.Time),
) ([]Item, error) {
	var items []Item
	since = since.Truncate(time.Second)
	req.polled = true
	err := eachPage(ctx, send, req, func(page []Wire) bool {
		recent := false
		for _, wire := range page {
			item, at := convert(wire)
			recent = !at.Before(since)
			if recent {
				items = append(items, item)
			}
		}
		return recent
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}
