//go:build slow

package graph

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func callers(symbol string) modeltest.Reply {
	return modeltest.Call("code_graph", modeltest.Args{"query": "callers", "symbol": symbol})
}

func TestTheGraphFollowsTheJobAndTheDefaultBranch(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]e2e.Options{
		"webhooks":                    {},
		"polling, and no shared disk": {Poll: true, Settings: "sandbox: {mounts: false}"},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); journey(t, options) })
	}
}

func journey(t *testing.T, options e2e.Options) {
	options.Repo.Files = map[string]string{
		"go.mod":   "module example.com/widgets\n",
		"sum.go":   "package widgets\n\nfunc Sum(a, b int) int { return a + b }\n\nfunc Twice(a int) int { return Sum(a, a) }\n",
		"tools.py": "def tidy(): pass\n\ndef main():\n    tidy()\n",
	}
	for n := range 50 {
		options.Repo.Files[fmt.Sprintf("part%d.go", n)] = "package widgets\n"
	}
	options.Script = modeltest.Steps(e2e.Fix(
		callers("Sum"),
		modeltest.WriteFile("thrice.go", "package widgets\n\nfunc Thrice(a int) int { return Sum(a, Twice(a)) }\n").And(callers("Sum")),
		callers("tidy"),
	)...)
	w := e2e.New(t, options)
	w.CreateRepo("acme/gadgets", githubtest.RepoOptions{Private: true, Files: map[string]string{
		"go.mod":    "module example.com/gadgets\n",
		"gadget.go": "package gadgets\n\nimport \"example.com/widgets\"\n\nfunc Price() int { return widgets.Sum(1, 2) }\n",
	}})
	w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, "### Repositories\n\n- acme/gadgets\n", "errand")
	w.AwaitJob(1, job.Succeeded)

	told := func(turn int) string { return w.Model.Requests()[turn].Last() }
	assert.Contains(t, told(1), "sum.go:5 in widgets.Twice | func Twice")
	assert.Contains(t, told(1), "/home/errand/repos/gadgets/gadget.go:5 in gadgets.Price | func Price")
	assert.NotContains(t, told(1), "Thrice")
	assert.Contains(t, told(2), "thrice.go:3 in widgets.Thrice")
	if strings.Contains(w.Must("version"), "code graph: Go alone") {
		assert.Contains(t, told(3), "it indexes Go alone. Files in other languages (1) were not read")
	} else {
		assert.Contains(t, told(3), "tools.py:4 in main [by name]")
	}

	stored := func(commit string) func() bool {
		return func() bool {
			found, _ := filepath.Glob(filepath.Join(w.DataDir, "blobs", "graphs", "*", "*", commit))
			return len(found) == 1
		}
	}
	w.Await("the index of the job's base", stored(w.Repo.Resolve("main")))
	pushed, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{"part0.go": "package widgets\n\nvar zero = Sum(0, 0)\n"}})
	require.NoError(t, err)
	w.Await("the index of a commit that no job has seen", stored(pushed))
	w.Stop()
	assert.NotContains(t, w.ServerLog(), "could not index")
	left, _ := os.ReadDir(filepath.Join(w.DataDir, "workspaces"))
	assert.NotContains(t, fmt.Sprint(left), "index-")
}
