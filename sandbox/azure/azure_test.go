//go:build slow && linux && !live

package azure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/azure/azuretest"
	"github.com/errand-bot/errand/sandbox/internal/launch"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// on returns a backend, as another server would have it at each call.
func on(t *testing.T, fake *azuretest.Server, adjust ...func(*Config)) *Backend {
	config := Config{
		Subscription: azuretest.Subscription, ResourceGroup: azuretest.ResourceGroup, Group: azuretest.Group, Endpoint: fake.URL,
		Credential: azuretest.Credential{}, Disk: azuretest.PublicDisk, CPUs: 2, MemoryBytes: 4 << 30, DiskBytes: 20 << 30,
	}
	for _, change := range adjust {
		change(&config)
	}
	backend, err := New(config)
	require.NoError(t, err)
	return backend
}

func withSnapshots(c *Config) { c.Snapshots = true }

func fakeAzure(t *testing.T, quirks azuretest.Quirks) *azuretest.Server {
	t.Parallel()
	return azuretest.Start(t, quirks)
}

func TestConformance(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{})
	t.Cleanup(func() {
		assert.Empty(t, fake.Sandboxes())
		assert.Equal(t, 1, fake.Snapshots(), "only the one from which sandboxes start")
	})
	backend := on(t, fake, withSnapshots)
	require.NoError(t, sandbox.Try(t.Context(), backend, sandbox.Spec{}, nil))
	sandboxtest.Conformance(t, backend)
}

func TestAWorkspaceIsCreatedClosedThenStoppedResumedAndDeleted(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{WrapsLists: true})
	backend := on(t, fake, func(c *Config) { c.DiskID = azuretest.PrivateDisk })
	spec := sandbox.Spec{Workspace: strings.Repeat("long.", 25), Limits: sandbox.Limits{MemoryBytes: 8 << 30}}
	box := sandboxtest.Open(t, backend, spec)
	sandboxtest.Shell(t, box, `echo work >kept; test -z "$`+azuretest.PlatformVariable+`"`)
	assert.Equal(t, sandbox.HeldLimit{Resource: sandbox.Memory, Value: 4 << 30, By: sandbox.ByMachine}, box.Held().Limit(sandbox.Memory))
	made := fake.Sandboxes()[0]
	assert.Equal(t, azuretest.PrivateDisk, made.Source.Disk.ID)
	assert.Equal(t, &azuretest.Resources{CPU: "2000m", Memory: "4096Mi", Disk: "20480Mi"}, made.Resources)
	assert.Equal(t, &azuretest.EgressPolicy{DefaultAction: "Deny", Inspection: "Full"}, made.Egress)

	require.NoError(t, box.Close())
	assert.Equal(t, "Stopped", fake.Sandboxes()[0].State)
	uploads := fake.Count("PUT /sandboxes/{id}/files")
	box = sandboxtest.Open(t, on(t, fake), spec)
	assert.Equal(t, "work\n", sandboxtest.Shell(t, box, "cat kept"))
	assert.Equal(t, uploads, fake.Count("PUT /sandboxes/{id}/files"))
	require.NoError(t, box.Close())

	fake.Add(map[string]string{"team": "another"})
	for i := range pageSize {
		labels := ofWorkspace(fmt.Sprint("other-", i))
		labels.setWorkspace(fmt.Sprint("other-", i))
		fake.Add(labels)
	}
	listed, err := backend.List(t.Context())
	require.NoError(t, err)
	require.Len(t, listed, pageSize+1, "every page, and nobody else's")
	assert.Equal(t, spec.Workspace, listed[0].ID)
	require.NoError(t, backend.Remove(t.Context(), spec.Workspace))
	assert.Len(t, fake.Sandboxes(), pageSize+1, "Remove returns only when the listing agrees")
	assert.Zero(t, fake.Snapshots(), "those of its stops go with it")
}

func TestADroppedWebSocketIsABrokenStreamAndLeavesNoProcess(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{})
	backend, spec := on(t, fake), sandbox.Spec{Workspace: "dropped"}
	box := sandboxtest.Open(t, backend, spec)
	_, err := box.Run(t.Context(), sandbox.Command{
		Args: []string{"sh", "-c", "echo work >kept; echo started; sleep 999"}, Stdout: writerFunc(fake.DropStreams),
	})
	var failure *sandbox.Error
	require.ErrorAs(t, err, &failure)
	assert.True(t, failure.Code == sandbox.CodeBroken && failure.Retryable, "%v", err)

	require.NoError(t, box.Close())
	assert.Eventually(t, func() bool { return fake.Processes() == 0 }, changeTimeout, firstPoll)
	assert.Equal(t, "work\n", sandboxtest.Shell(t, sandboxtest.Open(t, backend, spec), "cat kept"))
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestAServerThatHasLostAMachineLeavesItsSuccessorAlone(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{})
	stalled, successor, spec := on(t, fake), on(t, fake), sandbox.Spec{Workspace: "shared"}
	old, err := stalled.Start(t.Context(), spec) // nothing reads its stream
	require.NoError(t, err)
	_, err = sandbox.Open(t.Context(), successor, spec)
	assert.Equal(t, sandbox.CodeBusy, sandbox.CodeOf(err))
	assert.Equal(t, sandbox.CodeBusy, sandbox.CodeOf(successor.Remove(t.Context(), spec.Workspace)))

	// As if its session had gone untouched for too long.
	id := fake.Sandboxes()[0].ID
	_, err = successor.exec(t.Context(), "end the session", id, launch.Quote(successor.guest)+" guest machine end $(ls /var/lib/errand-machine/sessions)")
	require.NoError(t, err)
	box := sandboxtest.Open(t, successor, spec)
	require.NoError(t, old.Close())
	sandboxtest.Shell(t, box, "true")
	assert.Equal(t, "Running", fake.Sandboxes()[0].State)
}

func TestAnEgressPolicyThatDoesNotReadBackIsRefused(t *testing.T) {
	for want, weaken := range map[string]func(*azuretest.EgressPolicy){
		`default action is "Allow"`: func(p *azuretest.EgressPolicy) { p.DefaultAction = "Allow" },
		`inspection is "Partial"`:   func(p *azuretest.EgressPolicy) { p.Inspection = "Partial" },
		"only records":              func(p *azuretest.EgressPolicy) { p.Enforcement = "Audit" },
		`allows "*"`:                func(p *azuretest.EgressPolicy) { p.HostRules = []azuretest.HostRule{{Pattern: "*", Action: "Allow"}} },
	} {
		t.Run(want, func(t *testing.T) {
			fake := fakeAzure(t, azuretest.Quirks{Policy: weaken})
			_, err := sandbox.Open(t.Context(), on(t, fake), sandbox.Spec{Workspace: "open"})
			assert.Equal(t, sandbox.CodeEgress, sandbox.CodeOf(err))
			assert.ErrorContains(t, err, want)
			assert.Zero(t, fake.Count("GET /sandboxes/{id}/exec/stream"))
			assert.Empty(t, fake.Sandboxes())
		})
	}
}

func TestARestoredMachineIsClosedBeforeUseAndHoldsNoEarlierWork(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{BareRestore: true})
	backend := on(t, fake, withSnapshots)
	sandboxtest.Shell(t, sandboxtest.Open(t, backend, sandbox.Spec{}), "touch first ~/first")
	uploads := fake.Count("PUT /sandboxes/{id}/files")
	sandboxtest.Shell(t, sandboxtest.Open(t, backend, sandbox.Spec{}), "test ! -e first; test ! -e ~/first")
	assert.Equal(t, uploads, fake.Count("PUT /sandboxes/{id}/files"))
	restored := fake.Sandboxes()[1]
	require.NotNil(t, restored.Source.Snapshot)
	assert.Equal(t, "Deny", restored.Egress.DefaultAction)
	assert.True(t, restored.Lifecycle.AutoSuspend.Enabled)

	sandboxtest.Open(t, on(t, fake, withSnapshots, func(c *Config) { c.CPUs = 1 }), sandbox.Spec{})
	assert.Equal(t, "1000m", fake.Sandboxes()[2].Resources.CPU)
	assert.Equal(t, 1, fake.Snapshots(), "that of the earlier settings is deleted")
}

func TestCredentialsAreAttachedAndTheirHostsAreDeclaredAsAWayOut(t *testing.T) {
	fake := fakeAzure(t, azuretest.Quirks{})
	backend := on(t, fake, func(c *Config) {
		c.Credentials = []string{azuretest.CredentialID}
		c.Hosts = []string{"api.example.com"}
	})
	box := sandboxtest.Open(t, backend, sandbox.Spec{})
	sandboxtest.Shell(t, box, `test -n "$`+azuretest.PlatformVariable+`"; test "$(id -un)" = errand`)
	made := fake.Sandboxes()[0]
	assert.Equal(t, []string{azuretest.CredentialID}, made.Connections)
	assert.Equal(t, []azuretest.HostRule{{Pattern: "api.example.com", Action: "Allow"}}, made.Egress.HostRules)
	assert.False(t, backend.Traits().HoldsEgress())
	assert.Len(t, backend.Traits().Credentials, 1)
}

func TestACreateIsRepeatedOnlyWhenItWasTurnedAway(t *testing.T) {
	const create = "PUT /sandboxes"
	fake := fakeAzure(t, azuretest.Quirks{})
	fake.Fail(azuretest.Fault{Route: "GET /sandboxes", Status: http.StatusServiceUnavailable})
	fake.Fail(azuretest.Fault{Route: create, Status: http.StatusTooManyRequests, Title: "TooManyRequests"})
	fake.Fail(azuretest.Fault{Route: create, Status: http.StatusBadGateway, Afterwards: true})
	sandboxtest.Shell(t, sandboxtest.Open(t, on(t, fake), sandbox.Spec{}), "true")
	assert.Equal(t, 2, fake.Count(create))
	assert.Len(t, fake.Sandboxes(), 1)
}

func TestARefusalSaysWhatToDoAndNamesNoID(t *testing.T) {
	for name, c := range map[string]struct {
		fault     azuretest.Fault
		adjust    func(*Config)
		want      string
		retryable bool
	}{
		"role":     {fault: azuretest.Fault{Route: "GET /sandboxes", Status: 403}, want: "SandboxGroup Data Owner"},
		"quota":    {fault: azuretest.Fault{Route: "PUT /sandboxes", Status: 429, Title: "QuotaExceeded"}, want: "raise the subscription's quota", retryable: true},
		"upload":   {fault: azuretest.Fault{Route: "PUT /sandboxes/{id}/files", Status: 413}, want: "sandbox.guest"},
		"disk":     {adjust: func(c *Config) { c.Disk = "ubunto" }, want: "404 DiskImageNotFound; check the settings"},
		"guest":    {adjust: func(c *Config) { c.Guest = "/opt/it's" }, want: "the disk has no program at /opt/it's"},
		"audience": {adjust: func(c *Config) { c.Scope = "https://management.westus2.azuredevcompute.io/.default" }, want: "no credential gave a token"},
	} {
		t.Run(name, func(t *testing.T) {
			fake := fakeAzure(t, azuretest.Quirks{})
			fake.Fail(c.fault)
			if c.adjust == nil {
				c.adjust = func(*Config) {}
			}
			_, err := sandbox.Open(t.Context(), on(t, fake, c.adjust), sandbox.Spec{Workspace: "refused"})
			var failure *sandbox.Error
			require.ErrorAs(t, err, &failure)
			assert.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), azuretest.Subscription)
			assert.Equal(t, c.retryable, failure.Retryable)
			assert.Empty(t, fake.Sandboxes())
		})
	}
}
