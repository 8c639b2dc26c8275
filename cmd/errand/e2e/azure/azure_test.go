//go:build slow && linux

// Package azure runs the built program against the fake of Azure Container Apps Sandboxes.
package azure

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/sandbox/azure/azuretest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// signedIn returns an environment in which azidentity asks only the Azure CLI, and that gives the fake's token.
func signedIn(t *testing.T) []string {
	dir := t.TempDir()
	token := fmt.Sprintf(`{"accessToken": %q, "expires_on": %d}`, azuretest.Token, time.Now().Add(time.Hour).Unix())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "az"), []byte("#!/bin/sh\necho '"+token+"'\n"), 0o700))
	return []string{"AZURE_TOKEN_CREDENTIALS=AzureCLICredential", "PATH=" + dir + ":" + os.Getenv("PATH")}
}

func settings(fake *azuretest.Server) string {
	return fmt.Sprintf("sandbox: {backend: azure, min_isolation: microvm, azure: {subscription: %s, resource_group: %s, group: %s, endpoint: %q, snapshots: true}}\n",
		azuretest.Subscription, azuretest.ResourceGroup, azuretest.Group, fake.URL)
}

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	// Otherwise the killed server's guest would keep its machine for a minute.
	fake := azuretest.Start(t, azuretest.Quirks{EndsInput: true})
	w, _ := e2e.MainJob(t, e2e.OnBackend{
		Backend: "azure", Isolation: "microvm", Settings: settings(fake), Env: signedIn(t), Check: `test "$(id -un)" = errand`,
	})
	assert.Empty(t, fake.Sandboxes())
	assert.Equal(t, 1, fake.Snapshots())
	assert.Positive(t, fake.Count("POST /sandboxes/{id}/resume"))
	report := w.Errand("doctor").Stdout
	assert.Contains(t, report, "has not been run on Azure")
	assert.Contains(t, report, "azure gives the isolation microvm")
}

func TestAJobOutlivesADroppedWebSocket(t *testing.T) {
	t.Parallel()
	fake, sleeper := azuretest.Start(t, azuretest.Quirks{}), e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Settings: settings(fake), Env: signedIn(t), Script: modeltest.Steps(
		e2e.Mend(), modeltest.Bash("echo once >> README.md; "+sleeper.String()), e2e.Ask(),
	)})
	w.Label()
	w.Await("the command to start", sleeper.Running)
	first := sleeper.PIDs()[0]
	fake.DropStreams()
	w.Await("it to be ended, and to start again", func() bool { now := sleeper.PIDs(); return len(now) == 1 && now[0] != first })
	sleeper.Wake()
	waiting := w.AwaitJob(1, job.Waiting)

	assert.Contains(t, w.Must("jobs", "patch", waiting.ID), " # Widgets\n+once\ndiff")
	assert.Len(t, w.Model.Requests(), 3, "no stored turn is asked for again")
	assert.Equal(t, "Stopped", fake.Sandboxes()[0].State, "a job that waits costs no processor")
}
