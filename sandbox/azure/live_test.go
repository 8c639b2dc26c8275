//go:build live && linux

package azure_test

import (
	"cmp"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/azure"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// TestOnAzure runs the conformance suite in a real sandbox group, at the subscription's cost. See docs/azure.md.
func TestOnAzure(t *testing.T) {
	need := func(name string) string {
		require.NotEmpty(t, os.Getenv(name), "set %s", name)
		return os.Getenv(name)
	}
	backend, err := azure.New(azure.Config{
		Subscription: need("ACA_SUBSCRIPTION"), ResourceGroup: need("ACA_RESOURCE_GROUP"), Group: need("ACA_SANDBOX_GROUP"),
		Region: need("ACA_REGION"), Disk: cmp.Or(os.Getenv("ACA_DISK"), "ubuntu"), DiskID: os.Getenv("ACA_DISK_ID"),
		Snapshots: os.Getenv("ACA_SNAPSHOTS") != "", CPUs: 1, MemoryBytes: 2 << 30, DiskBytes: 20 << 30,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	sandboxtest.Conformance(t, backend)
}
