package toolchain

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// credentialNames are where tools of no one language keep tokens and passwords, relative to an installation.
var credentialNames = []string{
	".condarc", "condarc", "condarc.d", ".mambarc", "credentials", ".netrc", ".git-credentials", ".git/config", ".env", ".ssh",
	".aws", ".docker",
}

// Masked returns the paths that must be covered up wherever they would be visible. It looks at the host anew each
// time, because an operator may log in to a registry while the server runs.
func (v *View) Masked() (masked []string) {
	for _, pattern := range v.prefixes {
		prefixes, _ := filepath.Glob(pattern)
		for _, prefix := range prefixes {
			masked = append(masked, v.hiddenIn(prefix)...)
		}
	}
	return masked
}

// hiddenIn asks from an open folder, since nearly every name is absent and each start asks about a thousand.
func (v *View) hiddenIn(prefix string) (found []string) {
	dir, openErr := unix.Open(prefix, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if openErr == nil {
		defer unix.Close(dir)
	}
	var stat unix.Stat_t
	for _, name := range v.hidden {
		if openErr == nil && unix.Fstatat(dir, name, &stat, 0) != nil {
			continue
		}
		path := filepath.Join(prefix, name)
		if info, err := os.Stat(path); err == nil && !isProgram(prefix, info) {
			found = append(found, path)
		}
	}
	return found
}

// isProgram spares a program that happens to be called "credentials" or the like.
func isProgram(folder string, info os.FileInfo) bool {
	return isBin(folder) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !strings.Contains(info.Name(), ".")
}

// literal makes a pattern that matches only the path itself.
var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
