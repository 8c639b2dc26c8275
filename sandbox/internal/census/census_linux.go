package census

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Entry is a file, a link or a folder as it once was.
type Entry struct {
	Name string
	// Mode is as stat gives it, and the times are in nanoseconds.
	Mode                    uint32
	Size, Changed, Modified int64
	Inode                   uint64
	// Children are sorted by name. A folder that could not be listed is Unreadable.
	Children   []Entry
	Unreadable bool
}

func entryOf(name string, stat *unix.Stat_t) Entry {
	return Entry{Name: name, Mode: stat.Mode, Size: stat.Size, Changed: stat.Ctim.Nano(), Modified: stat.Mtim.Nano(), Inode: stat.Ino}
}

// IsDir reports whether the entry is a folder.
func (e *Entry) IsDir() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

// Same reports whether nothing has happened to a file, or to a folder's own list of names. It leaves the inode out,
// since some sandboxes number theirs afresh at each start.
func (e *Entry) Same(later *Entry) bool {
	return e.Mode == later.Mode && e.Size == later.Size && e.Changed == later.Changed
}

// Count returns the number of entries below this one.
func (e *Entry) Count() int {
	count := len(e.Children)
	for i := range e.Children {
		count += e.Children[i].Count()
	}
	return count
}

func (e *Entry) lastChange() int64 {
	last := e.Changed
	for i := range e.Children {
		last = max(last, e.Children[i].lastChange())
	}
	return last
}

// workers share a walk among a few threads, since nearly all of its time goes to system calls.
type workers chan struct{}

func newWorkers() workers { return make(workers, 3) }

// do runs work on another thread if one is free, and otherwise at once.
func (w workers) do(group *sync.WaitGroup, work func()) {
	select {
	case w <- struct{}{}:
		group.Go(func() {
			work()
			<-w
		})
	default:
		work()
	}
}

// Take records a folder. It follows no link. Skip, if not nil, is asked about each path from the folder, such as "/a/b".
func Take(dir *os.File, skip func(path string) bool) (Entry, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &stat); err != nil {
		return Entry{}, err
	}
	top := entryOf(".", &stat)
	taker{newWorkers(), skip}.enter(int(dir.Fd()), &top, "")
	return top, nil
}

type taker struct {
	workers
	skip func(string) bool
}

// enter fills in a folder's children. Its owner may have denied themselves a look, which is lifted for the moment.
func (t taker) enter(parent int, folder *Entry, path string) {
	if mode := folder.Mode & 0o7777; mode&0o500 != 0o500 && unix.Fchmodat(parent, folder.Name, mode|0o500, 0) == nil {
		defer func() { _ = unix.Fchmodat(parent, folder.Name, mode, 0) }()
	}
	dir, err := openFolder(parent, folder.Name)
	if err != nil {
		folder.Unreadable = !errors.Is(err, unix.ENOENT)
		return
	}
	defer unix.Close(dir)
	names, err := readNames(dir)
	folder.Unreadable = err != nil
	if folder.Unreadable {
		return
	}
	folder.Children = make([]Entry, 0, len(names))
	var stat unix.Stat_t
	for _, name := range names {
		// A running command may delete a file between the listing and the look at it.
		if (t.skip == nil || !t.skip(path+"/"+name)) && lstat(dir, name, &stat) == nil {
			folder.Children = append(folder.Children, entryOf(name, &stat))
		}
	}
	var group sync.WaitGroup
	for i := range folder.Children {
		if child := &folder.Children[i]; child.IsDir() {
			t.do(&group, func() { t.enter(dir, child, path+"/"+child.Name) })
		}
	}
	group.Wait()
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func lstat(dir int, name string, stat *unix.Stat_t) error {
	return uninterrupted(func() error { return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW) })
}

func openFolder(parent int, name string) (dir int, err error) {
	err = uninterrupted(func() error {
		dir, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	return dir, err
}

func readNames(dir int) (names []string, err error) {
	var buffer [8 << 10]byte
	for {
		var n int
		if err := uninterrupted(func() error { n, err = unix.ReadDirent(dir, buffer[:]); return err }); err != nil {
			return nil, err
		}
		if n == 0 {
			slices.Sort(names)
			return names, nil
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// coarsestClock is the longest tick of any file system's clock.
const coarsestClock = 2 * time.Second

// ErrClock means that the file system's clock is behind the files' own times.
var ErrClock = errors.New("the file system's clock does not move on")

// AwaitTick returns once a change to any of the entries would get a later time than the one on record. It reads the
// clock by touching a file on the same file system.
func AwaitTick(file *os.File, entries ...Entry) error {
	last := (&Entry{Children: entries}).lastChange()
	for deadline := time.Now().Add(coarsestClock); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		var stat unix.Stat_t
		if err := errors.Join(file.Chmod(0o600), unix.Fstat(int(file.Fd()), &stat)); err != nil || stat.Ctim.Nano() > last {
			return err
		}
	}
	return ErrClock
}
