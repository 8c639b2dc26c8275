package delta

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

// coarsestClock is the longest tick of any file system's clock.
const coarsestClock = 2 * time.Second

// mark is what tells a file from any other, and from itself after a change. No command can set Changed.
type mark struct {
	Mode          fs.FileMode
	Size, Changed int64
	Inode         uint64
}

func markOf(info fs.FileInfo) mark {
	stat := info.Sys().(*syscall.Stat_t)
	return mark{Mode: info.Mode(), Size: info.Size(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
}

// same leaves the inode out, since some sandboxes number theirs afresh at each start.
func (m mark) same(other mark) bool {
	return m.Mode == other.Mode && m.Size == other.Size && m.Changed == other.Changed
}

// Mark records the state of every file in scope, in the file of that name in root.
func Mark(scope Scope, root *os.Root, name string) error {
	marks, newest := map[string]mark{}, int64(0)
	scope.walk(func(full string, info fs.FileInfo) {
		m := markOf(info)
		marks[full], newest = m, max(newest, m.Changed)
	}, func(string) {})

	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name)); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := gob.NewEncoder(file).Encode(marks); err != nil {
		return err
	}
	// An edit within the same tick as the last one would go unseen.
	for deadline := time.Now().Add(coarsestClock); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if err := file.Chmod(0o600); err != nil {
			return err
		}
		if info, err := file.Stat(); err != nil || markOf(info).Changed > newest {
			return err
		}
	}
	return nil
}

// readMarks returns no marks for a file that is gone or damaged. Everything is then new, and nothing is lost.
func readMarks(root *os.Root, name string) (marks map[string]mark) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || gob.NewDecoder(bufio.NewReader(file)).Decode(&marks) != nil {
		return nil
	}
	return marks
}
