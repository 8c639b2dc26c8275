package worktree

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

var bot = Signature{Name: "errand[bot]", Email: "bot@example.test", When: time.Unix(1_800_000_000, 0)}

// fixture is a maintainer's checkout, its mirror and a job's repository.
type fixture struct {
	t      *testing.T
	origin string
	mirror *Mirror
	repo   *Repo
	base   string
}

// newFixture commits what the script leaves on the branch trunk.
func newFixture(t *testing.T, script string) *fixture {
	t.Helper()
	f := &fixture{t: t, origin: t.TempDir()}
	var err error
	f.mirror, err = OpenMirror(t.Context(), t.TempDir(), "github.test/1")
	require.NoError(t, err)
	f.repo = f.newRepo()
	f.base = f.commit("git init -q -b trunk\n" + script)
	return f
}

func (f *fixture) remote() Remote { return Remote{URL: f.origin} }

func (f *fixture) newRepo() *Repo {
	repo, err := f.mirror.NewRepo(f.t.Context(), f.t.TempDir())
	require.NoError(f.t, err)
	return repo
}

func (f *fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.origin
	cmd.Env = append(Signature{Name: "maintainer", Email: "maintainer@example.test"}.environment(),
		"PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
	out, err := cmd.CombinedOutput()
	require.NoError(f.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// commit runs a script in the maintainer's checkout, commits, and fetches the result.
func (f *fixture) commit(script string) string {
	f.t.Helper()
	f.sh(script + "\ngit add -A 2>/dev/null; git commit -q --allow-empty -m change")
	id, err := f.mirror.FetchMainline(f.t.Context(), f.remote(), f.sh("git symbolic-ref HEAD"))
	require.NoError(f.t, err)
	return id
}

// edit makes a commit in the job's repository from pairs of path and content.
func (f *fixture) edit(parent string, pairs ...string) string {
	f.t.Helper()
	var edits []Edit
	for i := 0; i < len(pairs); i += 2 {
		edits = append(edits, Edit{Path: pairs[i], Content: []byte(pairs[i+1])})
	}
	id, err := f.repo.CommitEdits(f.t.Context(), parent, edits, "edit", bot)
	require.NoError(f.t, err)
	return id
}

// files returns the regular files of a commit.
func (f *fixture) files(commit string) map[string]string {
	f.t.Helper()
	tree, err := f.repo.FS(commit)
	require.NoError(f.t, err)
	return readAll(f.t, tree)
}

func readAll(t *testing.T, tree fs.FS) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files[name] = string(content)
		return err
	}))
	return files
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o755))
}
