package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	logFlushDelay = 500 * time.Millisecond
	logChunkBytes = 1 << 20
)

// Log appends to a stream that is kept as numbered chunks, because a blob cannot grow. Readers see what was written
// within half a second. It has one writer at a time.
type Log struct {
	ctx    context.Context
	store  Store
	prefix string
	// writer is in each chunk's name, so that a server which has lost the job replaces none of its successor's.
	writer string

	mu      sync.Mutex
	chunks  int
	pending []byte
	timer   *time.Timer
	err     error
	spool   *os.File
}

// AppendLog opens the log below prefix, and goes on from its end. Cancelling ctx does not stop the writes, since
// the last lines before a stop are the ones that people look for.
func AppendLog(ctx context.Context, s Store, prefix string) (*Log, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	return &Log{ctx: context.WithoutCancel(ctx), store: s, prefix: prefix, writer: rand.Text()[:8], chunks: len(keys)}, nil
}

// Write never fails: a log that cannot be stored must not stop the work. Close reports the loss.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addToSpool(p)
	l.pending = append(l.pending, p...)
	if len(l.pending) >= logChunkBytes {
		l.flush()
	} else if l.timer == nil {
		l.timer = time.AfterFunc(logFlushDelay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.flush()
		})
	}
	return len(p), nil
}

// Close stores what is pending.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	if l.spool == nil {
		return l.err
	}
	return errors.Join(l.err, l.spool.Close())
}

func (l *Log) flush() {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	if len(l.pending) == 0 {
		return
	}
	if err := Write(l.ctx, l.store, fmt.Sprintf("%s/%08d-%s.log", l.prefix, l.chunks, l.writer), l.pending); err != nil {
		l.err = err
	} else {
		l.chunks++
	}
	l.pending = l.pending[:0]
}
