//go:build !slow

package egress

import (
	"testing"

	"go.uber.org/goleak"
)

// runTests fails if a goroutine outlives the tests.
func runTests(m *testing.M) { goleak.VerifyTestMain(m) }
