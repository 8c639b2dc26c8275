package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

var (
	// prefixParts are the parts of an installation that its programs need. Its etc and var are not among them.
	prefixParts = []string{
		"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share",
		"pyvenv.cfg",                // a Python environment
		"ssl", "*-conda*-linux-gnu", // conda
		"conf", "jmods", "release", "boot", // a JDK, Maven
		"package.json", "preinstall.js", // Yarn
		"Cellar", "opt", // Homebrew
	}
	goParts = []string{"pkg", "src", "api", "misc", "VERSION", "go.env"}
	// managerParts are those of pyenv, rbenv, nodenv, goenv, asdf and mise.
	managerParts = []string{"bin", "lib", "libexec", "plugins", "shims", "versions", "version", "installs", "*env.d"}
	projectMarks = []string{".git", ".hg", ".jj", "go.mod", "Cargo.toml", "pyproject.toml", "Gemfile"}
)

func isProject(folder string) bool {
	return slices.ContainsFunc(projectMarks, func(mark string) bool { return exists(folder, mark) })
}

// isInstallation tells a prefix from a folder that merely has a bin, such as ~/go, ~/.cargo or ~/.local.
func (f *finder) isInstallation(prefix string) bool {
	if f.tooBroad(prefix) || isProject(prefix) {
		return false
	}
	return isGoRoot(prefix) || exists(prefix, "lib") || exists(prefix, "lib64") || exists(prefix, "libexec")
}

// isRelease tells a program that was unpacked under /opt with its data beside it, as a browser is, from a folder of
// somebody's scripts there.
func isRelease(folder string) bool {
	return fsutil.Within(folder, "/opt") && !isBin(folder) && slices.ContainsFunc(filesIn(folder), isNative)
}

// flatParts returns what the programs need of an installation that has them at its top, and no bin.
func flatParts(folder string) []string {
	switch {
	case isBin(folder):
		return nil
	case exists(folder, "dotnet"):
		return []string{"host", "sdk", "sdk-manifests", "shared", "packs", "templates", "metadata"}
	case exists(folder, "pnpm"):
		return []string{"global", "nodejs", ".tools"}
	case slices.ContainsFunc(filesIn(folder), isNative):
		return []string{"lib", "lib64", "libexec"} // Zig, Android's tools
	}
	return nil
}

func isGoRoot(prefix string) bool {
	return exists(prefix, "src", "runtime") && exists(prefix, "pkg", "tool")
}

func (f *finder) addPrefix(prefix string) {
	f.prefixes = append(f.prefixes, literal(prefix))
	if f.covered(prefix) || !f.isInstallation(prefix) {
		return
	}
	f.showParts(prefix, prefixParts)
	if isGoRoot(prefix) {
		f.showParts(prefix, goParts)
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
		f.prefixes = append(f.prefixes, literal(root)+"/versions/*", literal(root)+"/installs/*/*")
		name := strings.ToUpper(strings.TrimPrefix(filepath.Base(root), "."))
		if versions {
			f.setEnv(name+"_ROOT", root)
			f.setEnv(name+"_VERSION", f.Getenv(name+"_VERSION"))
			// After every install, this hook of pyenv's would fail on the read-only shims.
			f.blanked = append(f.blanked, filepath.Join(root, "pyenv.d/exec/pip-rehash.bash"))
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

// addRustup shows the compilers behind rustup's proxies. CARGO_HOME stays in the sandbox's own, writable home.
func (f *finder) addRustup() {
	home := cmp.Or(f.Getenv("RUSTUP_HOME"), filepath.Join(f.Home, ".rustup"))
	onPath := slices.ContainsFunc(f.Path, func(folder string) bool { return exists(folder, "rustup") })
	if !onPath || !filepath.IsAbs(home) || !exists(home, "toolchains") {
		return
	}
	f.showParts(home, []string{"toolchains", "settings.toml", "update-hashes"})
	f.setEnv("RUSTUP_HOME", home)
	f.setEnv("RUSTUP_TOOLCHAIN", f.Getenv("RUSTUP_TOOLCHAIN"))
}

func (f *finder) addJavaHome() {
	home := f.Getenv("JAVA_HOME")
	real, links := resolve(filepath.Join(home, "bin"))
	if filepath.IsAbs(home) && exists(real, "java") && f.addPrograms(real) {
		f.keep(links)
		f.setEnv("JAVA_HOME", home)
	}
}

func (f *finder) setEnv(name, value string) {
	if pair := name + "=" + value; value != "" && !slices.Contains(f.Env, pair) {
		f.Env = append(f.Env, pair)
	}
}
