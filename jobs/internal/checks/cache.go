package checks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// CachePrefix is the folder of the bases' results. Below it are the format's version and a folder for each
// repository. Any of it may be deleted at any time.
const CachePrefix = "base-results"

// runBase runs the commands on the base, or takes their results from the cache. The toolchains' versions are part of
// the key, and only a sandbox that has been set up can state them, so one is opened either way.
func (c *checker) runBase(ctx context.Context, commands []policy.Command) (*session, error) {
	p := plan{way: proof.OnBase, commit: c.Base, commands: commands}
	return c.inSandbox(ctx, p, func(b *workspace.Workspace, s *session) error {
		if err := c.setCacheKey(ctx, b); err != nil {
			return err
		}
		if !c.loadBase(ctx, p, s) {
			if err := c.runAll(ctx, b, p, s); err != nil {
				return err
			}
			c.saveBase(ctx, s)
		}
		if slices.ContainsFunc(commands, func(command policy.Command) bool { return s.outcome(command.Name).Status == proof.TimedOut }) {
			return ctx.Err() // Half a build would be kept for good.
		}
		if err := b.ExportCaches(ctx); err != nil && !errors.Is(err, workspace.ErrNotBase) {
			c.say("The base's warm caches were not kept: %v", err)
		}
		return ctx.Err()
	})
}

// setCacheKey covers the commands as a list, since one may depend on what an earlier one left.
func (c *checker) setCacheKey(ctx context.Context, b *workspace.Workspace) error {
	if c.Cache == nil {
		return nil
	}
	toolchains, err := b.Toolchains(ctx)
	if err != nil {
		return err
	}
	tree, err := c.Repo.Tree(c.Base)
	if err != nil {
		return err
	}
	trees := []string{tree, c.Repo.RefsDigest()} // a command may read the tags beside the files
	for _, other := range c.Others {
		trees = append(trees, other.At.Tree)
	}
	reporters := []any{known.Launcher(ecosystem.Scope{}), c.leftOut}
	facts, err := json.Marshal([]any{trees, reporters, c.commands, c.Policy.Setup, c.Policy.Services, toolchains, b.Place(), b.Declared(), c.Coverage})
	if err != nil {
		return err
	}
	// The mirror is the repository's identity: a name can pass to another repository.
	repository := sha256.Sum256([]byte(c.Repo.Mirror().Objects()))
	c.cacheKey = fmt.Sprintf("%s/2/%x/%x", CachePrefix, repository[:16], sha256.Sum256(facts))
	return nil
}

func (c *checker) loadBase(ctx context.Context, p plan, s *session) bool {
	if c.cacheKey == "" {
		return false
	}
	observed, err := c.readCached(ctx)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			c.say("The base's cached results could not be used: %v", err)
		}
		return false
	}
	if slices.ContainsFunc(p.commands, func(command policy.Command) bool { return observed[command.Name] == nil }) {
		return false
	}
	c.say("The base's results are cached.")
	for _, command := range p.commands {
		o := observed[command.Name]
		o.Run.Cached = true
		o.took = time.Duration(o.Run.DurationMS) * time.Millisecond
		c.record(p, o)
	}
	s.observed = observed
	return true
}

// saveBase keeps only results that speak of the code. A refused host may be allowed tomorrow.
func (c *checker) saveBase(ctx context.Context, s *session) {
	for _, o := range s.observed {
		if c.cacheKey == "" || !o.Outcome.Conclusive() || len(o.Blocked) > 0 || o.resumed {
			return
		}
	}
	if err := c.writeCached(ctx, s.observed); err != nil {
		c.say("The base's results were not cached: %v", err)
	}
}

// forgetBase drops results that a second run has put in doubt.
func (c *checker) forgetBase(ctx context.Context) {
	if c.cacheKey == "" {
		return
	}
	if err := c.Cache.Delete(ctx, c.cacheKey); err != nil {
		c.say("The base's cached results were not dropped: %v", err)
	}
}
