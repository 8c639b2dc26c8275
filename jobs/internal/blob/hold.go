package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

const holdPoll = 20 * time.Millisecond

// Hold makes every process's Delete wait until the result is closed. A blob is stored before the database names it,
// and deleted after the database has let it go, so during a hold all that any copy of the database names is there.
func (d *Disk) Hold(ctx context.Context) (io.Closer, error) { return d.lock(ctx, syscall.LOCK_EX) }

// lock polls, because a blocking flock cannot be interrupted.
func (d *Disk) lock(ctx context.Context, how int) (*os.File, error) {
	folder, err := os.Open(d.dir)
	if err != nil {
		return nil, err
	}
	for {
		if err = syscall.Flock(int(folder.Fd()), how|syscall.LOCK_NB); err == nil {
			return folder, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(holdPoll):
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		return nil, errors.Join(fmt.Errorf("lock the blobs: %w", err), folder.Close())
	}
}
