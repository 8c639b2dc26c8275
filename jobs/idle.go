package jobs

import (
	"context"
	"time"
)

// Due reports whether a server has work in hand, or will have by a time: a job, a deadline, an index, or mail from or
// to GitHub.
func (s *Service) Due(ctx context.Context, by time.Time) (bool, error) {
	due, err := s.store.Due(ctx, by)
	return due || s.graphs.Graphs.Busy(), err
}

// Changed returns a channel that is closed when this process next saves a job.
func (s *Service) Changed() <-chan struct{} { return s.store.Changed() }

// capPause is the least time between two measurements of the disk.
const capPause = 2 * time.Second

// keepUnderCap holds the data folder to its cap: at once, and then whenever a job has changed. A walk of a large folder
// is slow, so at most a twentieth of the time goes on it.
func (s *Service) keepUnderCap(ctx context.Context) {
	for warned := false; ctx.Err() == nil; {
		changed, began := s.store.Changed(), time.Now()
		warned = s.capDisk(ctx, warned)
		pause := max(capPause, 20*time.Since(began))
		select {
		case <-ctx.Done():
		case <-changed:
		}
		sleep(ctx, pause)
	}
}

// capDisk reports whether the data folder is still over its cap, and logs that unless warned says that it has been logged.
func (s *Service) capDisk(ctx context.Context, warned bool) bool {
	over, err := s.janitor.CapDisk(ctx)
	if err != nil && ctx.Err() == nil {
		s.config.Log.Warn("could not remove all that limits.total_disk calls for", "error", err)
	}
	if over > 0 && !warned {
		s.config.Log.Warn("the data folder is over limits.total_disk, and the rest is in use or is saved work: raise the limit, "+
			"reset a shared workspace, or lower limits.keep_work and limits.keep_logs", "bytes_over", over)
	}
	return over > 0
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
