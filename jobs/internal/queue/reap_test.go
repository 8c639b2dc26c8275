package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAServerKnowsWhichOfItsOwnLanesAreAtWork(t *testing.T) {
	q := open(t)
	calls, _ := work(t, q, 2, time.Hour)
	wake(t, q, lane, time.Now())
	running := next(t, calls)
	stuck := Lane{lane.Kind, "never released"}
	wake(t, q, stuck, time.Now().Add(time.Hour))
	_, err := q.db.Exec(`UPDATE lanes SET heartbeat = 0;
		UPDATE lanes SET owner = 'this', heartbeat = 9000000000000, run_at = 0 WHERE name = 'never released'`)
	require.NoError(t, err)

	require.NoError(t, q.reap(t.Context(), "this", time.Hour))

	require.NoError(t, q.Fence(running.ctx, q.db), "a worker whose beats could not be stored keeps its lane")
	require.Equal(t, stuck.Name, next(t, calls).name)
}
