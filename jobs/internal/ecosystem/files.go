package ecosystem

import (
	"path"
	"strings"
)

// Files lists the names of the files in the folder itself, for manifests that are named after their project.
func (f Folder) Files() (names []string) {
	for _, e := range f.entries() {
		if !e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names
}

// ReadBelow is [Folder.Read] for a file in a folder below this one.
func (f Folder) ReadBelow(name string) string {
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if !f.HasFolder(folder) {
			return ""
		}
		f.dir = path.Join(f.dir, folder)
	}
	return f.Read(path.Base(name))
}
