//go:build slow

package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func testAScheduleFiresOnce(t *testing.T, s services) {
	all := s.machines(t, 3, e2e.Options{})
	w := all[0]
	for _, one := range all {
		one.Start()
	}
	receive(w)
	at := time.Now().UTC().Add(100 * time.Second).Truncate(time.Minute)
	rules := fmt.Sprintf("automations: {mend: {on: schedule, cron: %q, do: fix, prompt: Mend a bug.}}\n", at.Format("4 15 2 1 *"))
	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{".github/errand.yml": e2e.Policy + rules}})
	require.NoError(t, err)
	require.False(t, w.AwaitJob(1, job.Succeeded).Created.Before(at))
	w.Settle()
	require.Len(t, w.Jobs(), 1)
	require.Len(t, w.Repo.Pulls(), 1)
}
