//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// TestCacheShare holds the requests of a job and its review round against each provider's rules. People take longer
// than a cache lasts, so the cache is emptied before the answer and before the review.
func TestCacheShare(t *testing.T) {
	const turns, question, finish, target = 50, 15, 40, 0.9
	var script []modeltest.Reply
	for turn := 1; turn <= turns; turn++ {
		script = append(script, modeltest.Bash(fmt.Sprintf("seq %d000 %[1]d400", turn)))
	}
	script[question-1] = e2e.Ask()
	script[finish-2] = e2e.Mend()
	script[finish-1] = e2e.Finish()
	script[turns-2] = modeltest.WriteFile("sum.sh", "# Adds two numbers.\n"+e2e.FixedSum)
	script[turns-1] = e2e.Finish()

	for _, on := range []struct{ what, provider, name string }{
		{"Anthropic", "anthropic", "claude-sonnet-5-5"},
		{"OpenAI", "openai", "gpt-6.1-sol"},
		{"Claude through OpenRouter", "openai-compatible", "anthropic/claude-sonnet-5.5"},
	} {
		w := e2e.New(t, e2e.Options{
			Script: modeltest.Steps(script...), Settings: fmt.Sprintf("model: {provider: %s, name: %s}", on.provider, on.name),
			Repo: githubtest.RepoOptions{Files: map[string]string{".github/pull_request_template.md": "## Why\n"}},
		})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		issue.Comment(w.Maintainer, "1")
		w.AwaitJob(1, job.Succeeded)
		_, err := w.Pull().Review(w.Maintainer, githubtest.RequestChanges, "", githubtest.InlineComment{Path: "sum.sh", Line: 1, Body: "Say what this does."})
		require.NoError(t, err)
		w.AwaitJob(2, job.Succeeded)
		w.Stop()

		requests := w.Model.Requests()
		require.Len(t, requests, turns)
		require.True(t, strings.Contains(requests[finish].Last(), "Say what this does."))
		var cache modeltest.Cache
		for i, request := range requests {
			if i == question || i == finish {
				cache.Expire()
			}
			cache.Serve(request)
		}
		table = append(table, row{
			what:   "Input from the cache over 50 turns, a question and a review: " + on.what,
			ours:   fmt.Sprintf("%.1f%% of %d tokens", 100*cache.Share(), cache.Total),
			target: "at least 90%", missed: cache.Share() < target,
		})
	}
}
