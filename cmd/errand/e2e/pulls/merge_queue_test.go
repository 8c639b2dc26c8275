//go:build slow

package pulls

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAMergeQueueThatRequiresOurCheckGoesOn(t *testing.T) {
	t.Parallel()
	for name, polls := range map[string]bool{"by webhook": false, "by polling": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, e2e.Options{Poll: polls})
			s.Repo.SetRules(githubtest.RequireCheck("main", job.ProofCheck), githubtest.MergeQueue("main"))
			_, pull := s.open()
			_, err := s.Repo.Push(s.Maintainer, githubtest.Commit{Branch: job.QueuePrefix + "main/pr-9-mine"})
			require.NoError(t, err)
			_, commit, err := pull.QueueGroup()
			require.NoError(t, err)

			s.Await("the check on the merge group", func() bool { return len(s.Repo.CheckRuns()) > 1 })
			s.quiet()
			runs := s.Repo.CheckRuns()
			require.Len(t, runs, 2, "a person's branch of such a name gets none")
			require.Equal(t, []string{job.ProofCheck, commit, "neutral"}, []string{runs[1].Name, runs[1].HeadSHA, runs[1].Conclusion})
			require.Len(t, s.Jobs(), 1)
		})
	}
}
