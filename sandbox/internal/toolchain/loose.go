package toolchain

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	// maxScriptBytes is how much of a script is searched for secrets. A longer one is a launcher with an archive after it.
	maxScriptBytes = 1 << 20
	// Each mount adds about a millisecond to a sandbox's start, so a folder with more programs than maxMounts and
	// nothing to leave out is shown in one.
	maxMounts = 16
)

var (
	nativeMagic = []byte("\x7fELF")
	scriptMagic = []byte("#!")
	// libraryName matches the code that a program may load from beside itself.
	libraryName = regexp.MustCompile(`\.(?:so(?:\.\d+)*|jar)$`)
)

// Listing is what one sandbox is to be given of the host's files.
type Listing struct {
	// Frames are folders that are to be empty but for what Shown and Links put in them, outer ones first.
	Frames []string
	// Shown has files and folders with no link in their paths. None lies in another, or in System.
	Shown []string
	// Links maps each link on the way to them to its target.
	Links map[string]string
}

// List looks anew at the programs that belong to no installation, because an operator may add or edit one while the
// server runs.
func (v *View) List() Listing {
	list := Listing{Shown: slices.Clone(v.shown), Links: maps.Clone(v.links)}
	programs := slices.DeleteFunc(slices.Clone(v.linked), v.judge.refuses)
	for _, folder := range v.loose {
		files := filesIn(folder)
		own := slices.DeleteFunc(slices.Clone(files), v.judge.refuses)
		if len(own) <= maxMounts || len(own) < len(files) || hasSubfolderOrDevice(folder) {
			list.Frames = append(list.Frames, folder)
			programs = append(programs, own...)
			continue
		}
		inside := func(path string) bool { return filepath.Dir(path) == folder }
		list.Shown = append(list.Shown, folder)
		programs = slices.DeleteFunc(programs, inside)
		maps.DeleteFunc(list.Links, func(link, _ string) bool { return inside(link) })
	}
	slices.Sort(programs)
	list.Shown = append(list.Shown, slices.Compact(programs)...)
	return list
}

// Places returns the paths in or at which any [Listing] shows something.
func (v *View) Places() []string { return slices.Concat(v.shown, v.loose, v.linked) }

func hasSubfolderOrDevice(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Type()&^fs.ModeSymlink != 0 })
}

func filesIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // one that cannot be read has nothing to show
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// judge tells a program from whatever else people keep beside one. It reads each version of a file once.
type judge struct {
	holdsSecret func(script []byte) bool
	// verdicts maps a path to its last verdict.
	verdicts sync.Map
}

type verdict struct {
	size     int64
	mode     fs.FileMode
	modified time.Time
	shown    bool
}

func (j *judge) refuses(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return true
	}
	stored, _ := j.verdicts.Load(path)
	last, known := stored.(verdict)
	if known && last.size == info.Size() && last.mode == info.Mode() && last.modified.Equal(info.ModTime()) {
		return !last.shown
	}
	shown := j.isHarmlessProgram(path, info.Mode())
	j.verdicts.Store(path, verdict{size: info.Size(), mode: info.Mode(), modified: info.ModTime(), shown: shown})
	return !shown
}

// isHarmlessProgram goes by content as well as by mode, since some file systems mark every file as executable.
func (j *judge) isHarmlessProgram(path string, mode fs.FileMode) bool {
	switch {
	case libraryName.MatchString(path):
		return true
	case mode&0o111 == 0:
		return false
	case isNative(path):
		return true
	case mode&0o004 == 0 && isOpenToAll(filepath.Dir(path)):
		// Its owner has singled it out as private. Where the whole folder is, that is only their umask.
		return false
	}
	script := beginning(path, maxScriptBytes)
	return bytes.HasPrefix(script, scriptMagic) && (j.holdsSecret == nil || !j.holdsSecret(script))
}

func isOpenToAll(folder string) bool {
	info, err := os.Stat(folder)
	return err != nil || info.Mode()&0o004 != 0
}

func isNative(path string) bool {
	return bytes.Equal(beginning(path, int64(len(nativeMagic))), nativeMagic)
}

// beginning returns nothing of a file that cannot be read.
func beginning(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, size))
	if err != nil {
		return nil
	}
	return content
}
