package guest

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/internal/machine"
)

func TestASessionEndsAWhileAfterItsLastTouch(t *testing.T) {
	file := filepath.Join(t.TempDir(), "session")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan time.Time, 1)
		go func() { awaitEnd(file, machine.Silence); ended <- time.Now() }()
		for range 2 * machine.Silence / machine.Beat {
			time.Sleep(machine.Beat)
			require.NoError(t, os.Chtimes(file, time.Now(), time.Now()))
		}
		require.WithinDuration(t, time.Now().Add(machine.Silence), <-ended, time.Second)
	})
}
