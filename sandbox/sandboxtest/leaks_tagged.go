//go:build slow || backends || live || measure || bench

package sandboxtest

import (
	"os"
	"testing"
)

// runTests looks for no leaks here: the clients of real servers keep their connections.
func runTests(m *testing.M) { os.Exit(m.Run()) }
