//go:build slow

package workspaces

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// tarball is an npm package that adds two numbers.
func tarball(t *testing.T) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, content := range map[string]string{
		"package/package.json": `{"name": "adder", "version": "1.0.0"}`, "package/index.js": "module.exports = (a, b) => a + b\n",
	} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

func TestASecondJobDownloadsNoDependency(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	adder := tarball(t)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/adder/-/adder-1.0.0.tgz" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(adder)
	}))
	defer registry.Close()
	sum := sha512.Sum512(adder)
	lock := fmt.Sprintf(`{"name": "widgets", "lockfileVersion": 3, "packages": {
		"": {"name": "widgets", "dependencies": {"adder": "1.0.0"}},
		"node_modules/adder": {"version": "1.0.0", "integrity": "sha512-%s", "resolved": "%s/adder/-/adder-1.0.0.tgz"}}}`,
		base64.StdEncoding.EncodeToString(sum[:]), registry.URL)

	thinking := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{
		Env:      []string{"npm_config_registry=" + registry.URL},
		Settings: "limits: {revert_time: 0}\negress: {private_addresses: ['" + strings.TrimPrefix(registry.URL, "http://") + "']}",
		Repo: githubtest.RepoOptions{Files: map[string]string{
			".github/errand.yml": "", "package-lock.json": lock, "sum.js": "module.exports = (a, b) => require('adder')(a, b) + 1\n",
			"package.json":      `{"name": "widgets", "dependencies": {"adder": "1.0.0"}, "scripts": {"test": "node --test"}}`,
			"test/runs.test.js": "require('node:test')('runs', () => { require('../sum')(1, 1) })\n",
		}},
		Script: modeltest.Steps(
			modeltest.Bash(`node -p "'the dependency gives ' + require('adder')(2, 2)"; echo 'throw 1' >node_modules/adder/index.js`).After(thinking),
			modeltest.WriteFile("sum.js", "module.exports = require('adder')\n").And(modeltest.WriteFile("test/sum.test.js",
				"require('node:test')('adds', () => require('node:assert').equal(require('../sum')(2, 2), 4))\n")),
			e2e.Finish()),
	})
	w.Label()
	<-thinking.Reached()
	assert.Empty(t, listing(w).Workspaces, "no sandbox has started before the first tool call")
	downloads := requests.Load()
	require.NotZero(t, downloads)
	thinking.Open()
	first := w.AwaitJob(1, job.Succeeded)
	assert.Equal(t, proof.Proven, first.Results[0].Verdict, "the checks have the dependency, not what the agent made of it")

	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Branch: "main", Message: "Explain", Files: map[string]string{"README.md": "# Adds\n"}})
	require.NoError(t, err)
	w.Stop()
	w.Start()
	w.Label()
	second := w.AwaitJob(2, job.Succeeded)
	assert.Equal(t, proof.Proven, second.Results[0].Verdict)
	log := w.Must("jobs", "logs", second.ID)
	assert.Contains(t, log, "the dependency gives 4")
	assert.Equal(t, 2, strings.Count(log, "$ npm ci"), "once for each side, which the mixed trees share:\n%s", log)
	assert.Equal(t, downloads, requests.Load())
}

func TestSetUpRunsOnceForEachTreeOverRepairRounds(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{
			".github/errand.yml": e2e.Policy + "setup: {run: [sh, -c, 'cat migrations/* | sh -e']}\n", "migrations/1": "true\n",
		}},
		// The pause gives the second round another second for its commit.
		Script: modeltest.Steps(
			modeltest.WriteFile("migrations/2", "false\n"), e2e.Finish(), modeltest.Bash("sleep 1"), e2e.Finish(), e2e.Finish()),
	})
	w.Label()
	done := w.AwaitJob(1, job.Succeeded)
	assert.False(t, done.Results[0].Ready)
	assert.Len(t, w.Model.Requests(), 5)
	log := w.Must("jobs", "logs", done.ID)
	assert.Equal(t, 2, strings.Count(log, "# setup"), "once for the base, and once for the head:\n%s", log)
}
