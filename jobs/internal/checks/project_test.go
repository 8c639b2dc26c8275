package checks

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type files = map[string]string

// project is a repository with real sandboxes to check it in. Its egress is closed.
type project struct {
	Input
	t     *testing.T
	files files
	log   *lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func newProject(t *testing.T, content files) *project {
	return newProjectWith(t, egress.Config{}, content)
}

// newProjectWith lets set-up reach the registries of a proxy.
func newProjectWith(t *testing.T, network egress.Config, content files) *project {
	ctx := t.Context()
	mirror, err := worktree.OpenMirror(ctx, t.TempDir(), "1")
	require.NoError(t, err)
	repo, err := mirror.NewRepo(ctx, t.TempDir())
	require.NoError(t, err)
	tree := fstest.MapFS{}
	for name, text := range content {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	base, err := repo.CommitFiles(ctx, tree, "Start", worktree.Signature{})
	require.NoError(t, err)

	ceiling := policy.DefaultCeiling()
	ceiling.Egress = egress.Declaration{}
	for _, registry := range network.Registries {
		ceiling.Egress = ceiling.Egress.WithPresets(registry.Preset)
	}
	rules, err := policy.Load(tree, policy.File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	store, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	own, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	proxy, err := egress.New(network)
	require.NoError(t, err)
	log, redactor := &lockedBuffer{}, redact.New()
	workspaces, err := workspace.NewFactory(workspace.Config{
		Backend: sandboxtest.BackendWith(t, bwrap.Config{Layouts: known.Layouts}), Proxy: proxy, Gates: rules.Gates, Log: log, Redactor: redactor,
		Caches: workspace.NewCaches(store), OwnCaches: workspace.NewCaches(own),
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log.text.String()[max(log.text.Len()-6000, 0):])
		}
	})
	side := sideline.New(sideline.NewCores(2), "side1", "side2")
	t.Cleanup(side.Stop)
	return &project{t: t, files: content, log: log, Input: Input{
		Repository: "owner/name", Repo: repo, Base: base, Head: base, Policy: rules,
		Workspaces: workspaces, WorkspaceID: "checks", Scratch: t.TempDir(), Cache: store, Redactor: redactor, Log: log,
		Side: side,
	}}
}

// swap returns one of the base's files with each pair's first text replaced by its second.
func (p *project) swap(name string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(p.t, p.files[name], pairs[i])
	}
	return strings.NewReplacer(pairs...).Replace(p.files[name])
}

// commit makes the head from edits to the base. An empty one deletes its file.
func (p *project) commit(changes files) {
	var edits []worktree.Edit
	for name, text := range changes {
		edits = append(edits, worktree.Edit{Path: name, Content: []byte(text), Remove: text == ""})
	}
	var err error
	p.Head, err = p.Repo.CommitEdits(p.t.Context(), p.Base, edits, "Change", worktree.Signature{})
	require.NoError(p.t, err)
}

// expect checks a change, whose verdict must start as given.
func (p *project) expect(want string, changes files) Result {
	p.t.Helper()
	p.commit(changes)
	r, err := Run(p.t.Context(), p.Input)
	require.NoError(p.t, err)
	got := headline(r.Evidence)
	require.True(p.t, strings.HasPrefix(got, want), "want %q, got %q\n%+v\n%s", want, got, r.Evidence.Tests, r.Evidence.NotProved)
	for _, run := range r.Evidence.Runs {
		require.Contains(p.t, r.Files, run.Log)
	}
	return r
}

const (
	proven        = "proven, ready: a test fails on the base and passes on the head"
	provenAsNew   = "proven, ready: a new test passes on the head and does not build on the base"
	nothingTells  = "checked, ready: no test tells the base from the head"
	nothingProves = "checked, ready: no test proves the change"
	draft         = "checked, draft: "
	newHarness    = draft + "the change alters how tests are run"
)

func headline(e proof.Evidence) string {
	return fmt.Sprintf("%s, %s: %s", e.Verdict, map[bool]string{true: "ready", false: "draft"}[e.Ready], e.Reason)
}

// runs lists what ran as "way name status", with a mark on those that were cached or repeated.
func runs(r Result) (lines []string) {
	for _, run := range r.Evidence.FoldedRuns() {
		line := fmt.Sprint(run.Way, " ", run.Name, " ", run.Status)
		if run.Cached {
			line += " cached"
		}
		if run.Rerun {
			line += " again"
		}
		if run.Times > 1 {
			line += fmt.Sprint(" ×", run.Times)
		}
		lines = append(lines, line)
	}
	return lines
}

func (p *project) statement(r Result) *proof.Statement {
	return &proof.Statement{
		Evidence: r.Evidence, Repository: p.Repository,
		Base: proof.Revision{Commit: p.Base}, Head: proof.Revision{Commit: p.Head},
	}
}

func (p *project) replay(m *proof.Statement) []string {
	differences, err := Replay(p.t.Context(), m, Input{Repo: p.Repo, Workspaces: p.Workspaces, WorkspaceID: "replay", Scratch: p.t.TempDir()})
	require.NoError(p.t, err)
	return differences
}

func (p *project) open() *workspace.Workspace {
	at, err := p.Repo.At(p.Head)
	require.NoError(p.t, err)
	b, err := p.Workspaces.OpenCheck(p.t.Context(), workspace.Spec{
		Workspace: "own", Source: workspace.Source{Name: p.Repository, Repo: p.Repo, Policy: p.Policy, At: at, Base: p.Base},
	})
	require.NoError(p.t, err)
	p.t.Cleanup(func() { require.NoError(p.t, b.Close()) })
	return b
}
