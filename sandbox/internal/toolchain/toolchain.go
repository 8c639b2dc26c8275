// Package toolchain works out which parts of the host a sandbox must see for the programs on a PATH to run.
//
// Each is shown at its own path, since shims and scripts have that written into them. Of an installation only the
// well-known parts are shown, so that what lies beside them, such as a registry's credentials, is left out. Of a folder
// that belongs to no installation, such as ~/bin, only the programs are shown.
//
// The package knows the usual prefix, and what serves many languages: conda, Homebrew, asdf, mise and managers like
// pyenv. What is particular to one language comes from the [Host]'s Layouts.
package toolchain

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// System holds the folders that every sandbox gets, where they exist. On most systems all but /usr are links.
var System = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

var (
	// reserved folders are never shown from the host, in whole or in part.
	reserved = []string{"/proc", "/sys", "/dev", "/etc", "/boot"}
	// crowded folders hold much that is no toolchain, so they are shown only in part.
	crowded     = []string{"/home", "/root", "/tmp", "/var/tmp", "/var/lib", "/run", "/opt", "/srv", "/mnt", "/media"}
	crowdedHome = []string{".local/share", ".local/state", ".config", ".cache", ".ssh"}
)

// Host is what the search starts from.
type Host struct {
	Home   string
	Getenv func(string) string
	// Extra folders are shown whole, and put on the PATH (or their bin folder is) ahead of the host's.
	Extra   []string
	Layouts []sandbox.ToolchainLayout
	// HoldsSecret, if set, keeps a script that belongs to no installation out of the view.
	HoldsSecret func(script []byte) bool
}

// View is what a sandbox is to be given.
type View struct {
	// Files maps a path in the sandbox to the content to put there.
	Files map[string]string
	Path  []string
	Env   []string
	// EtcFolders and EtcFiles are those of all the layouts.
	EtcFolders, EtcFiles []string

	// shown and links are the part of every [Listing] that is found once.
	shown []string
	links map[string]string
	// loose are the folders on the PATH that belong to no installation, outer ones first.
	loose []string
	// prefixes are patterns for the folders in which the hidden names are looked for.
	prefixes, hidden []string
	// linked are the programs that links lead to, outside any installation.
	linked []string
	judge  *judge
}

type finder struct {
	Host
	View
	scanned map[string]bool
	// These are the package's own lists, with those of all the layouts.
	prefixParts, projectMarks, crowdedHome []string
}

// Find examines the host. It fails only for an Extra folder that cannot be shown.
func Find(host Host) (*View, error) {
	f := &finder{Host: host, scanned: map[string]bool{}, prefixParts: prefixParts, projectMarks: projectMarks, crowdedHome: crowdedHome}
	f.View = View{
		Files: map[string]string{}, links: map[string]string{}, judge: &judge{holdsSecret: host.HoldsSecret},
		prefixes: []string{"/usr", "/usr/local", "/usr/local/*"}, hidden: credentialNames,
	}
	for _, layout := range host.Layouts {
		f.prefixParts = slices.Concat(f.prefixParts, layout.PrefixParts)
		f.projectMarks = slices.Concat(f.projectMarks, layout.ProjectMarks)
		f.crowdedHome = slices.Concat(f.crowdedHome, layout.PrivateFolders)
		f.hidden = slices.Concat(f.hidden, layout.Hidden)
		f.EtcFolders = append(f.EtcFolders, layout.EtcFolders...)
		f.EtcFiles = append(f.EtcFiles, layout.EtcFiles...)
	}
	f.Home, _ = fsutil.Resolve(host.Home, nil)

	for _, folder := range host.Extra {
		real, links := resolve(folder)
		if !filepath.IsAbs(folder) || !isDir(real) {
			return nil, fmt.Errorf("the toolchain %s is not a folder: correct or remove it in sandbox.toolchains", folder)
		}
		if !inSystem(real) && f.tooBroad(real) {
			return nil, fmt.Errorf("the toolchain %s would show too much of the host: name the installation itself", folder)
		}
		maps.Copy(f.links, links)
		f.show(real)
		f.prefixes = append(f.prefixes, literal(real), literal(real)+"/*")
		if isDir(filepath.Join(folder, "bin")) {
			folder = filepath.Join(folder, "bin")
		}
		f.addToPath(folder)
	}
	// The last few are for scripts that expect them, should the server have been started with a bare PATH.
	for _, folder := range append(filepath.SplitList(f.Getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		f.addToPath(folder)
	}
	for _, layout := range host.Layouts {
		f.addOwnManager(layout.Manager)
		for variable, program := range layout.HomeVariables {
			f.addHome(variable, program)
		}
	}
	f.tidy()
	f.List() // so that no sandbox's start waits for the first reading
	return &f.View, nil
}

func (f *finder) addToPath(folder string) {
	folder = filepath.Clean(folder)
	real, links := resolve(folder)
	if !filepath.IsAbs(folder) || !isDir(real) || slices.Contains(f.Path, folder) || !f.addPrograms(real) {
		return
	}
	maps.Copy(f.links, links)
	f.Path = append(f.Path, folder)
}

// addPrograms shows a folder of programs with what they need, and reports whether it may be shown.
func (f *finder) addPrograms(folder string) bool {
	if f.scanned[folder] {
		return true
	}
	switch {
	case f.covered(folder) || f.addManager(folder):
		f.show(folder)
	case f.tooBroad(folder) || f.isProject(folder):
		return false
	case isBin(folder) && f.isInstallation(filepath.Dir(folder)), isRelease(folder):
		f.show(folder)
	default:
		f.loose = append(f.loose, folder)
		f.showParts(folder, f.flatParts(folder))
	}
	f.scanned[folder] = true
	f.prefixes = append(f.prefixes, literal(folder))
	if isBin(folder) {
		f.addPrefix(filepath.Dir(folder))
	}
	entries, _ := os.ReadDir(folder) // one that cannot be read has no links to follow
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			f.addLinkedProgram(filepath.Join(folder, entry.Name()))
		}
	}
	return true
}

// addLinkedProgram shows what a link on the PATH leads to, as pipx, npm and uv make them.
func (f *finder) addLinkedProgram(link string) {
	program, links := resolve(link)
	info, err := os.Stat(program)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || isReserved(program) {
		return
	}
	maps.Copy(f.links, links)
	if f.covered(program) {
		return
	}
	folder := filepath.Dir(program)
	switch packages := f.packageFolder(program); {
	case packages != "":
		f.show(packages)
		f.prefixes = append(f.prefixes, literal(packages)+"/*")
	case isBin(folder) && f.isInstallation(filepath.Dir(folder)):
		f.addPrograms(folder)
	case fsutil.Within(folder, "/opt") && f.addPrograms(folder):
	default:
		f.linked = append(f.linked, program)
	}
}

// show adds a path if it exists, with the links on the way to it.
func (f *finder) show(path string) {
	real, links := resolve(path)
	if !exists(real) || f.tooBroad(real) && !inSystem(real) {
		return
	}
	maps.Copy(f.links, links)
	if !f.covered(real) {
		f.shown = append(f.shown, real)
	}
}

func (f *finder) covered(path string) bool { return inSystem(path) || withinAny(path, f.shown) }

func (f *finder) tooBroad(path string) bool {
	holds := func(folder string) bool { return fsutil.Within(folder, path) }
	holdsInHome := func(name string) bool { return holds(filepath.Join(f.Home, name)) }
	return isReserved(path) || filepath.Dir(path) == "/home" ||
		slices.ContainsFunc(crowded, holds) || slices.ContainsFunc(f.crowdedHome, holdsInHome)
}

// tidy drops what a wider entry already provides.
func (f *finder) tidy() {
	all := f.shown
	slices.Sort(all)
	f.shown = nil
	for _, path := range all {
		if !f.covered(path) {
			f.shown = append(f.shown, path)
		}
	}
	slices.Sort(f.loose)
	f.loose = slices.DeleteFunc(f.loose, f.covered)
	f.linked = slices.DeleteFunc(f.linked, f.covered)
	maps.DeleteFunc(f.links, func(link, _ string) bool { return f.covered(link) || isReserved(link) })
	slices.Sort(f.prefixes)
	f.prefixes = slices.Compact(f.prefixes)
}

// resolve returns "" for a path with a loop in it.
func resolve(path string) (real string, links map[string]string) {
	links = map[string]string{}
	real, _ = fsutil.Resolve(path, func(link, target string) { links[link] = target })
	return real, links
}

// packageFolder returns the highest folder of packages above a path, or "".
func (f *finder) packageFolder(path string) (found string) {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(f.Layouts, func(l sandbox.ToolchainLayout) bool { return l.PackageFolder == filepath.Base(dir) }) {
			found = dir
		}
	}
	return found
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return fsutil.Within(path, folder) })
}

func inSystem(path string) bool   { return withinAny(path, System) }
func isReserved(path string) bool { return withinAny(path, reserved) }

func isBin(folder string) bool {
	return slices.Contains([]string{"bin", "sbin", "condabin"}, filepath.Base(folder))
}

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
