package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// link lets the repository have what its own folder holds, and nothing else.
func (f *fixture) link(home Source) {
	f.repo.SetLinks(Links{Home: home, Trusted: f.base, Reach: func(context.Context, string) (Source, error) { return Source{}, ErrNotReadable }})
}

func (f *fixture) linked(commit string) Linked {
	linked, err := f.repo.Linked(f.t.Context(), commit)
	require.NoError(f.t, err)
	return linked
}

func TestSubmodulesAreCheckedOutAndStayOutOfTheChange(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, `away=`+t.TempDir()+`; sub() { git -c protocol.file.allow=always submodule -q "$@"; }
			for name in inner library; do git init -q $away/$name; (cd $away/$name; echo $name >file; git add -A; git commit -qm one); done
			(cd $away/library; sub add $away/inner deep; git commit -qm two)
			sub add $away/library 'third party'; sub update --init --recursive; echo a >a
			mkdir gone; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,gone
			printf '[submodule "gone"]\npath = gone\nurl = git@example.invalid:a/b.git\n' >>.gitmodules`)
		f.link(Unauthenticated(f.origin))
		assert.Regexp(t, `^\[gone \(the clone lacks .*\)\]$`, fmt.Sprint(f.linked(f.base).Empty))

		j := f.start(backend, f.base)
		assert.Equal(t, "library\ninner", j.agent("cat 'third party/file' 'third party/deep/file'; git status -s; git submodule -q update --init 'third party'"))
		j.agent("echo built >'third party/out.o'; echo b >a; git commit -qam edit")
		assert.Equal(t, []string{"a"}, j.changed())

		moved := f.commit("cd 'third party'; echo newer >file; git commit -qam three; cd ..")
		conflicts, err := j.tree.StartMerge(t.Context(), j.last, moved)
		require.NoError(t, err)
		assert.Empty(t, conflicts)
		assert.Equal(t, "newer\ninner", j.agent("cat 'third party/file' 'third party/deep/file'"))
		paths, err := f.repo.ChangedPaths(t.Context(), moved, j.capture().Commit)
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, paths)

		// A job that may not read it finds nothing of it in the same workspace.
		f.repo.SetLinks(Links{Home: Source{Address: "https://example.invalid/a/b.git"}, Trusted: moved})
		f.repo.links.Reach = func(context.Context, string) (Source, error) { return Source{}, ErrNotReadable }
		j.restore()
		assert.Empty(t, j.agent("ls -A 'third party'"))
	})
}

func TestSubmodulesAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"../lib.git":                          "http://hub.test:8080/acme/lib.git",
		"../../other/lib":                     "http://hub.test:8080/other/lib",
		"git@hub.test:other/lib.git":          "http://hub.test:8080/other/lib.git",
		"ssh://git@elsewhere.test:22/a/b.git": "https://elsewhere.test/a/b.git",
		"https://me:secret@elsewhere.test/a":  "https://elsewhere.test/a",
		"http://hub.test:9/a/b":               "http://hub.test:9/a/b",
		"/srv/lib":                            "",
		"file:///srv/lib":                     "",
		"--upload-pack=x":                     "",
	} {
		got, ok := resolveAddress("http://hub.test:8080/acme/app.git", address)
		if assert.Equal(t, want != "", ok, address) && ok {
			assert.Equal(t, want, got)
		}
	}
}

func FuzzResolveAddress(f *testing.F) {
	f.Add("git@hub.test:other/lib.git")
	f.Add("../lib")
	f.Fuzz(func(t *testing.T, address string) {
		if got, ok := resolveAddress("https://hub.test/acme/app.git", address); ok {
			assert.Regexp(t, `^https?://[^/@]+/`, got)
		}
	})
}

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func pointTo(name, content string) string {
	return fmt.Sprintf("printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%s\\nsize %d\\n' >%s\n", oidOf(content), len(content), name)
}

// lfsServer serves contents by their ids, as the batch API does, to one token.
func lfsServer(t *testing.T, contents map[string]string) Source {
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	routes.HandleFunc("POST /acme/app.git/info/lfs/objects/batch", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Objects []lfsObject }
		_, token, _ := r.BasicAuth()
		if token != "reader" || r.Header.Get("Accept") != lfsMediaType || json.NewDecoder(r.Body).Decode(&asked) != nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		var objects []any
		for _, o := range asked.Objects {
			answer := map[string]any{"oid": o.OID, "error": map[string]any{"code": 404}}
			if contents[o.OID] != "" {
				download := lfsAction{server.URL + "/storage/" + o.OID, map[string]string{"Signature": "signed"}}
				answer = map[string]any{"oid": o.OID, "actions": map[string]any{"download": download}}
			}
			objects = append(objects, answer)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"objects": objects}))
	})
	routes.HandleFunc("GET /storage/", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "signed", r.Header.Get("Signature"))
		assert.Empty(t, r.Header.Get("Authorization"))
		fmt.Fprint(w, contents[path.Base(r.URL.Path)])
	})
	remote := Remote{URL: server.URL + "/acme/app.git", Token: func(context.Context) (string, error) { return "reader", nil }}
	return Source{Address: remote.URL, Fetching: func(_ context.Context, exchange func(Remote) error) error { return exchange(remote) }}
}

func TestLFSFilesHaveTheirContentAndAreCapturedAsPointers(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, "echo '*.bin filter=lfs -text' >.gitattributes; echo a >a\n"+
			pointTo("data.bin", "the data")+pointTo("lost.bin", "lost")+pointTo("forged.bin", "honest")+pointTo("pointer.txt", "the data"))
		f.link(lfsServer(t, map[string]string{oidOf("the data"): "the data", oidOf("honest"): "forged"}))
		assert.Equal(t, Linked{HasLFS: true, Pointers: []string{"forged.bin", "lost.bin"}}, f.linked(f.base))

		j := f.start(backend, f.base)
		assert.Equal(t, "the dataversion", j.agent("cat data.bin; head -c 7 lost.bin; touch *; git status -s"))
		j.agent("echo b >a; git add -A; git commit -qm edit; touch data.bin")
		assert.Equal(t, []string{"a"}, j.changed())

		j.agent("echo more >>data.bin")
		assert.ErrorContains(t, f.repo.Validate(t.Context(), f.base, j.capture().Commit, Limits{}), `"data.bin" is stored in Git LFS`)
		assert.Equal(t, "the data", j.agent("git checkout -q -- data.bin; cat data.bin"))
		assert.Equal(t, []string{"a"}, j.changed())
	})
}

func TestALocalRepositoryGivesItsOwnLFSFiles(t *testing.T) {
	t.Parallel()
	object := ".git/lfs/" + lfsObject{OID: oidOf("mine")}.name()
	f := newFixture(t, "echo '*.bin filter=lfs' >.gitattributes; mkdir -p "+path.Dir(object)+"; printf mine >"+object+"\n"+pointTo("a.bin", "mine"))
	f.link(Unauthenticated(f.origin))
	assert.Equal(t, Linked{HasLFS: true}, f.linked(f.base))
}

func TestHooksThatSetUpInstalledOutlastARestore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	j := f.start(sandboxtest.Backend(t), f.base)
	j.agent(`test -d .git/hooks; mkdir .hooks; printf '#!/bin/sh\necho ran >>~/hook\n' >.hooks/pre-commit
		chmod +x .hooks/*; git config core.hooksPath .hooks`)
	require.NoError(t, j.tree.IgnoreLeftovers(t.Context(), j.last, nil))
	j.agent("echo lost >b")
	require.True(t, j.restore())
	assert.Equal(t, "ran", j.agent("echo c >b; git commit -qam edit; cat ~/hook"))
	assert.Equal(t, []string{"b"}, j.changed())
	assert.Equal(t, "ran", j.agent("cat ~/hook"))
}
