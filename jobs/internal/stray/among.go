package stray

import "path"

// Among returns the test of whether a file is one of the names, or lies in one that is a folder.
func Among(names []string) func(file string) bool {
	listed := map[string]bool{}
	for _, name := range names {
		listed[path.Clean(name)] = true
	}
	return func(file string) bool {
		for file != "." && !listed[file] {
			file = path.Dir(file)
		}
		return file != "."
	}
}
