package codegraph

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/indexer"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == indexer.Command {
		os.Exit(indexer.Main(os.Args[2:]))
	}
	sandboxtest.Main(m)
}

// server has one repository, and sandboxes that share no disk with it.
type server struct {
	*testing.T
	origin   string
	blobs    blob.Store
	blobDir  string
	log      bytes.Buffer
	mainline Mainline
}

func newServer(t *testing.T, origin string) *server {
	s := &server{T: t, origin: origin, blobDir: t.TempDir()}
	var err error
	s.blobs, err = blob.OpenDisk(s.blobDir)
	require.NoError(t, err)
	s.mainline = Mainline{Key: "7", Name: "acme/shop", Backend: sandboxtest.BackendWith(t, bwrap.Config{NoMounts: true, Layouts: known.Layouts})}
	s.mainline.Mirror, err = worktree.OpenMirror(t.Context(), t.TempDir(), "7")
	require.NoError(t, err)
	s.shell("git init -q")
	return s
}

func (s *server) shell(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.origin
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
}

// push commits what a script does.
func (s *server) push(script string) {
	s.shell(script + "\ngit add -A; git -c user.name=m -c user.email=m@example.test -c gc.auto=0 commit -q -m change")
	var err error
	s.mainline.Commit, err = s.mainline.Mirror.Fetch(s.Context(), worktree.Remote{URL: s.origin}, "HEAD")
	require.NoError(s, err)
}

// index returns the stored keys once the last commit has been dealt with.
func (s *server) index() []string {
	x := NewIndexer(s.blobs, slog.New(slog.NewTextHandler(&s.log, nil)))
	x.Schedule("7", func(context.Context) (*Mainline, error) { return &s.mainline, nil })
	x.worker.Wait()
	require.NotContains(s, s.log.String(), "WARN")
	keys, err := stored(s.Context(), s.blobs, "7")
	require.NoError(s, err)
	return keys
}

// job returns the tool of a sandbox in which a script has made the files.
func (s *server) job(script string) (*Tool, *sandbox.Sandbox) {
	box := sandboxtest.Open(s.T, s.mainline.Backend, sandbox.Spec{})
	sandboxtest.Shell(s.T, box, script)
	return &Tool{
		Blobs: s.blobs, Log: &s.log, Checkouts: []Checkout{{Key: "7", Name: "acme/shop", Dir: sandbox.Root}},
		Run: func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
			command.Args = append([]string{box.GuestPath()}, command.Args...)
			return box.Run(ctx, command)
		},
	}, box
}

func (s *server) callers(tool *Tool, symbol string) string {
	reply, err := tool.Offer().Call(s.Context(), json.RawMessage(fmt.Sprintf(`{"query": "callers", "symbol": %q}`, symbol)))
	require.NoError(s, err, s.log.String())
	return regexp.MustCompile(`untrusted-\w+`).ReplaceAllString(reply.Text, "untrusted")
}

const (
	tiny = `echo 'module shop' >go.mod; echo 'package shop; func Pay() {}' >pay.go`
	many = `for n in $(seq 60); do mkdir p$n; echo "package p$n; import \"shop\"; func F() { shop.Pay() }" >p$n/f.go; done`
)

func TestMainlineIndexesAreStoredUsedAndPruned(t *testing.T) {
	t.Parallel()
	s := newServer(t, t.TempDir())
	s.push(tiny)
	assert.Empty(t, s.index(), "a tiny repository is left to its jobs")

	s.push(many)
	early, _ := s.job(tiny + "\n" + many)
	cold := s.callers(early, "Pay")
	assert.Contains(t, cold, "(function at pay.go:1): 60", "a query need not wait for the index")
	keys := s.index()
	require.Equal(t, []string{"graphs/2/7/" + s.mainline.Commit}, keys)
	original, err := blob.Read(t.Context(), s.blobs, keys[0])
	require.NoError(t, err)

	tool, box := s.job(tiny + "\n" + many)
	const ownIndex = sandbox.Home + "/.errand/code-graph/index"
	assert.Equal(t, cold, s.callers(tool, "Pay"))
	own, err := box.ReadFile(t.Context(), ownIndex, 1<<20)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(original, own), "the stored index had all that the job needs")
	sandboxtest.Shell(t, box, "rm -r p1 p2; echo 'package shop; func Again() { Pay() }' >again.go")
	assert.Contains(t, s.callers(tool, "Pay"), "(function at pay.go:1): 59\nagain.go:1 in shop.Again")
	after, err := blob.Read(t.Context(), s.blobs, keys[0])
	require.NoError(t, err)
	assert.True(t, bytes.Equal(original, after), "a job's edits stay its own")

	for n := range 2 {
		s.push(fmt.Sprintf("echo 'func G%d() {}' >>p1/f.go", n))
		require.Equal(t, []string{"graphs/2/7/" + s.mainline.Commit, keys[0]}, s.index())
		keys = s.index()
	}
	assert.Equal(t, 3, strings.Count(s.log.String(), "indexed a default branch"), "each commit once")
	assert.Equal(t, 2, strings.Count(s.log.String(), "incremental=true"))
	held, err := s.mainline.Backend.List(t.Context())
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(held), WorkspacePrefix)

	require.NoError(t, blob.Write(t.Context(), s.blobs, keys[0], original[:len(original)/3]))
	late, _ := s.job(tiny + "\n" + many)
	assert.Equal(t, cold, s.callers(late, "Pay"), "a stored index that is damaged")

	require.NoError(t, blob.Write(t.Context(), s.blobs, "graphs/0/7/old", original))
	require.NoError(t, os.Chtimes(filepath.Join(s.blobDir, keys[1]), time.Time{}, time.Now().Add(-indexLife-time.Hour)))
	require.NoError(t, Prune(t.Context(), s.blobs))
	left, err := s.blobs.List(t.Context(), Prefix)
	require.NoError(t, err)
	assert.Equal(t, keys[:1], left)
}

func TestTheToolSaysWhatToDoWhenItCannotAnswer(t *testing.T) {
	t.Parallel()
	s := newServer(t, t.TempDir())
	tool, _ := s.job(tiny + "; mkdir -p ~/.errand; touch ~/.errand/code-graph")
	for args, reason := range map[string]string{
		`{"query": "friends", "symbol": "Pay"}`: "query must be one of definitions, references, callers, callees, path, tests",
		`{"query": "path", "symbol": "Pay"}`:    "a path needs both ends",
		`{"query": "callers", "symbol": " "}`:   "symbol is empty",
		`{"query": "callers", "symbol": "Pay"}`: "indexing ended with status 1, so search the files as text instead",
	} {
		_, err := tool.Offer().Call(t.Context(), json.RawMessage(args))
		var refused *agent.RefusedError
		require.ErrorAs(t, err, &refused)
		assert.Contains(t, refused.Reason, reason)
	}
	assert.Contains(t, s.log.String(), "not a directory")
}

func TestRequestsWaitTheirTurnAndCloseEndsThem(t *testing.T) {
	t.Parallel()
	x, started := NewIndexer(nil, slog.New(slog.DiscardHandler)), make(chan string)
	schedule := func(name, label string, until <-chan struct{}) {
		x.Schedule(name, func(ctx context.Context) (*Mainline, error) {
			started <- label
			select {
			case <-until:
			case <-ctx.Done():
			}
			return nil, nil
		})
	}
	release := make(chan struct{})
	schedule("a", "first", release)
	require.Equal(t, "first", <-started)
	schedule("a", "replaced", nil)
	schedule("b", "never reached", nil)
	schedule("a", "last", nil)
	close(release)
	require.Equal(t, "last", <-started)
	assert.True(t, x.Busy())
	x.Close()
	assert.False(t, x.Busy())
}
