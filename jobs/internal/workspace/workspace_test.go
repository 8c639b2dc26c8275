package workspace

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const installing = `
setup: {run: [sh, -ec, "grep -qv broken deps.lock; mkdir -p vendor; cp deps.lock vendor/installed; echo run >>~/runs"]}
commands:
	test: {run: [cat, vendor/installed, code]}
`

const project = "echo v1 >deps.lock; echo base >code"

func TestAgentResumesWithItsWork(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, project, installing)
		w := f.agent()
		f.shell(w, "echo broken >deps.lock; git add -A; git commit -qm unfinished; echo work >new")
		capture, err := w.Capture(t.Context(), f.spec.At)
		require.NoError(t, err)
		changes, err := f.spec.Repo.Changes(t.Context(), f.spec.Base, capture.Commit)
		require.NoError(t, err)
		assert.Len(t, changes, 2, "what set-up installed is no part of the change")
		require.NoError(t, w.Close())

		f.spec.At = capture.Checkpoint
		w = f.agent()
		assert.Equal(t, "run\nv1\nbroken\nwork", f.shell(w, "cat ~/runs vendor/installed deps.lock new"))
		capture, err = w.Capture(t.Context(), f.spec.At)
		require.NoError(t, err)
		assert.False(t, capture.Changed)
	})
}

func TestCheckIsFreshAndFollowsItsLockFile(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, backend, project, installing), t.Context()
		w := f.check()
		f.shell(w, "touch ~/planted")
		require.NoError(t, w.Close())

		f.spec.At = f.head("code", "head\n")
		w = f.check()
		assert.Equal(t, "v1\nhead\n", string(f.run(w, "test").Log))
		assert.Equal(t, "run", f.shell(w, "test ! -e ~/planted; cat ~/runs"))
		require.NoError(t, w.Close())
		f.spec.At = f.head("deps.lock", "v2\n")
		w = f.check()
		assert.Equal(t, "v2\nbase\n", string(f.run(w, "test").Log))

		require.NoError(t, w.Remove(ctx))
		left, err := backend.List(ctx)
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestMissingTools(t *testing.T) {
	t.Parallel()
	backend := sandboxtest.Backend(t)
	for policyFile, want := range map[string]MissingToolError{
		"setup: {run: [no-such-tool]}":                               {Program: "no-such-tool", For: "set-up"},
		"services: {db: {run: [sleep, '9'], ready: [no-such-tool]}}": {Program: "no-such-tool", For: "the service db"},
		"commands: {test: {run: [no-such-tool]}}":                    {Program: "no-such-tool", For: "the command test"},
		"commands: {test: {run: [./code]}}":                          {Program: "./code", For: "the command test"},
	} {
		f := newFixture(t, backend, project, policyFile)
		_, err := f.factory().OpenAgent(t.Context(), f.spec)
		var missing *MissingToolError
		require.ErrorAs(t, err, &missing, policyFile)
		assert.Equal(t, want, *missing)
	}

	f := newFixture(t, backend, project, "commands: {test: {run: [scripts/test]}, lint: {run: [absent], required: false}}")
	w := f.check()
	for _, name := range []string{"test", "lint"} {
		result := f.run(w, name)
		assert.Equal(t, CouldNotStart, result.Status)
		assert.NotZero(t, result.ExitCode)
	}
}

func TestEgressIsPerCommand(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		registry := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(out, "package")
		}))
		defer registry.Close()
		host := strings.TrimPrefix(registry.URL, "http://")
		get := "[curl, -fsS, --noproxy, '', '" + registry.URL + "']"
		f, ctx := newFixture(t, backend, project, "setup: {run: "+get+"}\ncommands:\n"+
			"\tclosed: {run: "+get+"}\n\topen: {run: "+get+", egress: ['"+host+"']}"), t.Context()
		decisions := make(chan string, 16)
		f.config.OnEgress = func(purpose string, d egress.Decision) { decisions <- purpose + ": " + string(d.Reason) }

		factory := f.factory()
		_, err := factory.OpenAgent(ctx, f.spec)
		var failed *SetupError
		require.ErrorAs(t, err, &failed)
		assert.Equal(t, []string{host}, failed.Blocked)
		assert.Contains(t, failed.Tail, "403")
		assert.Equal(t, "setup: egress is closed", <-decisions)

		require.NoError(t, factory.Grant(host))
		w := f.opened(factory.OpenAgent(ctx, f.spec))
		assert.Equal(t, "setup: on the allowlist", <-decisions, "a set-up that failed runs again")
		assert.Equal(t, "package", f.shell(w, "curl -fsS --noproxy '' "+registry.URL))
		assert.Equal(t, "agent: on the allowlist", <-decisions)
		assert.Equal(t, []string{host}, f.run(w, "closed").Blocked)
		assert.Equal(t, "package", string(f.run(w, "open").Log))
		assert.Equal(t, 2, factory.Record().EgressVerified)
	})
}

type failingProbe struct{ Proxy }

func (failingProbe) Verify(context.Context, egress.Sandbox) error { return egress.ErrUnverified }

func TestGatesFailClosed(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, sandboxtest.Backend(t), project, `
setup: {run: [echo, set-up ran]}
commands:
	guarded: {run: ["true"], requires: [require_verified_egress]}
	deploy: {run: [sh, -c, 'echo "key=$DEPLOY_KEY"'], requires: [DEPLOY_KEY]}
`), t.Context()
	f.config.Proxy = failingProbe{f.config.Proxy}
	factory := f.factory()
	_, err := factory.OpenCheck(ctx, f.spec)
	require.ErrorIs(t, err, ErrEgressUnverified)
	assert.Equal(t, 1, factory.Record().EgressUnverified)
	assert.NotContains(t, f.log.String(), "set-up ran")

	f.config.Gates.RequireVerifiedEgress = false
	f.config.Gates.AllowCreate = false
	_, err = f.factory().OpenAgent(ctx, f.spec)
	require.ErrorIs(t, err, ErrNoWorkspace)

	w := f.check()
	assert.Equal(t, Refused, f.run(w, "guarded").Status)
	assert.Contains(t, f.run(w, "deploy").Detail, "has not granted")
	require.NoError(t, w.Close())

	f.config.Secrets = map[string]string{"DEPLOY_KEY": "a-granted-value"}
	w = f.agent()
	assert.Empty(t, f.shell(w, `echo "${DEPLOY_KEY-}"`))
	assert.Empty(t, w.factory.Record().Secrets)
	assert.Equal(t, "key=[redacted]\n", string(f.run(w, "deploy").Log))
	assert.Equal(t, []string{"DEPLOY_KEY"}, w.factory.Record().Secrets)
	assert.NotContains(t, f.log.String(), "a-granted-value")
}

func TestServices(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, project, `
services:
	db: {run: [sh, -c, "touch db.data; echo $$ >/tmp/pid; exec sleep 600"], ready: [test, -s, /tmp/pid]}
`)
		for range 2 {
			w := f.agent()
			f.shell(w, "kill -0 $(cat /tmp/pid)")
			capture, err := w.Capture(t.Context(), f.spec.At)
			require.NoError(t, err)
			assert.False(t, capture.Changed)
			require.NoError(t, w.Close())
		}

		var failed *SetupError
		service := &f.spec.Policy.Services[0]
		service.Run = []string{"sh", "-c", "echo port in use; exit 3"}
		_, err := f.factory().OpenCheck(t.Context(), f.spec)
		require.ErrorAs(t, err, &failed)
		assert.Equal(t, []string{"db", "exit code 3", "port in use"}, []string{failed.Service, failed.Reason, failed.Tail})

		service.Run = []string{"sleep", "600"}
		f.config.ServiceTimeout = 50 * time.Millisecond
		_, err = f.factory().OpenCheck(t.Context(), f.spec)
		require.ErrorContains(t, err, "not ready within 50ms")
	})
}

func TestSeveralRepositories(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, backend, project, installing), t.Context()
		lib := newSource(t, "owner/lib", "echo v7 >deps.lock; echo lib >code", installing)
		f.spec.Others = []Source{lib, newSource(t, "other/lib", "touch readme", "base: dev")}
		w := f.agent()
		checkouts := w.Checkouts()
		assert.Equal(t, "/home/errand/repos/other-lib", checkouts[2].Dir())

		require.NoError(t, w.WriteFile(ctx, "/home/errand/repos/lib/code", []byte("edited")))
		result, err := checkouts[1].Run(ctx, lib.Policy.Commands[0])
		require.NoError(t, err)
		assert.Equal(t, "v7\nedited", string(result.Log))
		for i, source := range []Source{f.spec.Source, lib} {
			capture, err := checkouts[i].Capture(ctx, source.At)
			require.NoError(t, err)
			assert.Equal(t, i == 1, capture.Changed)
		}
	})
}

func TestFileCalls(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, backend, project, installing), t.Context()
		w := f.agent()
		require.NoError(t, w.WriteFile(ctx, "src/new", []byte("one\n-v1\n")))
		require.NoError(t, w.RemoveFile(ctx, "code"))
		for dir, want := range map[string][]string{
			".": {"deps.lock", "src/new"}, "/workspace/src/": {"src/new"}, "vendor": {"vendor/installed"},
		} {
			files, err := w.List(ctx, dir)
			require.NoError(t, err)
			assert.Equal(t, want, files, dir)
		}

		_, err := w.ReadFile(ctx, "../etc/passwd")
		assert.Equal(t, sandbox.CodeOutside, sandbox.CodeOf(err))
		assert.Equal(t, sandbox.CodeNotFound, sandbox.CodeOf(w.RemoveFile(ctx, "code")))

		f.spec.Policy.Agent.Shell = false
		result, err := w.Shell(ctx, "true", 0)
		require.NoError(t, err)
		assert.Equal(t, Refused, result.Status)
		for _, name := range []string{".git/config", "/home/errand/.gitconfig"} {
			assert.Equal(t, sandbox.CodeOutside, sandbox.CodeOf(w.WriteFile(ctx, name, nil)), name)
		}
	})
}

func TestToolchains(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, "commands: {test: {run: [go, test]}, other: {run: [cat]}}")
	found, err := f.check().Toolchains(t.Context())
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Regexp(t, `^git version 2`, found[0].Version)
	assert.Regexp(t, `^go version go1`, found[1].Version)
}
