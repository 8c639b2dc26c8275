package githubtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// QueueGroup makes the merge group of a pull request whose turn has come, and returns its branch and commit. As on
// GitHub, the queue's own account pushes that branch, so an App hears of it with no permission for merge queues.
func (p *Pull) QueueGroup() (branch, commit string, err error) {
	defer p.server.change()()
	queue := p.server.account("github-merge-queue[bot]", "Bot")
	if commit, err = p.writeMerge(queue); err != nil {
		return "", "", fmt.Errorf("queue #%d: %w", p.Number, err)
	}
	p.queued = true
	branch = fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", p.base, p.Number, p.baseSHA)
	return branch, commit, p.repo.moveRef(queue, bare.Update{Ref: "refs/heads/" + branch, Old: bare.Zero, New: commit})
}

func listMatchingRefs(c *call) error {
	refs, err := c.repo.git.Refs()
	if err != nil {
		return err
	}
	names := where(slices.Sorted(maps.Keys(refs)), func(name string) bool { return strings.HasPrefix(name, "refs/"+c.params["ref"]) })
	return c.ok(each(names, func(name string) object { return c.repo.renderRef(name, refs[name]) }))
}
