package census

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// Reliable reports whether a folder lies on a file system that is known to move the change time at every write. tmpfs,
// for one, misses a write through a memory mapping.
func Reliable(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	return slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}, uint32(fs.Type))
}

// Attributes describes what a folder has beyond its mode, and would hand down to new files: its owner, its flags and its
// extended attributes, access lists among them.
func Attributes(dir int) (string, error) {
	const indexedFlag = 0x1000 // which ext4 sets as a folder grows
	var stat unix.Stat_t
	flags, err := unix.IoctlGetUint32(dir, unix.FS_IOC_GETFLAGS)
	if err = errors.Join(err, unix.Fstat(dir, &stat)); err != nil {
		return "", err
	}
	described := fmt.Sprint(stat.Uid, stat.Gid, flags&^indexedFlag)
	buffer := make([]byte, 4<<10)
	n, err := unix.Flistxattr(dir, buffer)
	if err != nil {
		return "", err
	}
	for _, name := range strings.FieldsFunc(string(buffer[:n]), func(r rune) bool { return r == 0 }) {
		if n, err = unix.Fgetxattr(dir, name, buffer); err != nil {
			return "", err
		}
		described += fmt.Sprintf(" %q=%q", name, buffer[:n])
	}
	return described, nil
}

// Strip deletes from a folder all that is not exactly as a census found it, and says which of its entries are gone.
// Plain is what [Attributes] said of its folders then. The folder may hold anything, but no process may be using it.
func Strip(root *os.Root, was *Entry, plain string) (Missing, error) {
	dir, err := root.Open(".")
	if err != nil {
		return Missing{}, err
	}
	defer dir.Close()
	s := &stripper{workers: newWorkers(), root: root, plain: plain}
	if !s.keeps(int(dir.Fd()), was, ".") {
		return Missing{}, errors.New("the folder itself has been altered")
	}
	return s.missing, s.failure
}

// Missing is what a folder lacks.
type Missing struct {
	// Paths name a folder alone if all of it is gone. Entries also counts what was in it.
	Paths   []string
	Entries int
}

type stripper struct {
	workers
	root  *os.Root
	plain string

	mu      sync.Mutex
	missing Missing
	failure error
}

// keeps reports whether an entry may stay, having stripped it if it is a folder.
func (s *stripper) keeps(parent int, was *Entry, path string) bool {
	var stat unix.Stat_t
	if lstat(parent, was.Name, &stat) != nil || stat.Ino != was.Inode || stat.Mode != was.Mode {
		return false
	}
	now := entryOf(was.Name, &stat)
	if !was.IsDir() {
		return was.Same(&now)
	}
	dir, err := openFolder(parent, was.Name)
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	touched := !was.Same(&now)
	if touched && !s.dropAdded(dir, was, path) {
		return false
	}
	var group sync.WaitGroup
	for i := range was.Children {
		if child := &was.Children[i]; child.IsDir() {
			s.do(&group, func() { s.strip(dir, child, path) })
		} else {
			s.strip(dir, child, path)
		}
	}
	group.Wait()
	// A folder's times can be set, and would outlast the one who set them.
	return !touched || unix.UtimesNanoAt(parent, was.Name, nil, unix.AT_SYMLINK_NOFOLLOW) == nil
}

func (s *stripper) strip(dir int, child *Entry, folder string) {
	if path := folder + "/" + child.Name; !s.keeps(dir, child, path) {
		s.drop(path)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.missing.Paths = append(s.missing.Paths, path[len("./"):])
		s.missing.Entries = s.missing.Entries + 1 + child.Count()
	}
}

// dropAdded deletes the names that a folder has gained. It reports false if the folder has changed in another way.
func (s *stripper) dropAdded(dir int, was *Entry, path string) bool {
	if now, err := Attributes(dir); err != nil || now != s.plain {
		return false
	}
	names, err := readNames(dir)
	for _, name := range names {
		if _, known := slices.BinarySearchFunc(was.Children, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) }); !known {
			s.drop(path + "/" + name)
		}
	}
	return err == nil
}

func (s *stripper) drop(path string) {
	err := fsutil.RemoveAll(s.root, path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = err
	}
}
