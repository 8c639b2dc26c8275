// Package diskguard keeps a full disk from being taken for a result.
//
// A command that runs while the disk is full may fail for that alone, and look like a failing test. So a job starts no
// step until there is room, and a [Watch] remembers any moment at which there was none. From then on the job saves
// nothing, and its step is tried again.
package diskguard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
)

// Disk is the filesystem that holds a folder.
type Disk struct{ Dir string }

const (
	// reserve is the room that jobs leave on the data folder's disk, so that requests can still be stored.
	reserve = 32 << 20
	// nearlyFull is more than can be written between two looks at the disk.
	nearlyFull = 1 << 30
	// poll is how often the disk is looked at while a job runs or waits for room.
	poll = 50 * time.Millisecond
	// longestWait is how long a job holds a worker while it waits for room. Another server may have some.
	longestWait = time.Minute
)

// ErrFull says that the disk is full, or has been.
var ErrFull = fmt.Errorf("the disk is full: jobs need %d MiB free where data_dir is, and go on once there is", reserve>>20)

// hasLessFree is about the data folder's disk. It is false where the filesystem does not say.
func (d Disk) hasLessFree(bytes uint64) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(d.Dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < bytes
}

// IsFull reports whether less than the reserve is free.
func (d Disk) IsFull() bool { return d.hasLessFree(reserve) }

// spaceForSpares is what must be free on the data folder's disk for spare worktrees to be kept.
const spaceForSpares = 2 << 30

// HasSpaceForSpares reports whether spare worktrees may be kept.
func (d Disk) HasSpaceForSpares() bool { return !d.hasLessFree(spaceForSpares) }

// AwaitSpace keeps a job from starting a step on a full disk, so that the wait uses none of its attempts.
func (d Disk) AwaitSpace(ctx context.Context, log *slog.Logger, jobID string) error {
	if !d.IsFull() {
		return nil
	}
	log.Warn("a job is waiting for room", "job", jobID, "error", ErrFull)
	ctx, cancel := context.WithTimeoutCause(ctx, longestWait, ErrFull)
	defer cancel()
	for d.IsFull() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(poll):
		}
	}
	return nil
}

// Watch remembers that the disk has been full. A command that ran meanwhile may have failed for that alone, and
// its sandbox may have freed the room again, so nothing that it seemed to show may be saved.
type Watch struct {
	hasLessFree     func(bytes uint64) bool
	wasLow, wasFull atomic.Bool
	stop            chan struct{}
}

// Watch looks at the disk until the watch is stopped.
func (d Disk) Watch() *Watch {
	w := &Watch{hasLessFree: d.hasLessFree, stop: make(chan struct{})}
	go func() {
		ticker := time.NewTicker(poll)
		defer ticker.Stop()
		for w.Check() == nil {
			select {
			case <-w.stop:
				return
			case <-ticker.C:
			}
		}
	}()
	return w
}

// Stop ends the watch.
func (w *Watch) Stop() { close(w.stop) }

// Check fails if the disk is full or has been. With no watch it never does.
func (w *Watch) Check() error {
	if w == nil {
		return nil
	}
	if w.hasLessFree(nearlyFull) {
		w.wasLow.Store(true)
		if w.hasLessFree(reserve) {
			w.wasFull.Store(true)
		}
	}
	if w.wasFull.Load() {
		return ErrFull
	}
	return nil
}

// NoteNoSpace takes a failed command's word that the disk was full, if it may have been so between two looks. With
// more room than that, the words are the command's own affair, as those of a test of that very error are.
func (w *Watch) NoteNoSpace() {
	if w != nil && w.Check() == nil && w.wasLow.Load() {
		w.wasFull.Store(true)
	}
}

// Blame lays a step's error to a full disk, if there has been one.
func (w *Watch) Blame(err error) error {
	if w.Check() == nil || errors.Is(err, ErrFull) {
		return err
	}
	return fmt.Errorf("%w (%s)", ErrFull, err.Error())
}

// Guard returns blobs that take nothing once the disk has been full. That keeps what it may have spoilt out of the
// caches, where later jobs would believe it.
func (w *Watch) Guard(blobs blob.Store) blob.Store { return guardedBlobs{blobs, w} }

type guardedBlobs struct {
	blob.Store
	watch *Watch
}

func (b guardedBlobs) Put(ctx context.Context, key string, content io.Reader) error {
	if err := b.watch.Check(); err != nil {
		return err
	}
	return b.Store.Put(ctx, key, content)
}
