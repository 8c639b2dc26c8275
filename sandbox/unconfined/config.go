// Package unconfined is the backend for developing Errand where no other works. Commands are ordinary processes of
// the server's user: they can read its keys and reach its network, and nothing limits them.
package unconfined

// Config configures a backend.
type Config struct {
	// Dir holds the workspaces. It is made if it is missing.
	Dir string
	// Guest is a program that calls guest.Main when its first argument is "guest". The default is this one.
	Guest string
}
