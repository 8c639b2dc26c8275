package ecosystem

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Toolchain says which package provides some programs, and where a repository pins its version. It is fetched when a
// command names one of its programs and the sandbox lacks that, or when the sandbox's version is not the pinned one.
type Toolchain struct {
	// Name is what a policy calls it. Aliases are its names elsewhere, as in .tool-versions.
	Name    string
	Aliases []string
	// Programs are those that it provides. A program belongs to the first toolchain that lists it.
	Programs []string
	// Version is the call that prints its version, on either stream. By default that is the first program's --version.
	Version []string
	// Needs names the toolchains that its programs run on. They must be listed before it.
	Needs []string

	// Packages are its names on conda-forge. The first has the toolchain's version.
	Packages []string
	// Bin is the folder of those packages that has the programs, if it is not bin.
	Bin string
	// Supplier, if set, is asked before conda-forge.
	Supplier Supplier
	// Usual is the series to stay near when neither a pin nor the sandbox's own version says. Without it, the newest.
	Usual string
	// Installed are shell patterns for the folders that hold the programs of further versions on a machine.
	Installed []string

	// Env is set wherever it is pinned or fetched. In a value, {version} is the one that is used, {bin} the folder of
	// its programs and {prefix} the folder above. A variable that names a folder is left alone for the PATH's own.
	Env map[string]string
	// SubstituteEnv is set when the pinned version could not be fetched, and keeps the tools from insisting on it.
	SubstituteEnv map[string]string

	// PinFiles hold nothing but its version. They come before .tool-versions, and that before Pin.
	PinFiles []string
	// Pin returns the version that a folder's manifests ask for, and the name of the file that says so.
	Pin func(Folder) (version, file string)
	// Spell rewrites a version, as the ecosystem writes it, in the way of package version.
	Spell func(string) string
}

// Supplier fetches a toolchain's releases, by running a package manager of the server's. It runs nothing of a package.
type Supplier interface {
	// Name stands in proofs.
	Name() string
	// Releases lists the versions on offer. The order's Version is the range that is asked for.
	Releases(context.Context, Order) ([]string, error)
	// Fetch makes the order's Dir, and returns the packages that it holds and the paths in it of the programs, by name.
	Fetch(context.Context, Order) (packages []proof.Package, programs map[string]string, err error)
}

// Order is what a [Supplier] is asked for.
type Order struct {
	Server  egress.Environment
	Version string
	// Packages, if set, are those that a proof has recorded.
	Packages []proof.Package
	// Arch is the sandbox's processor, as Go names it, and Glibc the version of its C library, if it has that one.
	Arch, Glibc string
	// Dir does not exist yet. A sandbox will see it as GuestDir. Scratch is an empty folder beside it.
	Dir, GuestDir, Scratch string
}

// HashFile returns the SHA-256 of a package's archive.
func HashFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// VersionCall returns the arguments that print the toolchain's version.
func (t *Toolchain) VersionCall() []string {
	if len(t.Version) > 0 {
		return t.Version
	}
	return []string{t.Programs[0], "--version"}
}

// VersionIn returns the version that the toolchain has printed, or "".
func (t *Toolchain) VersionIn(printed string) string { return t.spelt(version.Find(printed)) }

// IsCalled reports whether the toolchain has a name.
func (t *Toolchain) IsCalled(name string) bool {
	return name == t.Name || slices.Contains(t.Aliases, name)
}

func (t *Toolchain) spelt(text string) string {
	text = strings.TrimSpace(text)
	if t.Spell != nil {
		text = t.Spell(text)
	}
	return strings.ToValidUTF8(text[:min(len(text), version.MaxLength+1)], "")
}

// CompleteToolchains adds to the wanted toolchains those that are pinned in some folders, or above them. The first
// word on each counts. One that no ecosystem knows is dropped: if its program is missing, the job says so.
func CompleteToolchains(toolchains []*Toolchain, tree fs.FS, dirs []string, wanted []policy.Toolchain) (all []policy.Toolchain, err error) {
	var folders []Folder
	seen := map[string]bool{}
	for _, dir := range slices.Concat(dirs, []string{"."}) {
		for ; !seen[dir] && fs.ValidPath(dir); dir = path.Dir(dir) {
			seen[dir] = true
			if info, err := fs.Stat(tree, dir); err == nil && info.IsDir() {
				folders = append(folders, Folder{tree: tree, dir: dir, err: new(error)})
			}
		}
	}
	for _, t := range toolchains {
		var found policy.Toolchain
		for _, w := range wanted {
			if t.IsCalled(w.Name) && found.Version == "" {
				found = w
			}
		}
		for _, f := range folders {
			if found.Version != "" {
				break
			}
			if pinned, file := t.pinIn(f); pinned != "" {
				found = policy.Toolchain{Name: t.Name, Version: pinned, From: path.Join(f.dir, file)}
			}
			err = cmp.Or(err, *f.err)
		}
		if found.Name != "" {
			all = append(all, policy.Toolchain{Name: t.Name, Version: t.spelt(found.Version), From: found.From})
		}
	}
	return all, err
}

func (t *Toolchain) pinIn(f Folder) (pinned, file string) {
	for _, name := range t.PinFiles {
		if lines := wordsByLine(f.Read(name)); len(lines) > 0 {
			return lines[0][0], name
		}
	}
	const ofManagers = ".tool-versions"
	for _, words := range wordsByLine(f.Read(ofManagers)) {
		if len(words) > 1 && t.IsCalled(words[0]) {
			return words[1], ofManagers
		}
	}
	if t.Pin == nil {
		return "", ""
	}
	return t.Pin(f)
}

// wordsByLine leaves out comments and empty lines.
func wordsByLine(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}
