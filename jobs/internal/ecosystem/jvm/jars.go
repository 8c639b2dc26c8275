package jvm

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"
)

// libraries lists the archives of an installation that have a name.
func libraries(home, name string) []string {
	found, _ := doublestar.Glob(os.DirFS(home), "lib/{,plugins/}"+name) // The patterns are this package's own.
	for i := range found {
		found[i] = filepath.Join(home, found[i])
	}
	return found
}

// addressesIn returns what the first group of a pattern matches in some entries of an installation's archives. One that
// cannot be read holds none.
func addressesIn(home, name, entries string, address *regexp.Regexp) []string {
	var found []string
	for _, library := range libraries(home, name) {
		archive, err := zip.OpenReader(library)
		if err != nil {
			continue
		}
		for _, entry := range archive.File {
			if !doublestar.MatchUnvalidated(entries, entry.Name) {
				continue
			}
			content, _ := fs.ReadFile(archive, entry.Name)
			for _, m := range address.FindAllSubmatch(content, -1) {
				found = append(found, string(m[1]))
			}
		}
		archive.Close()
	}
	return found
}
