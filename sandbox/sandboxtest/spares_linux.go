package sandboxtest

import (
	"os"
	"testing"

	"github.com/errand-bot/errand/sandbox/internal/census"
)

// NeedSparesBack skips a test where the temporary folder's file system is one from which spares are not taken back.
func NeedSparesBack(t testing.TB) {
	t.Helper()
	if !census.Reliable(os.TempDir()) {
		t.Skip("spares are not taken back on this file system")
	}
}
