package forge

import (
	"context"
	"errors"
	"regexp"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// toldToWait finds a rate limit in git's words, which do not say for how long.
var toldToWait = regexp.MustCompile(`(returned error:|HTTP) 429`)

// Persist repeats an exchange of git's with a remote at once, if it met a hiccup.
func Persist[T any](ctx context.Context, exchange func() (T, error)) (T, error) {
	return github.Persist(ctx, func(err error) bool {
		return errors.Is(err, worktree.ErrTemporary) && !toldToWait.MatchString(err.Error())
	}, exchange)
}
