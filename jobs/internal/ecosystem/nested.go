package ecosystem

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Nested is a project inside another, whose tests the outer one's runner does not reach.
type Nested struct {
	*Project
	// Dir is its folder, from the repository's root.
	Dir string
}

// Inside returns a folder below this one, by the way to it.
func (f Folder) Inside(name string) Folder {
	inner := f
	inner.dir = path.Join(f.dir, name)
	if inner.dir != f.dir {
		inner.label += "-" + strings.ReplaceAll(name, "/", ":")
	}
	return inner
}

// ReadAt is [Folder.Read] for a file at any depth, by the way to it. One outside the repository has no text.
func (f Folder) ReadAt(name string) string {
	if path.IsAbs(name) || !fs.ValidPath(path.Join(f.dir, name)) {
		return ""
	}
	inner := f.Inside(path.Dir(name))
	if info, err := fs.Stat(f.tree, inner.dir); err != nil || !info.IsDir() {
		return ""
	}
	return inner.Read(path.Base(name))
}

// FoldersWith lists the ways to the repository's own folders, below this one, that hold a file of some name.
func (f Folder) FoldersWith(name string) []string {
	var files []string
	if tree, ok := f.tree.(listed); ok {
		files = tree.Paths()
	} else {
		f.note(fs.WalkDir(f.tree, f.dir, func(file string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() && file != f.dir && isForeign(e.Name()) {
				return fs.SkipDir
			}
			files = append(files, file)
			return err
		}))
	}
	var folders []string
	for _, file := range files {
		rest, inside := strings.CutPrefix(file, strings.TrimPrefix(f.dir+"/", "./"))
		folder, holds := strings.CutSuffix(rest, "/"+name)
		isOdd := func(part string) bool { return isForeign(part) || !projectFolder.MatchString(part) }
		if inside && holds && !slices.ContainsFunc(strings.Split(folder, "/"), isOdd) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}
