package forge

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// toldToWait finds a rate limit in git's words, which do not say for how long.
var toldToWait = regexp.MustCompile(`(returned error:|HTTP) 429`)

// persist repeats an exchange of git's with a remote at once, if it met a hiccup.
func persist(ctx context.Context, remote worktree.Remote, exchange func(worktree.Remote) error) error {
	_, err := github.Persist(ctx, func(err error) bool {
		return errors.Is(err, worktree.ErrTemporary) && !toldToWait.MatchString(err.Error())
	}, func() (struct{}, error) { return struct{}{}, exchange(remote) })
	return err
}

// withToken is persist for a repository on GitHub.
func withToken(ctx context.Context, repo *github.Repo, access github.Access, exchange func(worktree.Remote) error) error {
	return repo.WithGit(ctx, access, func(address, token string) (refused bool, err error) {
		err = persist(ctx, worktree.Remote{URL: address, Token: func(context.Context) (string, error) { return token, nil }}, exchange)
		// An archived repository refuses a push with the same status as an unknown token gets.
		return errors.Is(err, worktree.ErrAuth) && !strings.Contains(err.Error(), "was archived"), err
	})
}
