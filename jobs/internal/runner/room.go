package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
)

const (
	// reserve is the room that jobs leave on the data folder's disk, so that requests can still be stored.
	reserve = 32 << 20
	// nearlyFull is more than can be written between two looks at the disk.
	nearlyFull = 1 << 30
	// roomPoll is how often the disk is looked at while a job runs or waits for room.
	roomPoll = 50 * time.Millisecond
	// roomPatience is how long a job holds a worker while it waits for room. Another server may have some.
	roomPatience = time.Minute
)

var errDiskFull = fmt.Errorf("the disk is full: jobs need %d MiB free where data_dir is, and go on once there is", reserve>>20)

// hasLessFree is about the data folder's disk. It is false where the filesystem does not say.
func (r *Runner) hasLessFree(bytes uint64) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(r.DataDir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < bytes
}

func (r *Runner) lacksRoom() bool { return r.hasLessFree(reserve) }

// awaitRoom keeps a job from starting a step on a full disk, so that the wait uses none of its attempts.
func (r *Runner) awaitRoom(ctx context.Context, jobID string) error {
	if !r.lacksRoom() {
		return nil
	}
	r.Log.Warn("a job is waiting for room", "job", jobID, "error", errDiskFull)
	ctx, cancel := context.WithTimeoutCause(ctx, roomPatience, errDiskFull)
	defer cancel()
	for r.lacksRoom() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(roomPoll):
		}
	}
	return nil
}

// makeRoom gives up the job's own workspaces while the disk is full. Its saved work rebuilds them, and a job that has
// filled the disk itself would otherwise hold up all others for good.
func (r *run) makeRoom(ctx context.Context) {
	if r.Backend == nil || !r.lacksRoom() {
		return
	}
	for _, suffix := range []string{"", checkWorkspace, setupWorkspace} {
		if err := r.Backend.Remove(ctx, r.Job.Workspace+suffix); err != nil {
			r.logf("could not remove a workspace: %v", err)
		}
	}
}

// roomWatch remembers that the disk has been full. A command that ran meanwhile may have failed for that alone, and
// its sandbox may have freed the room again, so nothing that it seemed to show may be saved.
type roomWatch struct {
	hasLessFree     func(bytes uint64) bool
	wasLow, wasFull atomic.Bool
	stop            chan struct{}
}

func (r *Runner) watchRoom() *roomWatch {
	w := &roomWatch{hasLessFree: r.hasLessFree, stop: make(chan struct{})}
	go func() {
		ticker := time.NewTicker(roomPoll)
		defer ticker.Stop()
		for w.check() == nil {
			select {
			case <-w.stop:
				return
			case <-ticker.C:
			}
		}
	}()
	return w
}

// check fails if the disk is full or has been. With no watch it never does.
func (w *roomWatch) check() error {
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
		return errDiskFull
	}
	return nil
}

// hearOfNoSpace takes a failed command's word that the disk was full, if it may have been so between two looks. With
// more room than that, the words are the command's own affair, as those of a test of that very error are.
func (w *roomWatch) hearOfNoSpace() {
	if w != nil && w.check() == nil && w.wasLow.Load() {
		w.wasFull.Store(true)
	}
}

// blame lays a step's error to a full disk, if there has been one.
func (w *roomWatch) blame(err error) error {
	if w.check() == nil || errors.Is(err, errDiskFull) {
		return err
	}
	return fmt.Errorf("%w (%s)", errDiskFull, err.Error())
}

// guardedBlobs keeps what a full disk may have spoilt out of the caches, where later jobs would believe it.
type guardedBlobs struct {
	blob.Store
	room *roomWatch
}

func (b guardedBlobs) Put(ctx context.Context, key string, content io.Reader) error {
	if err := b.room.check(); err != nil {
		return err
	}
	return b.Store.Put(ctx, key, content)
}
