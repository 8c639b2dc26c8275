package queue

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

var lane = Lane{Kind: "test", Name: "one"}

func open(t *testing.T) *Queue {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(t.TempDir(), "queue.db")+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	q, err := Open(t.Context(), db, riversqlite.New(db), goose.DialectSQLite3)
	require.NoError(t, err)
	return q
}

func wake(t *testing.T, q *Queue, lane Lane, at time.Time) {
	t.Helper()
	require.NoError(t, q.inTx(t.Context(), func(tx *sql.Tx) error { return q.Wake(t.Context(), tx, lane, at) }))
}

// call is one run of a handler, which lasts until the test sends it a result.
type call struct {
	ctx    context.Context
	name   string
	result chan time.Time
}

// work starts a server's workers, and returns their calls and a function that stops them.
func work(t *testing.T, q *Queue, workers int, lease time.Duration) (<-chan call, func()) {
	t.Helper()
	calls := make(chan call, 16)
	handle := func(ctx context.Context, name string) (time.Time, error) {
		c := call{ctx, name, make(chan time.Time)}
		calls <- c
		select {
		case next := <-c.result:
			return next, nil
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = q.Work(ctx, Workers{
			Server: "this", Lease: lease, Log: slog.New(slog.DiscardHandler),
			Pools: map[Kind]Pool{lane.Kind: {Workers: workers, Handle: handle}},
		})
	}()
	stop := func() { cancel(); <-stopped }
	t.Cleanup(stop)
	return calls, stop
}

func next(t *testing.T, calls <-chan call) call {
	t.Helper()
	select {
	case c := <-calls:
		return c
	case <-time.After(time.Minute):
		require.FailNow(t, "the handler did not run")
		return call{}
	}
}

func TestALaneWokenWhileItRunsRunsAgainButNeverTwiceAtOnce(t *testing.T) {
	q := open(t)
	calls, _ := work(t, q, 4, time.Hour)
	wake(t, q, lane, time.Now())
	first := next(t, calls)

	wake(t, q, lane, time.Now())
	wake(t, q, Lane{lane.Kind, "other"}, time.Now())
	require.Equal(t, "other", next(t, calls).name, "the busy lane must not start a second worker")

	first.result <- time.Time{}
	require.Equal(t, lane.Name, next(t, calls).name)
}

func TestAWakeThatIsRolledBackLeavesNothing(t *testing.T) {
	q := open(t)
	tx, err := q.db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, q.Wake(t.Context(), tx, lane, time.Now()))
	require.NoError(t, tx.Rollback())

	var rows int
	require.NoError(t, q.db.QueryRow(`SELECT (SELECT count(*) FROM lanes) + (SELECT count(*) FROM river_job)`).Scan(&rows))
	require.Zero(t, rows)
}

func TestAnEarlierWakeOvertakesALaterOne(t *testing.T) {
	q := open(t)
	calls, _ := work(t, q, 1, time.Hour)
	wake(t, q, lane, time.Now().Add(72*time.Hour))
	wake(t, q, lane, time.Now())
	require.Equal(t, lane.Name, next(t, calls).name)
}

func TestAHandlerCanAskToRunAgain(t *testing.T) {
	q := open(t)
	calls, _ := work(t, q, 1, time.Hour)
	wake(t, q, lane, time.Now())
	next(t, calls).result <- time.Now()
	require.Equal(t, lane.Name, next(t, calls).name)
}

func TestARestartedServerTakesUpItsOwnWorkWithoutWaitingForTheLease(t *testing.T) {
	crashes := map[string]string{
		"while it held the lease": `UPDATE lanes SET owner = 'this', heartbeat = 9000000000000`,
		"before it took one":      `UPDATE lanes SET owner = ''`,
	}
	for name, crash := range crashes {
		t.Run(name, func(t *testing.T) {
			q := open(t)
			wake(t, q, lane, time.Now())
			_, err := q.db.Exec(crash + `; UPDATE river_job SET state = 'running', attempt = 1`)
			require.NoError(t, err)

			calls, _ := work(t, q, 1, time.Hour)
			require.Equal(t, lane.Name, next(t, calls).name)
		})
	}
}

func TestAWorkerThatLostItsLeaseIsStoppedAndCommitsNothing(t *testing.T) {
	q := open(t)
	calls, _ := work(t, q, 2, time.Hour)
	wake(t, q, lane, time.Now())
	stalled := next(t, calls)
	fence := func(c call) error {
		ctx := context.WithoutCancel(c.ctx)
		return q.inTx(ctx, func(tx *sql.Tx) error { return q.Fence(ctx, tx) })
	}
	require.NoError(t, fence(stalled))

	require.NoError(t, q.reap(t.Context(), "", -time.Minute))

	successor := next(t, calls)
	require.ErrorIs(t, fence(stalled), ErrLeaseLost)
	require.NoError(t, fence(successor))
	<-stalled.ctx.Done()
}

func TestAStopLeavesRunningLanesQueued(t *testing.T) {
	q := open(t)
	calls, stop := work(t, q, 1, time.Hour)
	wake(t, q, lane, time.Now())
	next(t, calls)
	stop()

	calls, _ = work(t, q, 1, time.Hour)
	require.Equal(t, lane.Name, next(t, calls).name)
}

func TestAStopDuringTheStartIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, open(t).Work(ctx, Workers{
		Server: "this", Log: slog.New(slog.DiscardHandler), Pools: map[Kind]Pool{lane.Kind: {Workers: 1}},
	}))
}
