package bench

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// lockFiles are the names of the files that say which dependencies and toolchains a project has, in any folder.
var (
	lockFiles = strings.Fields(`go.mod go.sum go.work go.work.sum
		package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml bun.lockb .npmrc .yarnrc .yarnrc.yml
		pyproject.toml setup.py setup.cfg Pipfile uv.toml poetry.toml Cargo.toml rust-toolchain rust-toolchain.toml
		Gemfile composer.json pom.xml build.gradle build.gradle.kts packages.lock.json global.json
		.gitmodules .tool-versions mise.toml .nvmrc .node-version .python-version .ruby-version`)
	lockEndings = []string{".lock", ".lockfile", ".csproj", ".fsproj"}
)

func isLockFile(file string) bool {
	name, ending := path.Base(file), path.Ext(file)
	if ending == ".txt" {
		return strings.Contains(file, "requirements") || strings.HasPrefix(name, "constraints")
	}
	return slices.Contains(lockFiles, name) || slices.Contains(lockEndings, ending)
}

// locks returns a digest of the base's lock files.
func (c *Checkout) locks(ctx context.Context) (string, error) {
	return c.bench.factory.once("locks "+c.identity()+c.source.Base, func() (string, error) {
		locks := map[string]string{}
		err := c.source.Repo.EachFile(ctx, c.source.Base, func(file worktree.File) {
			if file.Mode == worktree.Gitlink || isLockFile(file.Path) {
				locks[file.Path] = fmt.Sprint(file.Mode, file.ID)
			}
		})
		return digest(locks), err
	})
}

// inputs are what a set-up was seen to use of the repository, beside the lock files. A set-up that generates code or
// installs a copy of the project is stale as soon as one of the files that it read has changed.
type inputs struct {
	// Unknown is set where the file system does not record reads. Any file may then be an input.
	Unknown bool `json:"unknown,omitempty"`
	// Read are files and Listed are folders. Made are those that set-up made or changed. All are sorted.
	Read   []string `json:"read,omitempty"`
	Listed []string `json:"listed,omitempty"`
	Made   []string `json:"made,omitempty"`
}

// controlFile is read on purpose. If that does not show, no read does.
const controlFile = ".git/control"

// watchReads dates every file's last access back, so that the next is recorded, and leaves a mark older than any
// write that follows. Git is told not to mind the new change times.
const watchReads = `set -e
{ tar --null -cf /dev/null -T /dev/null && find . -prune -cnewer . -printf '' && sed -z '' </dev/null; } 2>/dev/null ||
	{ echo "it takes GNU tar, find and sed" >&2; exit 1; }
mkdir -p "$1"
git config core.trustctime false
echo control >"$2"
{ git ls-files -z; printf '%s\0' "$2"; find . -name .git -prune -o -type d -print0; } >"$1/watched"
xargs -0 touch -c -h -a -t 200001010000 -- <"$1/watched" 2>/dev/null || true
cat "$2" >/dev/null
touch "$1/mark"
until touch "$1/tick" && [ -n "$(find "$1/tick" -newer "$1/mark")" ]; do :; done`

// listReads prints the files that were read, and the folders with a slash after them. It must run before git does.
const listReads = `sed -z 's|^\./||; s|^|./|' "$1/watched" | xargs -0 sh -c '
	find "$@" -prune -atime -365 \( -type d -printf "%p/\0" -o -print0 \) 2>/dev/null; exit 0' errand`

// listMade prints what set-up added and changed. It fails if a file is gone, which an archive cannot say.
const listMade = `[ -z "$(git ls-files --deleted)" ] || { echo "set-up deletes files of the repository" >&2; exit 1; }
git ls-files -z --others --directory && git ls-files -z --modified`

// watchDir holds the state of the scripts above.
const watchDir = stateDir + "/watch"

// watch prepares to learn what the commands that follow use, and returns the function that says so afterwards.
func (c *Checkout) watch(ctx context.Context) (func() (inputs, error), error) {
	run := func(script string) ([]string, error) {
		out, err := c.bench.script(ctx, sandbox.Command{Dir: c.Dir()}, script, watchDir, controlFile)
		return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
	}
	_, err := run(watchReads)
	return func() (inputs, error) {
		read, err := run(listReads)
		if err != nil {
			return inputs{}, err
		}
		made, err := run(listMade)
		in := inputs{Unknown: true}
		for _, name := range read {
			switch {
			case path.Clean(name) == controlFile:
				in.Unknown = false
			case strings.HasSuffix(name, "/"):
				in.Listed = append(in.Listed, path.Clean(name))
			default:
				in.Read = append(in.Read, path.Clean(name))
			}
		}
		for _, name := range made {
			in.Made = append(in.Made, path.Clean(name))
		}
		for _, names := range [][]string{in.Read, in.Listed, in.Made} {
			slices.Sort(names)
			// JSON would not keep such a name.
			in.Unknown = in.Unknown || slices.ContainsFunc(names, func(name string) bool { return !utf8.ValidString(name) })
		}
		return in, err
	}, err
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// made reports whether set-up made the path, or a folder above it.
func (in inputs) made(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if has(in.Made, name) {
			return true
		}
	}
	return false
}

// passedOver reports whether a folder has a file with the ending that set-up did not read.
func (in inputs) passedOver(tree fs.FS, folder, ending string) bool {
	entries, _ := fs.ReadDir(tree, folder) // a new folder has none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() && path.Ext(entry.Name()) == ending && !has(in.Read, path.Join(folder, entry.Name()))
	})
}

var pathLike = regexp.MustCompile(`[\w./@+-]+`)

// namedPaths returns the words of set-up's commands, as paths. A test of whether a file exists leaves no other trace.
func namedPaths(steps []policy.Command) map[string]bool {
	named := map[string]bool{}
	for _, step := range steps {
		for _, word := range pathLike.FindAllString(strings.Join(step.Run, " "), -1) {
			named[path.Join(step.Dir, word)] = true
		}
	}
	return named
}

// misfit returns a path for whose sake a commit needs another set-up than the layer's, or "" if there is none.
func (c *Checkout) misfit(ctx context.Context, l *layer, commit string) (string, error) {
	if l.Commit == commit {
		return "", nil
	}
	changes, err := c.source.Repo.Differences(ctx, l.Commit, commit)
	if err != nil {
		return "", err
	}
	before, err := c.source.Repo.FS(l.Commit)
	if err != nil {
		return "", err
	}
	in, endings := l.Inputs, map[string]bool{}
	for _, name := range in.Read {
		if !isLockFile(name) {
			endings[path.Ext(name)] = true
		}
	}
	// A new file in a folder that set-up looked into would have been read, unless set-up passed over its like there
	// and read its like nowhere.
	wouldRead := func(name string) bool {
		folder := path.Dir(name)
		for ; folder != "."; folder = path.Dir(folder) {
			if _, err := fs.Lstat(before, folder); err == nil {
				break
			}
		}
		return has(in.Listed, folder) && (endings[path.Ext(name)] || !in.passedOver(before, path.Dir(name), path.Ext(name)))
	}
	named := namedPaths(c.source.Policy.Setup)
	for _, change := range changes {
		used := has(in.Read, change.Path) || in.made(change.Path) || named[change.Path] || change.Added && wouldRead(change.Path)
		if used || in.Unknown || change.Gitlink || isLockFile(change.Path) {
			return change.Path, nil
		}
	}
	return "", nil
}
