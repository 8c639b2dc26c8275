package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestOnlyOldKeysOfMailThatIsDoneAreForgotten(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "errand.db"))
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Do(t.Context(), func(tx *Tx) error {
		return tx.Receive(job.Activity{Key: "old"}, job.Activity{Key: "pending"}, job.Activity{Key: "recent"})
	}))
	for key, age := range map[string]time.Duration{"old": 40 * day, "recent": day} {
		_, err := s.db.ExecContext(t.Context(), `UPDATE mail SET done_at = $2 WHERE key = $1`, key, time.Now().Add(-age).UnixMilli())
		require.NoError(t, err)
	}
	keptWhenRead := func(ago time.Duration) []string {
		require.NoError(t, s.Do(t.Context(), func(tx *Tx) error { return tx.SetCursor("feed", time.Now().Add(-ago)) }))
		require.NoError(t, s.Do(t.Context(), func(tx *Tx) error { return tx.ForgetMail(30 * day) }))
		keys, err := query(t.Context(), s.db, scalar[string], `SELECT key FROM mail ORDER BY key`)
		require.NoError(t, err)
		return keys
	}
	require.Equal(t, []string{"old", "pending", "recent"}, keptWhenRead(40*day), "a server that was off reads them again")
	require.Equal(t, []string{"pending", "recent"}, keptWhenRead(0))
}
