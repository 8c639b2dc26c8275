//go:build slow

package installation

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/store"
)

func TestSharedBlobsAreGuarded(t *testing.T) {
	ctx := t.Context()
	cluster := Cluster{Database: store.Postgres{URL: clustertest.Postgres(t).NewDatabase(t)}, Sealing: []string{keyFile(t)}}
	p, err := Open(ctx, t.TempDir(), cluster, func(...string) {})
	require.NoError(t, err)
	defer p.Store.Close()
	require.NoError(t, blob.Write(ctx, p.Blobs, "jobs/one", []byte("kept")))

	backup, err := p.Store.Lock(ctx, BackupLock)
	require.NoError(t, err)
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	require.Error(t, p.Blobs.Delete(brief, "jobs/one"), "a deletion waits for the backup")
	require.NoError(t, backup.Close())

	lost := lostLease(t, p.Store)
	require.ErrorIs(t, blob.Write(lost, p.Blobs, "jobs/one", []byte("late")), queue.ErrLeaseLost)
	require.ErrorIs(t, p.Blobs.Delete(lost, "jobs/one"), queue.ErrLeaseLost)
	content, err := blob.Read(ctx, p.Blobs, "jobs/one")
	require.NoError(t, err)
	require.Equal(t, "kept", string(content))
}

// lostLease returns the context of a handler whose lane is no longer its own.
func lostLease(t *testing.T, s *store.Store) (held context.Context) {
	require.NoError(t, s.Do(t.Context(), func(tx *store.Tx) error { return tx.WakeDuty("one") }))
	working, stop := context.WithCancel(t.Context())
	defer stop()
	handle := func(ctx context.Context, _ string) (time.Time, error) {
		held = context.WithoutCancel(ctx)
		stop()
		<-ctx.Done()
		return time.Time{}, nil
	}
	workers := queue.Workers{Server: "one", Log: slog.New(slog.DiscardHandler), Pools: map[queue.Kind]queue.Pool{store.DutyLane: {Workers: 1, Handle: handle}}}
	require.NoError(t, s.Work(working, workers))
	require.NoError(t, s.Holds(held))

	// A successor finishes the lane.
	finishing, finish := context.WithCancel(t.Context())
	finished := make(chan error)
	workers.Pools[store.DutyLane] = queue.Pool{Workers: 1, Handle: func(context.Context, string) (time.Time, error) { return time.Time{}, nil }}
	go func() { finished <- s.Work(finishing, workers) }()
	require.Eventually(t, func() bool { return s.Holds(held) != nil }, time.Minute, 20*time.Millisecond)
	finish()
	require.NoError(t, <-finished)
	return held
}
