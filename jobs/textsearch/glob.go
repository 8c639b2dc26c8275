package textsearch

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// glob chooses files as a line of .gitignore would name them.
type glob struct {
	pattern string
	negated bool
	// anchored is set if the pattern is for a whole path, and not for a name at any depth.
	anchored bool
	// foldersOnly is set if it ended in a slash.
	foldersOnly bool
	// folder is the one that is searched, and here the working directory.
	folder, here string
}

func newGlob(q Query, here string) glob {
	g := glob{here: here}
	g.pattern, g.negated = strings.CutPrefix(q.Glob, "!")
	g.pattern, g.foldersOnly = strings.CutSuffix(g.pattern, "/")
	g.anchored = strings.Contains(g.pattern, "/")
	g.pattern = g.relative(g.pattern)
	g.folder = g.relative(q.Path)
	return g
}

// relative gives one spelling to the ways of naming a path from the working directory.
func (g glob) relative(name string) string {
	return strings.Trim(strings.TrimPrefix(path.Clean(name)+"/", g.here+"/"), "/")
}

// wants reports whether a file is to be searched. Its name is from the folder that is searched, and a pattern for a
// whole path may begin either there or in the working directory.
func (g glob) wants(name string) bool {
	if g.pattern == "." {
		return true
	}
	spellings := []string{name}
	if g.anchored {
		spellings = append(spellings, path.Join(g.folder, name))
	}
	return g.negated != slices.ContainsFunc(spellings, g.covers)
}

// covers reports whether the pattern names a file or a folder above it. *.js does not choose all of chart.js/.
func (g glob) covers(file string) bool {
	if !g.foldersOnly && g.fits(file) {
		return true
	}
	if g.foldersOnly || g.negated {
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			if g.fits(folder) {
				return true
			}
		}
	}
	return false
}

func (g glob) fits(name string) bool {
	if !g.anchored {
		name = path.Base(name)
	}
	return doublestar.MatchUnvalidated(g.pattern, name)
}
