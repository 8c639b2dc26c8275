//go:build slow

package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

// asWindowsSaves gives UTF-16 with a byte order mark and CRLF.
func asWindowsSaves(t *testing.T, text string) string {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	return saved
}

func TestConfigCommands(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	clone := t.TempDir()
	for name, content := range map[string]string{"go.mod": "module widgets\n", "sum_test.go": "package widgets\n"} {
		write(t, filepath.Join(clone, name), content, 0o644)
	}
	file := filepath.Join(clone, ".github", "errand.yml")
	says(t, w.Errand("config", "init", clone), 0, "commit it to the default branch")
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(written), "report: go-test")
	assert.Equal(t, string(written), w.Must("config", "init", "--print", clone))

	operator, err := os.ReadFile(w.ConfigFile)
	require.NoError(t, err)
	for path, text := range map[string]string{file: string(written), w.ConfigFile: string(operator)} {
		want, other := w.Must("config", "check", path), strings.TrimSuffix(path, "yml")+"yaml"
		for _, saved := range []string{"\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), asWindowsSaves(t, text)} {
			write(t, other, saved, 0o600)
			assert.Equal(t, want, w.Must("config", "check", other))
		}
	}

	require.NoError(t, os.Remove(file))
	says(t, w.Errand("config", "init", clone), 1, `errand\.yaml exists already`)
	says(t, w.Errand("config", "init", "--replace", clone), 0, `Wrote .*errand\.yaml`)
	says(t, w.Errand("config", "init", t.TempDir()), 0, "No tests were detected")

	// With no --config, the folder's errand.yaml is found.
	require.NoError(t, os.Remove(w.ConfigFile))
	write(t, filepath.Join(w.Dir, "errand.yaml"), "wokers: 1\n", 0o600)
	bare := exec.Command(e2e.Binary, "key")
	bare.Dir = w.Dir
	bare.Env = []string{"HOME=" + w.Dir}
	said, err := bare.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(said), `errand.yaml:1: unknown key "wokers"; did you mean workers?`)

	for _, kind := range []string{"operator", "repository"} {
		published, err := os.ReadFile("../../../../docs/" + kind + ".schema.json")
		require.NoError(t, err)
		assert.JSONEq(t, string(published), w.Must("config", "schema", kind))
	}
}

func TestBrokenRepositoryFileIsReportedOnTheIssue(t *testing.T) {
	t.Parallel()
	const name = ".github/errand.yaml"
	w := e2e.New(t, e2e.Options{Repo: githubtest.RepoOptions{Files: map[string]string{
		".github/errand.yml": "",
		name:                 asWindowsSaves(t, "commands:\n  unit:\n    run: [sh, run-tests.sh]\n    reprot: tap\n"),
	}}})
	issue := w.Label()
	w.AwaitJob(1, job.Failed)
	assert.Contains(t, w.AwaitComment(issue, name+":4:").Body, `did you mean "report"?`)
	assert.Empty(t, w.Model.Requests())
	assert.Empty(t, w.Repo.Pulls())

	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{
		name: asWindowsSaves(t, "commands:\n  own-suite:\n    run: [sh, run-tests.sh]\n    report: tap\n"),
	}})
	require.NoError(t, err)
	issue.Comment(w.Maintainer, "/errand retry")
	w.Await("a pull request", func() bool { return len(w.Repo.Pulls()) == 1 })
	assert.Contains(t, w.Pull().View().Body, "own-suite")
}
