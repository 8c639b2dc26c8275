//go:build !slow && !backends && !live && !measure && !bench

package sandboxtest

import (
	"testing"

	"go.uber.org/goleak"
)

// runTests fails if a goroutine outlives the tests.
func runTests(m *testing.M) { goleak.VerifyTestMain(m) }
