package ecosystem

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/sandbox"
)

// Folder is one folder of the tree, as a detector sees it. A file that cannot be read fails the whole detection.
type Folder struct {
	tree  fs.FS
	dir   string
	label string
	err   *error
}

// Root returns the top folder of a tree.
func Root(tree fs.FS) Folder { return Folder{tree: tree, dir: ".", err: new(error)} }

// Err is the first failure to read a file in any folder of the tree.
func (f Folder) Err() error { return *f.err }

// At returns the folder at the end of a way from this one. If there is none, it returns the last on the way there.
func (f Folder) At(way string) (nearest Folder, found bool) {
	nearest = Folder{tree: f.tree, dir: ".", label: f.label, err: f.err}
	for name := range strings.SplitSeq(path.Join(f.dir, way), "/") {
		if name != "." && !nearest.HasFolder(name) {
			return nearest, false
		}
		nearest.dir = path.Join(nearest.dir, name)
	}
	return nearest, way != "" && !path.IsAbs(way)
}

// Dir is the folder's path from the repository's root, which is ".".
func (f Folder) Dir() string { return f.dir }

func (f Folder) named(ecosystem string) Folder {
	f.label = label(ecosystem, f.dir)
	return f
}

// Output names a file outside the tree that belongs to this project.
func (f Folder) Output(name string) string {
	return fmt.Sprintf("%s/%s-%s", sandbox.Home, strings.ReplaceAll(f.label, ":", "+"), name)
}

func (f Folder) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && *f.err == nil {
		*f.err = err
	}
}

func (f Folder) entries() []fs.DirEntry {
	entries, err := fs.ReadDir(f.tree, f.dir)
	f.note(err)
	return entries
}

// Has reports whether the folder holds any of the files.
func (f Folder) Has(names ...string) bool {
	return slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool {
		return !e.IsDir() && slices.Contains(names, e.Name())
	})
}

// HasFolder reports whether the folder holds another of that name.
func (f Folder) HasFolder(name string) bool {
	return slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool { return e.IsDir() && e.Name() == name })
}

// Read gives no text for a missing file, and does not follow a link.
func (f Folder) Read(name string) string {
	const maxManifest = 4 << 20
	if !slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool { return e.Type().IsRegular() && e.Name() == name }) {
		return ""
	}
	file, err := f.tree.Open(path.Join(f.dir, name))
	if err != nil {
		f.note(err)
		return ""
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxManifest))
	f.note(err)
	return textfile.Decode(data)
}

func isForeign(name string) bool {
	return strings.HasPrefix(name, ".") ||
		slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "fixtures"}, name)
}

var projectFolder = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,22}$`) // fits in a command's name

func mayHoldProject(name string) bool {
	skipped := []string{"docs", "doc", "example", "examples", "samples", "templates", "test", "tests"}
	return projectFolder.MatchString(name) && !isForeign(name) && !slices.Contains(skipped, name)
}

// IsOwn reports whether a project in the folder would be one of the repository's own, with a name that fits a command's.
func (f Folder) IsOwn() bool {
	const maxPath = 47
	return f.dir == "." || len(f.dir) <= maxPath && !slices.ContainsFunc(strings.Split(f.dir, "/"), func(name string) bool { return !mayHoldProject(name) })
}

// subfolders lists those that may hold a project of the repository's own.
func (f Folder) subfolders() []Folder {
	var folders []Folder
	for _, e := range f.entries() {
		if e.IsDir() && mayHoldProject(e.Name()) {
			folders = append(folders, Folder{tree: f.tree, dir: path.Join(f.dir, e.Name()), err: f.err})
		}
	}
	return folders
}

// listed is a tree that knows all its files, and so need not be walked.
type listed interface{ Paths() []string }

// Holds reports whether a file of the repository's own, at any depth, matches a glob. The globs share one ending.
func (f Folder) Holds(globs ...string) bool {
	ending, prefix := path.Ext(globs[0]), strings.TrimPrefix(f.dir+"/", "./")
	matches := func(name string) bool {
		if !strings.HasSuffix(name, ending) {
			return false
		}
		name, inside := strings.CutPrefix(name, prefix)
		folders := strings.Split(name, "/")
		return inside && !slices.ContainsFunc(folders[:len(folders)-1], isForeign) && policy.Match(globs, name)
	}
	if tree, ok := f.tree.(listed); ok {
		return slices.ContainsFunc(tree.Paths(), matches)
	}
	found := false
	f.note(fs.WalkDir(f.tree, f.dir, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && name != f.dir && isForeign(e.Name()):
			return fs.SkipDir
		case !e.IsDir() && matches(name):
			found = true
			return fs.SkipAll
		}
		return nil
	}))
	return found
}

// Anchored makes a .gitignore pattern that matches in this folder alone.
func (f Folder) Anchored(pattern string) string {
	return strings.TrimSuffix(path.Join("/", f.dir), "/") + "/" + pattern
}
