package guest

import (
	"errors"
	"fmt"
	"os"
)

// Main runs the guest until its stream ends, and returns the exit code. It takes the arguments after "errand guest":
//
//	(none)            be process 1, and serve on standard input and output
//	wait [HOST PORT]  be process 1, and serve the stream that "connect" hands over; see Sandbox.CheckSealed for the address
//	connect           hand standard input and output to a guest that waits
//	install DIR       lay out a volume for a sandbox whose image knows nothing of Errand
//	machine …         as root of a rented machine, make a sandbox and serve in it; see package machine
//	unconfined DIR    serve as an ordinary process, with the workspace in DIR
func Main(args []string) int {
	var mode string
	if len(args) > 0 {
		mode = args[0]
	}
	// As anything but process 1 of its own namespace, signalling "every process" would reach beyond the sandbox.
	first := os.Getpid() == 1
	var err error
	switch {
	case len(args) == 0 && first:
		err = serve(options{stream: takeStdio})
	case mode == "wait" && first:
		err = serveWhenConnected(args[1:])
	case mode == "connect" && len(args) == 1:
		err = connect()
	case mode == "install" && len(args) == 2:
		err = install(args[1])
	case mode == "unconfined" && len(args) == 2:
		err = serveUnconfined(args[1])
	case mode == "machine":
		err = runMachine(args[1:])
	default:
		err = errNotForPeople
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "errand guest:", err)
	if errors.Is(err, errNotForPeople) {
		return 2
	}
	return 1
}

var errNotForPeople = errors.New("only Errand starts this command, as the first process of a sandbox")
