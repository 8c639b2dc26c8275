package github

import (
	"context"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// Pusher returns who lately moved a branch to a commit, or the zero User if GitHub does not say.
func (r *Repo) Pusher(ctx context.Context, branch, commit string) (User, error) {
	type activity struct {
		After string
		Actor *gh.User
	}
	req := request{
		op: "read who pushed", needs: permissions{contents: read}, path: "/activity",
		query: url.Values{"ref": {"refs/heads/" + branch}}.Encode(),
	}
	changes, err := one(ctx, r.send, req, same[[]activity])
	for _, change := range changes {
		if change.After == commit {
			return userFrom(change.Actor), nil
		}
	}
	return User{}, err
}
