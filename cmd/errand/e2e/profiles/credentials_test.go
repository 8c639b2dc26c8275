//go:build slow

package profiles

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/bedrock/bedrocktest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestCredentialsChangeUnderARunningServer(t *testing.T) {
	t.Parallel()
	const staging, licence = "staging-value-1234", "licence-value-12345678"
	w := e2e.New(t, e2e.Options{
		Settings: `
secrets: {LICENCE: {credential: licence, repositories: [acme/*], commands: [licensed]}}
profiles: {default: {model: {api_key_credential: model-key}, credentials: {STAGING: {credential: staging}}}}`,
		Repo: githubtest.RepoOptions{Files: map[string]string{
			".github/errand.yml": e2e.Policy + "  licensed: {run: [sh, -c, 'test ${#LICENCE} = 22 && test -z $STAGING'], requires: [LICENCE]}\n",
		}},
		Script: modeltest.Steps(e2e.Fix(modeltest.Bash(`echo "length ${#STAGING}: $STAGING"; env`))...),
	})
	set := func(verb, name, value string) {
		output := w.Type(value+"\n", "credentials", verb, name)
		require.Zero(t, output.Code, output)
		require.NotContains(t, output.String(), value)
	}
	issue := w.Label()
	require.Equal(t, job.NoCredential, w.AwaitJob(1, job.Failed).Reason)
	w.AwaitComment(issue, "errand credentials add model-key")

	require.Contains(t, w.Errand("credentials", "add", "staging", staging).Stderr, "never an argument")
	set("add", "model-key", "a-key-that-was-revoked")
	set("add", "staging", staging)
	set("add", "licence", licence)
	issue.Comment(w.Maintainer, "/errand retry")
	require.Equal(t, job.ModelFailed, w.AwaitJob(2, job.Failed).Reason)

	set("rotate", "model-key", e2e.ModelKey)
	issue.Comment(w.Maintainer, "/errand retry")
	done := w.AwaitJob(3, job.Succeeded)
	require.Equal(t, proof.Proven, done.Results[0].Verdict)
	require.Contains(t, latest(w).Text(), "length 18: [redacted]")
	require.NotContains(t, latest(w).Text(), "LICENCE=")
	require.Equal(t, []string{"LICENCE", "STAGING (staging)"}, newestProof(w).Credentials)

	require.Contains(t, w.Must("credentials", "remove", "staging"), "still named by profiles.default.credentials.STAGING")
	listed := w.Must("credentials", "list")
	require.Regexp(t, `model-key +2 .* profiles.default.model`, listed)
	shown := listed + w.Must("credentials", "list", "--json") + w.Must("jobs", "logs", done.ID) + w.ServerLog() + string(latest(w).Body)
	for _, value := range []string{staging, licence, e2e.ModelKey} {
		require.NotContains(t, shown, value)
	}
}

func TestAJobOnBedrock(t *testing.T) {
	t.Parallel()
	const id = "eu.anthropic.claude-sonnet-5-5-v1:0"
	scripted := modeltest.New("", modeltest.Steps(e2e.Fix(modeltest.Bash("env").FailingFirst(modeltest.CutStream()))...))
	server := httptest.NewServer(&bedrocktest.Server{ModelID: id, Model: scripted})
	t.Cleanup(server.Close)
	w := e2e.New(t, e2e.Options{Env: bedrocktest.Environment(), Repo: naming("aws"), Settings: fmt.Sprintf(
		"profiles: {aws: {model: {provider: bedrock, name: %q, region: %s, base_url: %q, prices: {input: 2, output: 10}}}}",
		id, bedrocktest.Region, server.URL)})
	w.Label()
	require.Equal(t, proof.Proven, w.AwaitJob(1, job.Succeeded).Results[0].Verdict)

	used := newestProof(w).Model
	require.Equal(t, []any{"bedrock", id, 4, false}, []any{used.Provider, used.Name, used.Turns - len(scripted.Reviews()), used.Unpriced}, "the cut turn counts too")
	require.Empty(t, w.Model.Requests())
	require.Contains(t, scripted.Requests()[3].Text(), "PATH=")
	require.NotContains(t, scripted.Requests()[3].Text(), "AWS_")
}
