//go:build slow && linux

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
)

const failsOneIn = 5

func TestGitHubAndTheModelFailOneRequestInFive(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.model.failsOneIn = failsOneIn
	flaky := s.GitHub.Flake(s.seed, failsOneIn)
	s.Start()
	s.GitHub.HoldWebhooks(true)
	for range size(2, 10) {
		// A comment that is edited after the label has Errand ask GraphQL what it said before.
		task := s.open(s.Repo, true)
		remark := task.Comment(s.Maintainer, "It is in sum.sh.")
		task.Label(s.Maintainer, "errand")
		task.EditComment(s.Maintainer, remark.ID, "It is somewhere.")
	}
	s.GitHub.HoldWebhooks(false)
	s.finish()

	failures, requests, _ := s.model.account()
	t.Logf("the model failed %d of %d requests, and GitHub %d of %d: %v", failures, requests, flaky.Hits(), len(s.GitHub.Requests()), flaky.Strikes())
	assert.InDelta(t, 1.0/failsOneIn, float64(flaky.Hits())/float64(len(s.GitHub.Requests())), 0.13)
	require.Contains(t, paths(s.GitHub.Requests()), "/graphql")
}

func paths(requests []githubtest.Request) (all []string) {
	for _, request := range requests {
		all = append(all, request.Path)
	}
	return all
}

func TestKillsWhileGitHubAndTheModelFail(t *testing.T) {
	if !soak {
		t.Skip("only with ERRAND_SOAK=1")
	}
	t.Parallel()
	s := newScene(t)
	s.model.failsOneIn = failsOneIn
	s.GitHub.Flake(s.seed, failsOneIn)
	s.Start()
	s.killAtRandom(30, 3)
	s.finish()
}
