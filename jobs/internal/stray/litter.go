// Package stray sorts out the files whose place in a change is in doubt: litter that git would let in, and the agent's
// own work that git would keep out.
//
// Both answers are suspicions. The agent is told of each file that is named here and has the last word, by adding it to
// git's index. The package does no input or output of its own.
package stray

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// NewFile is a file that a change adds.
type NewFile struct {
	Path       string
	Executable bool
}

// Read returns a file's content, or nil if that cannot be had. Few files are read.
type Read func(path string) []byte

// Pile is a file that is litter, or a new folder that holds nothing else.
type Pile struct {
	// Name ends in a slash for a folder.
	Name  string
	Files []string
}

// Litter returns those of the added files that tools leave behind, in order of their names. Tracked are the files that
// were there before the change: where those include litter of some kind, more of it is taken to be wanted.
func Litter(added []NewFile, tracked []string, read Read) []Pile {
	files := layout{all: map[string]bool{}, oldFolders: map[string]bool{}, keptKinds: map[[2]string]bool{}}
	for _, name := range tracked {
		files.addTracked(name)
	}
	for _, file := range added {
		files.all[file.Path] = true
	}
	var litter []string
	// wanted are the folders that hold a new file which is not litter.
	wanted := map[string]bool{}
	for _, file := range added {
		if files.inToolsFolder(file.Path) || files.isLitter(file, read) {
			litter = append(litter, file.Path)
		} else {
			markFolders(wanted, file.Path)
		}
	}
	piles := map[string][]string{}
	for _, name := range litter {
		top := name
		for dir := path.Dir(name); dir != "." && !files.oldFolders[dir] && !wanted[dir]; dir = path.Dir(dir) {
			top = dir + "/"
		}
		piles[top] = append(piles[top], name)
	}
	var found []Pile
	for _, name := range slices.Sorted(maps.Keys(piles)) {
		found = append(found, Pile{Name: name, Files: piles[name]})
	}
	return found
}

// layout is what a repository's paths say about it.
type layout struct {
	// all has the files before and after the change, and oldFolders the folders before it.
	all, oldFolders map[string]bool
	// keptKinds has each folder with each kind of litter that is tracked in it.
	keptKinds map[[2]string]bool
}

func (l layout) addTracked(name string) {
	l.all[name] = true
	markFolders(l.oldFolders, name)
	if kind := litterKind(name); kind != "" {
		for _, dir := range neighbourhood(name) {
			l.keptKinds[[2]string{dir, kind}] = true
		}
	}
}

// markFolders adds every folder that holds a file.
func markFolders(folders map[string]bool, file string) {
	for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}

// neighbourhood is a file's folder and the one above, which takes in a layout with a folder for each test case.
func neighbourhood(file string) []string {
	dir := path.Dir(file)
	if above := path.Dir(dir); above != "." {
		return []string{dir, above}
	}
	return []string{dir}
}

// inToolsFolder reports whether a file lies in a new folder that a tool made for itself.
func (l layout) inToolsFolder(name string) bool {
	for dir := path.Dir(name); dir != "." && !l.oldFolders[dir]; dir = path.Dir(dir) {
		inside := func(marker string) bool { return l.all[path.Join(dir, marker)] }
		beside := func(manifest string) bool { return l.all[path.Join(path.Dir(dir), manifest)] }
		if toolsFolder.MatchString(path.Base(dir)) || slices.ContainsFunc(folderMarkers, inside) ||
			slices.ContainsFunc(known.OutputFolders[path.Base(dir)], beside) {
			return true
		}
	}
	return false
}

func (l layout) isLitter(file NewFile, read Read) bool {
	kind := litterKind(file.Path)
	if inFolder(file.Path, fixturesFolder) && !toolsFile.MatchString(path.Base(file.Path)) {
		return false
	}
	if kind != "" {
		return !slices.ContainsFunc(neighbourhood(file.Path), func(dir string) bool { return l.keptKinds[[2]string{dir, kind}] })
	}
	// A compiled program, or the memory of one that crashed, can have any name.
	if !file.Executable && !strings.HasPrefix(path.Base(file.Path), "core") {
		return false
	}
	content := read(file.Path)
	return slices.ContainsFunc(programMagic, func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) })
}
