// Package machine is what a backend that rents whole virtual machines and the guest in them agree on.
//
// The backend runs "guest machine run SESSION offline|online" as root. That takes the machine's lock and starts the
// guest proper, as process 1 of new namespaces and with no privileges. The platform does not end a process whose stream
// has dropped, so a session lasts only while the backend keeps touching its file. "guest machine end SESSION" ends one.
package machine

import "time"

const (
	// Dir belongs to root. The backend makes it, and the guest refuses to run where it is missing.
	Dir = "/var/lib/errand-machine"
	// Sessions holds a file for each session.
	Sessions = Dir + "/sessions"

	// Ready is the line after which the stream is the guest's.
	Ready = "errand: ready\n"
	// Busy is printed by either command when another session has the machine.
	Busy = "errand: busy\n"

	// Offline leaves commands no network but a loopback of their own. Online leaves them the machine's.
	Offline, Online = "offline", "online"

	// Beat is how often the backend touches a session's file, and Silence how long a session outlasts the last touch.
	Beat, Silence = 15 * time.Second, time.Minute
)
