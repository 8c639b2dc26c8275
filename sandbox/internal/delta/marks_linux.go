package delta

import (
	"bufio"
	"encoding/gob"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/errand-bot/errand/sandbox/internal/census"
)

// marks has a census of each folder in scope.
type marks map[string]census.Entry

// Mark records the state of every file in scope, in the file of that name in root.
func Mark(scope Scope, root *os.Root, name string) error {
	found := scope.census()
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name)); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := gob.NewEncoder(file).Encode(found); err != nil {
		return err
	}
	// A clock that was set back is no reason to stop the work.
	if err := census.AwaitTick(file, slices.Collect(maps.Values(found))...); !errors.Is(err, census.ErrClock) {
		return err
	}
	return nil
}

// readMarks returns no marks for a file that is gone or damaged. Everything is then new, and nothing is lost.
func readMarks(root *os.Root, name string) (found marks) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || gob.NewDecoder(bufio.NewReader(file)).Decode(&found) != nil {
		return nil
	}
	return found
}
