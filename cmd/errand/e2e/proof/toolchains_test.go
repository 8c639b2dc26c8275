//go:build slow

package proof

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/condatest"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAFetchedToolchainIsDisclosedAndReplayed(t *testing.T) {
	t.Parallel()
	node := func(version string) condatest.Package {
		return condatest.Package{Name: "nodejs", Version: version, Files: map[string]string{"bin/node": "#!/bin/sh\necho v" + version}}
	}
	channel := condatest.New(t, node("92.1.0"))
	w := e2e.New(t, e2e.Options{
		Settings: "sandbox: {fetch_toolchains: true, toolchain_channel: '" + channel.URL + "'}",
		Repo:     githubtest.RepoOptions{Files: map[string]string{".nvmrc": "91\n", "test/node.sh": `[ "$(node --version)" = v92.1.0 ]`}},
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	pull := w.Pull()
	assert.Contains(t, pull.View().Body, "asks for node 91, but the commands had 92.1.0")
	statement, dir := w.Proof(w.Repo, pull.View().HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Empty(t, statement.BaseFailures)
	requireFitsSchema(t, dir)
	at := slices.IndexFunc(statement.Toolchains, func(t proof.Toolchain) bool { return t.Fetched != nil })
	require.GreaterOrEqual(t, at, 0)
	assert.Equal(t, channel.SHA256("nodejs", "92.1.0"), statement.Toolchains[at].Fetched.Packages[0].SHA256)

	channel.Publish(node("91.0.0"))
	output, err := w.Command("verify", "--key", w.KeyFile(), "--replay", pull.View().URL).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "The replay agrees")
	assert.NotContains(t, string(output), "The proof asks for")
}
