// Package asguest turns the program into a sandbox's guest when its first argument is "guest". Import it for that
// effect alone.
//
// It does so from init, because every sandbox waits for the guest to start, and most of the program's start-up goes to
// the initialisers of packages that the guest never calls. Go initialises a package once its imports are ready, in the
// order of their paths, so this one runs after all that the guest needs and before everything that imports net/http.
package asguest

import (
	"os"

	"github.com/errand-bot/errand/sandbox/guest"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "guest" {
		os.Exit(guest.Main(os.Args[2:]))
	}
}
