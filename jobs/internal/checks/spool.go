package checks

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
)

// endBytes is how much of a log stays in memory: more than the agent is ever shown.
const endBytes = 2 * maxExcerpt

// spool keeps logs and artifacts in a folder, so that memory does not grow with the number of runs.
type spool struct {
	dir string
	// err is the first failure to read a log back. No verdict may be given after one.
	err error
}

// spooled is one file of a spool.
type spooled struct {
	path, sha256, end string
	size              int64
}

func (s *spool) add(content io.Reader) (spooled, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return spooled{}, fmt.Errorf("keep a check's output: %w", err)
	}
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return spooled{}, fmt.Errorf("keep a check's output: %w", err)
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), content)
	end := make([]byte, min(size, endBytes))
	if err == nil {
		_, err = file.ReadAt(end, size-int64(len(end)))
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return spooled{}, fmt.Errorf("keep a check's output: %w", err)
	}
	return spooled{path: file.Name(), sha256: fmt.Sprintf("%x", hash.Sum(nil)), end: string(end), size: size}, nil
}

// attach gives an outcome its log.
func (s *spool) attach(o *verdict.Outcome, log spooled) {
	o.Log = log.end
	if log.size <= endBytes {
		return
	}
	o.ReadLog = func() string {
		var whole strings.Builder
		whole.Grow(int(log.size))
		s.err = cmp.Or(s.err, log.copyTo(&whole))
		return whole.String()
	}
}

func (f spooled) open() (io.ReadCloser, error) { return os.Open(f.path) }

func (f spooled) copyTo(w io.Writer) error {
	file, err := f.open()
	if err == nil {
		defer file.Close()
		_, err = io.CopyN(w, file, f.size)
	}
	if err != nil {
		return fmt.Errorf("read a check's output back: %w", err)
	}
	return nil
}
