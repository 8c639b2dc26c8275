package templates

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheEmbeddedManifestIsTheOneAtTheTop(t *testing.T) {
	top, err := os.ReadFile("../app.yml")
	require.NoError(t, err)
	require.Equal(t, string(top), string(appManifest), "copy app.yml to templates/")
}

func TestTheAppMayNotChangeWorkflowsOrSettings(t *testing.T) {
	manifest, err := AppManifest()
	require.NoError(t, err)
	require.Equal(t, "write", manifest.Permissions["contents"])
	require.NotContains(t, manifest.Permissions, "workflows")
	require.NotContains(t, manifest.Permissions, "administration")
	require.NotContains(t, manifest.Events, "installation", "GitHub rejects a manifest that lists it")
}

func TestDurationsUseTheLargestWholeUnit(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Second: "1 second", 90 * time.Minute: "90 minutes", 24 * time.Hour: "24 hours", 72 * time.Hour: "3 days",
	} {
		require.Equal(t, want, duration(d))
	}
}

func TestOnlyALoginIsMentioned(t *testing.T) {
	require.Equal(t, "@maintainer", mention("maintainer"))
	require.NotContains(t, mention("acme/team @everyone"), "@everyone")
}
