//go:build slow && linux

package faults

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestWebhooksComeLateTwiceAndOutOfOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Start()
	s.GitHub.HoldWebhooks(true)
	for range size(1, 5) {
		// One reports its label twice, as "opened" and as "labeled". The other has it taken off and put on again.
		born := &task{repo: s.Repo, asks: true, title: taskTitle(len(s.tasks), true)}
		born.Issue = s.Repo.OpenIssue(s.Maintainer, born.title, e2e.IssueBody, "errand")
		s.tasks = append(s.tasks, born)
		fickle := s.request()
		fickle.Unlabel(s.Maintainer, "errand")
		fickle.Close(s.Maintainer)
		fickle.Reopen(s.Maintainer)
		fickle.Label(s.Maintainer, "errand")
	}

	var all, pending []githubtest.HeldWebhook
	send := func(batch []githubtest.HeldWebhook) {
		var sending sync.WaitGroup
		for _, webhook := range batch {
			sending.Go(func() { assert.True(t, webhook.Send().OK()) })
		}
		sending.Wait()
	}
	s.until("every job to succeed", func() bool {
		fresh := s.GitHub.TakeWebhooks()
		all, pending = append(all, fresh...), slices.Concat(pending, fresh, fresh, fresh)
		s.dice.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
		count := min(len(pending), s.dice.IntN(3))
		send(pending[:count])
		pending = pending[count:]
		return s.done() && len(pending) == 0
	})
	// Long after, all come once more, the newest first.
	for _, webhook := range slices.Backward(all) {
		assert.True(t, webhook.Send().OK())
	}
	s.GitHub.HoldWebhooks(false)
	s.finish()
	t.Logf("%d webhooks came four times each", len(all))
}
