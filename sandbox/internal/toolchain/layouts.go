package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

var (
	// prefixParts are the parts of an installation that its programs need. Its etc and var are not among them.
	prefixParts = []string{
		"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share",
		"ssl", "*-conda*-linux-gnu", // conda
		"Cellar", "opt", // Homebrew
	}
	// managerParts are those of pyenv, rbenv, nodenv, goenv, asdf and mise.
	managerParts = []string{"bin", "lib", "libexec", "plugins", "shims", "versions", "version", "installs", "*env.d"}
	projectMarks = []string{".git", ".hg", ".jj"}
)

func (f *finder) isProject(folder string) bool {
	return slices.ContainsFunc(f.projectMarks, func(mark string) bool { return exists(folder, mark) })
}

// isInstallation tells a prefix from a folder that merely has a bin, such as ~/go, ~/.cargo or ~/.local.
func (f *finder) isInstallation(prefix string) bool {
	if f.tooBroad(prefix) || f.isProject(prefix) {
		return false
	}
	return exists(prefix, "lib") || exists(prefix, "lib64") || exists(prefix, "libexec") ||
		slices.ContainsFunc(f.Layouts, func(l sandbox.ToolchainLayout) bool { return isA(l.Prefix, prefix) })
}

// isRelease tells a program that was unpacked under /opt with its data beside it, as a browser is, from a folder of
// somebody's scripts there.
func isRelease(folder string) bool {
	return fsutil.Within(folder, "/opt") && !isBin(folder) && slices.ContainsFunc(filesIn(folder), isNative)
}

// flatParts returns what the programs need of an installation that has them at its top, and no bin.
func (f *finder) flatParts(folder string) []string {
	if isBin(folder) {
		return nil
	}
	for _, layout := range f.Layouts {
		if isA(layout.Flat, folder) {
			return layout.Flat.Parts
		}
	}
	if slices.ContainsFunc(filesIn(folder), isNative) {
		return []string{"lib", "lib64", "libexec"} // Zig, Android's tools
	}
	return nil
}

func isA(kind sandbox.Installation, folder string) bool {
	return len(kind.Marks) > 0 && !slices.ContainsFunc(kind.Marks, func(mark string) bool { return !exists(folder, mark) })
}

func (f *finder) addPrefix(prefix string) {
	f.prefixes = append(f.prefixes, literal(prefix))
	if f.covered(prefix) || !f.isInstallation(prefix) {
		return
	}
	f.showParts(prefix, f.prefixParts)
	for _, layout := range f.Layouts {
		if isA(layout.Prefix, prefix) {
			f.showParts(prefix, layout.Prefix.Parts)
		}
	}
}

func (f *finder) showParts(folder string, patterns []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(literal(folder), pattern))
		for _, match := range matches {
			f.show(match)
		}
	}
}

// addManager shows the version manager that a folder belongs to, and reports whether there is one.
func (f *finder) addManager(folder string) bool {
	for root := filepath.Dir(folder); !f.tooBroad(root); root = filepath.Dir(root) {
		versions, installs := exists(root, "versions"), exists(root, "installs")
		if !exists(root, "shims") || !versions && !installs {
			continue
		}
		f.showParts(root, managerParts)
		f.prefixes = append(f.prefixes, literal(root), literal(root)+"/versions/*", literal(root)+"/installs/*/*")
		name := strings.ToUpper(strings.TrimPrefix(filepath.Base(root), "."))
		if versions {
			f.setEnv(name+"_ROOT", root)
			f.setEnv(name+"_VERSION", f.Getenv(name+"_VERSION"))
		} else {
			f.setEnv(name+"_DATA_DIR", root)
			f.addDefaultVersions()
		}
		return true
	}
	return false
}

// addDefaultVersions passes on the versions chosen for asdf and mise, in places where a project's own still win.
func (f *finder) addDefaultVersions() {
	if versions, err := os.ReadFile(filepath.Join(f.Home, ".tool-versions")); err == nil {
		f.Files["/.tool-versions"] = string(versions)
	}
	config, err := os.ReadFile(filepath.Join(f.Home, ".config/mise/config.toml"))
	if err != nil {
		return
	}
	// The other tables of mise's file may hold secrets.
	tools, inTools := "", false
	for line := range strings.Lines(string(config)) {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "[") {
			inTools = trimmed == "[tools]"
		}
		if inTools {
			tools += line
		}
	}
	f.Files["/etc/mise/config.toml"] = tools
}

// addOwnManager shows the toolchains behind the proxies of a manager that belongs to one language.
func (f *finder) addOwnManager(m *sandbox.ToolchainManager) {
	if m == nil || !slices.ContainsFunc(f.Path, func(folder string) bool { return exists(folder, m.Program) }) {
		return
	}
	home := cmp.Or(f.Getenv(m.Variable), filepath.Join(f.Home, m.Default))
	if !filepath.IsAbs(home) || !isA(m.Installation, home) {
		return
	}
	f.showParts(home, m.Parts)
	f.setEnv(m.Variable, home)
	for _, name := range m.PassOn {
		f.setEnv(name, f.Getenv(name))
	}
}

// addHome shows the installation that a variable names, if it has the program.
func (f *finder) addHome(variable, program string) {
	home := f.Getenv(variable)
	real, links := resolve(filepath.Join(home, "bin"))
	if filepath.IsAbs(home) && exists(real, program) && f.addPrograms(real) {
		maps.Copy(f.links, links)
		f.setEnv(variable, home)
	}
}

func (f *finder) setEnv(name, value string) {
	if pair := name + "=" + value; value != "" && !slices.Contains(f.Env, pair) {
		f.Env = append(f.Env, pair)
	}
}
