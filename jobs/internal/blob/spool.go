package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// Spool has the log also write its pending lines to a local file, where they outlive the process, though not the
// machine. The file holds the number of the chunk that they are to be, a line break, and the lines.
func (l *Log) Spool(path string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		l.spool, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	return err
}

// addToSpool ignores errors: the lines are stored all the same, unless the process dies first.
func (l *Log) addToSpool(p []byte) {
	if l.spool == nil {
		return
	}
	if len(l.pending) == 0 {
		_ = l.spool.Truncate(0)
		_, _ = fmt.Fprintln(l.spool, l.chunks)
	}
	_, _ = l.spool.Write(p)
}

// RecoverLog stores the lines that a process which died has left in a spool, unless the log has them or has gone on.
func RecoverLog(ctx context.Context, s Store, prefix, spool string) error {
	content, err := os.ReadFile(spool)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	log, err := AppendLog(ctx, s, prefix)
	if err != nil {
		return err
	}
	if chunk, lines, _ := bytes.Cut(content, []byte("\n")); string(chunk) == strconv.Itoa(log.chunks) {
		_, _ = log.Write(lines)
		if len(lines) > 0 && !bytes.HasSuffix(lines, []byte("\n")) {
			_, _ = log.Write([]byte("\n"))
		}
	}
	return log.Close()
}
