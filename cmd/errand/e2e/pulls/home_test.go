//go:build slow

package pulls

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAFollowUpKeepsTheHomeFolderOrIsTold(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{".gitignore": "*.log\n"}}})
	s.will(modeltest.Bash("mkdir ~/bin; echo linter >~/bin/tool; echo notes >run.log"))
	_, pull := s.open()

	// round returns what is new to the model at its first turn, and all that it knows at its last.
	round := func(words string) (id, first, last string) {
		turn := len(s.Model.Requests())
		s.will(modeltest.Bash(`echo "found:" $(cat ~/bin/tool run.log 2>/dev/null) "in `+words+`"`), e2e.Finish())
		s.review(pull, s.Maintainer, githubtest.RequestChanges, "Look again.")
		id = s.ends(job.Succeeded).ID
		first = s.Model.Requests()[turn].Text()
		return id, first[max(strings.LastIndex(first, "A note from Errand"), 0):], s.told()
	}
	_, first, last := round("the second")
	require.Regexp(t, `Survived: .*the home folder.*\nDid not survive: .*/tmp.*ignored files`, first)
	require.Contains(t, last, "found: linter in the second")

	id, _, last := round("the third")
	require.Contains(t, last, "found: linter in the third")

	require.NoError(t, os.RemoveAll(filepath.Join(s.DataDir, "blobs", "jobs", id, "snapshots")))
	_, first, last = round("the fourth")
	require.Regexp(t, `Did not survive: .*the home folder`, first)
	require.Contains(t, last, "found: in the fourth")
}
