//go:build slow

package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func openFolder(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

func TestManifest(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, sandboxtest.Backend(t), project, `
setup: {run: [cp, config/dev.env, copied]}
commands:
	test: {run: [sh, -c, 'echo "1..1"; echo "ok 1 - $PWD/src/app/x $(cat copied) $(ls /mnt)"'], report: tap}
`).withCaches(), t.Context()
	docs := newSource(t, "owner/docs", "echo guide >guide.md", "base: main")
	data, drop, exported := openFolder(t), openFolder(t), filepath.Join(t.TempDir(), "docs")
	require.NoError(t, os.WriteFile(filepath.Join(data, "rows"), []byte("rows\n"), 0o644))
	require.NoError(t, docs.Repo.Export(ctx, docs.Base, exported))
	f.config.Declaration = Declaration{
		Spec: sandbox.Spec{
			Root: "/src/app", Env: []string{"STAGE=dev", "CI=no", "PATH=/home/errand/bin:$PATH"},
			Accounts: sandbox.Accounts{Users: []string{"other"}, RunAs: "builder", Groups: []sandbox.Group{{Name: "staff", Members: []string{"builder"}}}},
			Grants:   []sandbox.Grant{{HostPath: data, GuestPath: "/mnt/data", ReadOnly: true}, {HostPath: drop, GuestPath: "/mnt/drop"}},
		},
		Entries: []Entry{
			{Path: "/workspace/config/dev.env", Files: []File{{Mode: 0o644, Content: []byte("declared\n")}}},
			{Path: "/workspace/scratch", Ephemeral: true, Files: []File{{Mode: fs.ModeDir | 0o755}}},
			{Path: "/home/errand/bin/hello", Files: []File{{Mode: 0o755, Content: []byte("#!/bin/sh\necho hello $STAGE $CI")}}},
			{Path: "/workspace/ref/docs", Commit: docs.Base, Folder: func(context.Context) (string, error) { return exported, nil }},
		},
	}
	w := f.agent()
	assert.Equal(t, "/src/app\nbuilder staff builder\n1000\nhello dev no\nguide\nrows", f.shell(w, `
		pwd -P; echo $(id -un) $(id -gn) $(stat -c %U code); id -u other; hello; cat ref/docs/guide.md /mnt/data/rows
		for sealed in ref/docs /workspace/ref/docs /mnt/data; do if touch $sealed/x 2>/dev/null; then exit 1; fi; done
		echo out >/mnt/drop/out; echo changed >config/dev.env; touch scratch/x; ln -s $PWD/code scratch/link`))
	assert.FileExists(t, filepath.Join(drop, "out"))
	for _, name := range []string{"code", "/workspace/code", "/src/app/code", "scratch/link"} {
		content, err := w.ReadFile(ctx, name)
		require.NoError(t, err, name)
		assert.Equal(t, "base\n", string(content))
	}
	capture, err := w.Capture(ctx, f.spec.At)
	require.NoError(t, err)
	assert.False(t, capture.Changed, "entries are no part of the change")
	assert.Equal(t, []string{stateDir, "/workspace/scratch", "/workspace/ref/docs"}, Snapshots{}.scope(w).Exclude[:3])
	require.NoError(t, w.Close())
	w = f.agent()
	assert.Equal(t, "changed", f.shell(w, "cat config/dev.env"))
	require.NoError(t, w.Close())

	w = f.check()
	assert.Contains(t, string(f.run(w, "test").Reports[0].Data), "ok 1 - /workspace/src/app/x declared data\n",
		"a check has the entries as declared, and no grant that a job can write")
	require.NoError(t, w.Close())
	f.spec.At = f.head("config/dev.env", "committed")
	_, err = f.factory().OpenCheck(ctx, f.spec)
	require.ErrorContains(t, err, "would replace the repository's own config/dev.env")
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	t.Parallel()
	grant := func(host, guest string) sandbox.Spec {
		return sandbox.Spec{Grants: []sandbox.Grant{{HostPath: host, GuestPath: guest, ReadOnly: true}}}
	}
	dir, member := openFolder(t), []string{"dev"}
	twoGroups := sandbox.Accounts{RunAs: "dev", Groups: []sandbox.Group{{Name: "a", Members: member}, {Name: "b", Members: member}}}
	mounted, unmounted := sandboxtest.Backend(t), sandboxtest.BackendWithoutMounts(t)
	for _, refusal := range []struct {
		backend sandbox.Backend
		spec    sandbox.Spec
		code    sandbox.Code
		says    string
	}{
		{unmounted, sandbox.Spec{Root: "/app"}, sandbox.CodeUnsupported, "cannot put the workspace at another root"},
		{unmounted, grant(dir, "/mnt/x"), sandbox.CodeUnsupported, "cannot grant paths"},
		{mounted, sandbox.Spec{Accounts: twoGroups}, sandbox.CodeUnsupported, "one group"},
		{mounted, sandbox.Spec{Accounts: sandbox.Accounts{RunAs: "root"}}, sandbox.CodeInvalid, "belongs to the sandbox"},
		{mounted, sandbox.Spec{Accounts: sandbox.Accounts{Users: []string{"a:0"}}}, sandbox.CodeInvalid, "no name for a user"},
		{mounted, sandbox.Spec{Root: "/usr/src"}, sandbox.CodeInvalid, "overlaps /usr"},
		{mounted, grant(dir, "/workspace/x"), sandbox.CodeInvalid, "overlaps /workspace"},
		{mounted, grant(dir+"/missing", "/mnt/x"), sandbox.CodeNotFound, "remove the grant"},
		{mounted, grant(filepath.Dir(dir), "/mnt/x"), sandbox.CodeInvalid, "no sandbox may see"},
	} {
		err := sandbox.Try(t.Context(), refusal.backend, refusal.spec, nil)
		require.ErrorContains(t, err, refusal.says)
		assert.Equal(t, refusal.code, sandbox.CodeOf(err), refusal.says)
	}
}
