//go:build slow

package worktree

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(f *fixture) *server {
	program, err := exec.LookPath("git")
	require.NoError(f.t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{
		"GIT_PROJECT_ROOT=" + f.origin, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=app", "GIT_CONFIG_NOSYSTEM=1",
	}}
	s := &server{}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case s.status.Load() != 0:
			http.Error(w, "you sent "+r.Header.Get("Authorization")+" "+password, int(s.status.Load()))
		case password != token:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case s.loseReply.Load() && strings.HasSuffix(r.URL.Path, "/git-receive-pack"):
			backend.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	f.t.Cleanup(listener.Close)
	s.Remote = Remote{URL: listener.URL + "/.git", Token: func(context.Context) (string, error) { return token, nil }}
	return s
}

func TestPushNamesTheHeadThatItExpects(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	s := serve(f)
	first := f.edit(f.base, "a", "1")
	second := f.edit(first, "a", "2")

	require.NoError(t, f.repo.Push(ctx, s.Remote, branch, first, ""))
	require.NoError(t, f.repo.Push(ctx, s.Remote, branch, first, ""), "a repeated push is a success")
	var moved *MovedError
	require.ErrorAs(t, f.repo.Push(ctx, s.Remote, branch, second, ""), &moved)
	assert.Equal(t, first, moved.Actual)
	require.ErrorContains(t, f.repo.Push(ctx, s.Remote, branch, f.edit(f.base, "a", "3"), first), "does not descend")

	s.loseReply.Store(true)
	require.NoError(t, f.repo.Push(ctx, s.Remote, branch, second, first))
	head, err := s.Head(ctx, branch)
	require.NoError(t, err)
	assert.Equal(t, second, head)

	s.loseReply.Store(false)
	f.sh("git update-ref -d " + branch)
	require.ErrorAs(t, f.repo.Push(ctx, s.Remote, branch, f.edit(second, "a", "4"), second), &moved)
	assert.Empty(t, moved.Actual)

	for _, ref := range []string{"refs/heads/trunk", "refs/tags/errand/v1", "refs/heads/errand/../trunk", "HEAD"} {
		require.Error(t, f.repo.Push(ctx, s.Remote, ref, second, f.base), ref)
	}
	assert.Equal(t, f.base+" commit\trefs/heads/trunk", f.sh("git for-each-ref"))
}

func TestRemoteFailuresAreTypedAndHideTheToken(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	s, commit := serve(f), f.edit(f.base, "a", "1")
	basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	fails := func(remote Remote, want error) {
		t.Helper()
		_, fetchErr := f.mirror.Fetch(ctx, remote, "HEAD")
		for _, err := range []error{fetchErr, f.repo.Push(ctx, remote, branch, commit, "")} {
			require.ErrorIs(t, err, want)
			assert.NotContains(t, err.Error(), token)
			assert.NotContains(t, err.Error(), basic)
		}
	}

	_, err := f.mirror.Fetch(ctx, s.Remote, BranchRef("trunk"))
	require.NoError(t, err)
	for _, dir := range []string{filepath.Dir(f.mirror.dir), f.repo.dir} {
		for name, content := range readAll(t, os.DirFS(dir)) {
			assert.False(t, strings.Contains(content, token) || strings.Contains(content, basic), name)
		}
	}
	fails(Remote{URL: s.URL}, ErrAuth)
	for status, want := range map[int32]error{403: ErrAuth, 404: ErrAuth, 429: ErrTemporary, 503: ErrTemporary} {
		s.status.Store(status)
		fails(s.Remote, want)
	}
	for _, address := range []string{"ext::true", "relative/path", strings.Replace(s.URL, "//", "//x:"+token+"@", 1)} {
		_, err := Remote{URL: address}.Head(ctx, "HEAD")
		require.EqualError(t, err, "a git remote must be an HTTP(S) address without credentials, or an absolute path")
	}
}

func TestPushReportsTheRemotesReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo a >a")
	s, commit := serve(f), f.edit(f.base, "a", "1")
	for said, want := range map[string]RejectedError{
		"refusing to allow a GitHub App to create or update workflow .github/workflows/ci.yml": {Workflow: true},
		"GH013: Commits must have verified signatures.":                                        {Unsigned: true},
		"GH013: Cannot create ref due to creations being restricted.":                          {},
	} {
		writeFile(t, f.origin+"/.git/hooks/pre-receive", "#!/bin/sh\necho '"+said+"'; exit 1")
		want.Ref = branch
		want.Reason = "pre-receive hook declined\n" + said
		assert.Equal(t, &want, f.repo.Push(t.Context(), s.Remote, branch, commit, ""))
	}
}
