package command

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// accessLifetime is how long someone who has lost write access can go on reading.
const accessLifetime = time.Minute

// accessCache holds GitHub's recent answers about write access. Its zero value is ready.
type accessCache struct {
	mu      sync.Mutex
	answers map[accessKey]accessAnswer
	swept   time.Time
}

type accessKey struct {
	actor Actor
	repo  int64
}

type accessAnswer struct {
	can   bool
	asked time.Time
}

func (a accessAnswer) stale(now time.Time) bool { return now.Sub(a.asked) > accessLifetime }

func (c *accessCache) get(key accessKey, now time.Time) (can, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, known := c.answers[key]
	return answer.can, known && !answer.stale(now)
}

func (c *accessCache) put(key accessKey, answer accessAnswer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[accessKey]accessAnswer{}
	}
	if now := answer.asked; now.Sub(c.swept) > accessLifetime {
		maps.DeleteFunc(c.answers, func(_ accessKey, old accessAnswer) bool { return old.stale(now) })
		c.swept = now
	}
	// A slow reply must not undo what a later question found.
	if !answer.asked.Before(c.answers[key].asked) {
		c.answers[key] = answer
	}
}

func (d *Dispatcher) userCanWrite(ctx context.Context, user Actor, repo job.Repo, needed need) (bool, error) {
	if user.id == 0 || d.GitHub == nil {
		return false, nil
	}
	key, now := accessKey{user, repo.ID}, time.Now()
	if can, known := d.access.get(key, now); known && needed == recentWrite {
		return can, nil
	}
	can, err := d.GitHub.For(repo).UserCanWrite(ctx, user.id, user.login)
	if err != nil && !OutOfReach(err) {
		// GitHub's own words may name a repository that the user is not to know of.
		d.Log.Warn("could not check write access", "user", user.login, "repository", repo.String(), "error", err)
		return false, Refuse(Unavailable, "GitHub did not say whether %s has write access, so nothing was done: "+
			"try again in a moment, or have the operator read the server's log", user.login)
	}
	d.access.put(key, accessAnswer{can: can, asked: now})
	return can, nil
}

// OutOfReach reports whether the App has lost a repository, as opposed to GitHub failing for now.
func OutOfReach(err error) bool {
	return github.IsGone(err) || errors.Is(err, github.ErrUninstalled) || errors.Is(err, github.ErrSuspended)
}
