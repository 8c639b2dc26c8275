//go:build slow

package engines

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAProgramMendsWhatGoesBackToIt(t *testing.T) {
	t.Parallel()
	for _, s := range []subject{claude, codex} {
		t.Run(s.engine.Name, func(t *testing.T) { t.Parallel(); mending(t, s) })
	}
}

// mending has the engine fill the disk, and then finish with a file of its own that git ignores.
func mending(t *testing.T, s subject) {
	s.isKilledInACall = true
	w := s.world(t, e2e.Options{
		Settings: "limits: {sandbox_disk: 1GiB}\n", Repo: githubtest.RepoOptions{Files: map[string]string{".gitignore": "lib/\n"}},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			switch {
			case !strings.Contains(results(c), "mended-42"):
				return s.mend()
			case !c.Contains("disk filled up"):
				return s.shell("fallocate -l 1100M /tmp/big; sleep 25")
			case !strings.Contains(results(c), "freed-42"):
				return s.shell("mkdir lib; echo 1 > lib/part.py; echo freed-$((6 * 7))")
			case c.Contains("ignored: lib/part.py") && !strings.Contains(results(c), "added-42"):
				return s.shell("git add -f lib/part.py; echo added-$((6 * 7))")
			}
			return s.errand(e2e.Finish())
		},
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh", "lib/part.py"}, w.Pull().View().Files)
}
