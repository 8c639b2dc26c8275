// Package bwrap is the sandbox backend that uses bubblewrap: new user, mount, process and network namespaces on the
// server's own machine, with the system and the server's toolchains read-only.
//
// A start locks the workspace's folder, works out a list of mounts, makes cgroups where it may, and launches bubblewrap
// with the guest as process 1. Only what is on that list can be seen, and the server's keys are masked even inside a
// folder that is shown. bubblewrap is never started as root and never gets the server's environment. A sandbox dies
// with the server.
//
// This is the only backend that keeps spares: see [sandbox.Lender].
package bwrap

import "github.com/errand-bot/errand/sandbox"

// defaultID is the user and group that sandboxes run as when the server is root. No account should have it: unlike
// "nobody" it is shared with no daemon that could reach into a sandbox.
const defaultID = 65123

// Config configures a Backend.
type Config struct {
	// Dir holds the workspaces. It is made if it is missing.
	Dir string
	// Guest is a Linux program that calls guest.Main when its first argument is "guest". The default is this one.
	Guest string
	// Program is bubblewrap. The default is bwrap on the PATH.
	Program string
	// Toolchains are folders to show read-only, beside the installations found on the server's PATH.
	Toolchains []string
	// Layouts say what to show and what to hide of each language's installations, such as a registry's credentials.
	Layouts []sandbox.ToolchainLayout
	// HoldsSecret, if set, keeps out a script on the PATH that belongs to no installation.
	HoldsSecret func(script []byte) bool
	// Hide lists files and folders that stay invisible even inside a folder that is shown, such as Errand's data
	// and keys. A toolchain or a share that lies deeper inside a hidden folder is still shown, alone.
	Hide []string
	// NoMounts mounts no workspace or share from the host. Root and Home are in memory and end with the sandbox.
	NoMounts bool
	// Spares is how many of one stock are kept: see [sandbox.Lender]. With zero there are none.
	Spares int
	// UID and GID are who sandboxes run as when the server is root; zero means 65123. An ordinary user's
	// sandboxes run as that user.
	UID, GID int
}
