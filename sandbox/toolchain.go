package sandbox

// ToolchainLayout says how one ecosystem's tools lie on a host. A backend that shows the host's own toolchains goes by
// it to show what they need, and to leave out what lies beside them. Paths are relative, and parts are globs.
type ToolchainLayout struct {
	// PrefixParts are what its programs need of an installation, beyond bin, lib, share and the like.
	PrefixParts []string
	// Prefix describes an installation that has a bin, and other parts than the usual ones.
	Prefix Installation
	// Flat describes one that has its programs at its top, and no bin.
	Flat Installation
	// PackageFolder is the name of a folder of packages, all of which a program in it may load.
	PackageFolder string
	// HomeVariables maps a variable that names an installation to a program in its bin. The sandbox gets both, even
	// if that is not on the PATH.
	HomeVariables map[string]string
	// Manager keeps the real toolchains behind its proxies on the PATH.
	Manager *ToolchainManager
	// EtcFolders and EtcFiles are what its tools read in /etc. They must hold no secret.
	EtcFolders, EtcFiles []string

	// Hidden are covered up in every installation, above all the files in which package managers keep credentials.
	Hidden []string
	// Blanks has, by its base name, the text that covers a hidden file which its tool refuses if it is empty.
	Blanks map[string]string
	// PrivateFolders are folders under the server's home that hold more than a toolchain, and are never shown whole.
	PrivateFolders []string
	// ProjectMarks are files by which a folder is somebody's project, and no installation.
	ProjectMarks []string
}

// Installation is a kind of folder: one that has all of the Marks, if there are any, needs the Parts.
type Installation struct{ Marks, Parts []string }

// ToolchainManager is a program that chooses among toolchains in a folder of its own.
type ToolchainManager struct {
	// Program must be on the PATH for the rest to count.
	Program string
	// Variable names the folder. Without it, the folder is Default under the server's home.
	Variable, Default string
	Installation
	// PassOn are further variables of the server's that a sandbox gets.
	PassOn []string
}
