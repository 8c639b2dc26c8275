package delta

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// Apply makes an archive's changes. It follows no link, and writes only below the scope's folders: an entry for
// anywhere else is passed over, since the scope may have been wider where the archive was made.
func Apply(scope Scope, r io.Reader) error {
	archive := tar.NewReader(noEOF{r})
	header, err := archive.Next()
	if err != nil || header.Name != formatEntry {
		return fmt.Errorf("%w: it is not a snapshot", ErrBadArchive)
	}
	if version := header.PAXRecords[versionRecord]; version != formatVersion {
		return fmt.Errorf("%w: it has format %.10q, and this Errand knows format %s", ErrBadArchive, version, formatVersion)
	}
	a := applier{Scope: scope, modes: map[string]fs.FileMode{}, times: map[string]time.Time{}}
	defer a.leave()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return a.finish()
		} else if err != nil {
			err = fmt.Errorf("%w: %w", ErrBadArchive, err)
		} else {
			err = a.apply(header, archive)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("%w: it is cut short", ErrBadArchive)
		}
		if err != nil {
			return errors.Join(err, a.finish())
		}
	}
}

// noEOF makes an error of the stream's end. A tar reader stops at the archive's own end before that, but would
// also take a stream that was cut between two entries for a whole one.
type noEOF struct{ io.Reader }

func (r noEOF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		if err = nil; n == 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	return n, err
}

type applier struct {
	Scope
	// modes has each folder that is known to be one and has been made writable, with the mode that it is to end with.
	modes map[string]fs.FileMode
	// times has each file that was written, with the time at which it was last modified.
	times map[string]time.Time
	// entered is the open folder of the last file, and enteredPath its path. Most files follow one of the same folder.
	entered     *os.Root
	enteredPath string
}

// enter returns the folder that holds a file, which stays open until the next call.
func (a *applier) enter(full string) (*os.Root, error) {
	if a.entered != nil && a.enteredPath == path.Dir(full) {
		return a.entered, nil
	}
	a.leave()
	root, name := a.resolve(full)
	dir, err := root.OpenRoot(path.Dir(name))
	if err != nil {
		return nil, err
	}
	a.entered = dir
	a.enteredPath = path.Dir(full)
	return dir, nil
}

func (a *applier) leave() {
	if a.entered != nil {
		a.entered.Close()
		a.entered = nil
	}
}

func (a *applier) resolve(full string) (root *os.Root, name string) {
	folder := a.locate(full)
	return a.Folders[folder], full[len(folder)+1:]
}

func (a *applier) apply(header *tar.Header, content io.Reader) error {
	full := "/" + strings.TrimSuffix(header.Name, "/")
	if path.Clean(full) != full {
		return fmt.Errorf("%w: it holds the path %.200q", ErrBadArchive, header.Name)
	}
	folder := a.locate(full)
	if folder == "" || a.excludes(folder, full) || (header.Typeflag != tar.TypeDir && a.holdsExcluded(full)) {
		return nil
	}
	mode := fs.FileMode(header.Mode).Perm()
	if err := a.makeFolder(folder, path.Dir(full)); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeDir {
		err := a.makeFolder(folder, full)
		a.modes[full] = mode
		return err
	}
	if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink {
		return fmt.Errorf("%w: %.200q is not a file, a folder or a symbolic link", ErrBadArchive, header.Name)
	}
	if err := a.remove(full); err != nil || header.PAXRecords[deletedRecord] != "" {
		return err
	}
	dir, err := a.enter(full)
	if err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return dir.Symlink(header.Linkname, path.Base(full))
	}
	// A new file, so that nothing is written through a hard link.
	file, err := dir.OpenFile(path.Base(full), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	a.times[full] = header.ModTime
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// makeFolder makes a path a writable folder, in place of any file or link on the way to it.
func (a *applier) makeFolder(folder, full string) error {
	if _, made := a.modes[full]; made || full == folder {
		return nil
	}
	if err := a.makeFolder(folder, path.Dir(full)); err != nil {
		return err
	}
	root, name := a.resolve(full)
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		unlock(root, name, info.Mode(), 0o700)
		a.modes[full] = info.Mode().Perm()
		return nil
	}
	if err := a.remove(full); err != nil {
		return err
	}
	if err := root.Mkdir(name, 0o755); err != nil {
		return err
	}
	a.modes[full] = 0o755
	return nil
}

func (a *applier) remove(full string) error {
	delete(a.times, full)
	if _, wasFolder := a.modes[full]; wasFolder {
		maps.DeleteFunc(a.modes, func(p string, _ fs.FileMode) bool { return fsutil.Within(p, full) })
		maps.DeleteFunc(a.times, func(p string, _ time.Time) bool { return fsutil.Within(p, full) })
	}
	dir, err := a.enter(full)
	if err != nil {
		return err
	}
	return fsutil.RemoveAll(dir, path.Base(full))
}

// isInstalledPython reports whether a file must keep its time, because its compiled form names that exactly.
func isInstalledPython(full string) bool {
	return path.Ext(full) == ".py" && strings.Contains(full, "/site-packages/")
}

// finish dates the files and locks the folders. Build tools compare times, and what was here before has just been
// made again, so the files keep their order but are all newer than that.
func (a *applier) finish() error {
	var previous time.Time
	now := time.Now()
	for _, full := range slices.SortedFunc(maps.Keys(a.times), func(x, y string) int { return a.times[x].Compare(a.times[y]) }) {
		if !a.times[full].Equal(previous) {
			previous, now = a.times[full], now.Add(time.Microsecond)
		}
		if !isInstalledPython(full) {
			a.times[full] = now
		}
	}
	var failures []error
	for _, full := range slices.Sorted(maps.Keys(a.times)) {
		dir, err := a.enter(full)
		if err == nil {
			err = dir.Chtimes(path.Base(full), now, a.times[full])
		}
		failures = append(failures, err)
	}
	for _, full := range slices.Backward(slices.Sorted(maps.Keys(a.modes))) {
		root, name := a.resolve(full)
		if info, err := root.Lstat(name); err == nil && info.Mode().Perm() != a.modes[full] {
			failures = append(failures, root.Chmod(name, a.modes[full]))
		}
	}
	return errors.Join(failures...)
}
