//go:build !linux

package guest

import (
	"fmt"
	"os"
)

// Main fails: a guest needs Linux.
func Main([]string) int {
	fmt.Fprintln(os.Stderr, "errand guest: the guest runs only on Linux")
	return 2
}
