//go:build bench

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// TestCodeGraph has a server follow a default branch: first to the whole large tree, then through one-file commits.
// The times are those in its log, which run from the listing of the commit to the storing of the new index.
func TestCodeGraph(t *testing.T) {
	// A repository gets its first index from a job, and only if it has some source files.
	files := map[string]string{}
	for n := range 50 {
		files[fmt.Sprintf("seed/part%d.go", n)] = "package seed\n"
	}
	w := e2e.New(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files}, Script: modeltest.Steps(e2e.Ask())})
	w.Label()
	w.AwaitJob(1, job.Waiting)
	awaitIndex(t, w, w.Repo.Resolve("main"))
	index := func(commit githubtest.Commit) (time.Duration, int) {
		id, err := w.Repo.Push(w.Maintainer, commit)
		require.NoError(t, err)
		return awaitIndex(t, w, id)
	}
	full, sources := index(githubtest.Commit{Folder: goTree(t)})
	require.Greater(t, sources, 7000)

	for _, change := range []struct {
		what, file, after, add string
		samples                int
	}{
		{"a body in net/http", "src/net/http/server.go", "func (s *Server) Close() error {\n", "_ = StatusText(#)\n", 3},
		{"a new function in strings", "src/strings/strings.go", "const maxInt = int(^uint(0) >> 1)\n", "func Added#() {}\n", 3},
		{"a new function in runtime", "src/runtime/proc.go", "var modinfo string\n", "func added#() {}\n", 3},
		{"a new method of strings.Builder", "src/strings/builder.go", "{ return len(b.buf) }\n", "func (b *Builder) Added#() {}\n", 3},
		{"a new method of http.Request", "src/net/http/request.go", "return context.Background()\n}\n", "func (r *Request) Added#() {}\n", 3},
		{"a new method of testing.T", "src/testing/testing.go", "_ TB = (*B)(nil)\n)\n", "func (t *T) Added#() {}\n", 3},
		{"a new field of http.Request", "src/net/http/request.go", "\ntype Request struct {\n", "Field# int\n", 1},
		{"Close, which interfaces ask for, on strings.Builder", "src/strings/builder.go", "{ return cap(b.buf) }\n", "func (b *Builder) Close() error { return nil }\n", 1},
	} {
		var took times
		for n := range change.samples {
			source, err := w.Repo.ReadFile("main", change.file)
			require.NoError(t, err)
			require.True(t, strings.Contains(source, change.after), "%s lacks %q", change.file, change.after)
			source = strings.Replace(source, change.after, change.after+strings.ReplaceAll(change.add, "#", strconv.Itoa(n)), 1)
			one, indexed := index(githubtest.Commit{Files: map[string]string{change.file: source}})
			require.Equal(t, sources, indexed)
			took = append(took, one)
		}
		compareTimes("Code graph after "+change.what, took, "a full index", times{full}, 0.05)
	}
	require.NotContains(t, w.ServerLog(), "WARN")
}

// awaitIndex returns how long the index of a commit took, and how many files it covers.
func awaitIndex(t *testing.T, w *e2e.World, commit string) (time.Duration, int) {
	line := regexp.MustCompile(`indexed a default branch.*` + commit + `.*files=(\d+).*took=(\S+)`)
	w.Await("the index of "+commit, func() bool { return line.MatchString(w.ServerLog()) })
	match := line.FindStringSubmatch(w.ServerLog())
	files, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	took, err := time.ParseDuration(match[2])
	require.NoError(t, err)
	return took, files
}
