package jobs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob/bucket"
	"github.com/errand-bot/errand/jobs/internal/installation"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/store"
)

type (
	// Cluster is where several servers keep their common state. The zero value keeps all in the data folder.
	Cluster = installation.Cluster
	// Postgres says how to reach a PostgreSQL database.
	Postgres = store.Postgres
	// Bucket names S3-compatible storage.
	Bucket = bucket.Config
	// Moved says what [Migrate] did.
	Moved = installation.Moved
)

// Migrate moves a data folder's database, keys and blobs to where several servers can share them.
func Migrate(ctx context.Context, dataDir string, to Cluster) (Moved, error) {
	return installation.Move(ctx, dataDir, to)
}

// Lead has one of the installation's servers run duty at a time, until its context ends. When that server stops or
// falls silent, another takes over. Call it before [Server.Work].
func (s *Server) Lead(name string, duty func(context.Context)) { s.duties[name] = duty }

// offerDuties wakes a lane for each duty, and returns the workers that run them until serving ends.
func (s *Server) offerDuties(serving context.Context) (queue.Pool, error) {
	handle := func(ctx context.Context, name string) (time.Time, error) {
		duty := s.duties[name]
		if duty == nil {
			return time.Time{}, nil // from earlier settings
		}
		if serving.Err() == nil {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			defer context.AfterFunc(serving, stop)()
			s.service.config.Log.Debug("this server takes on a duty", "duty", name)
			duty(ctx)
		}
		return time.Now().Add(offerAgain), nil
	}
	// One more than the duties, so that a lane from earlier settings can be cleared away.
	return queue.Pool{Workers: len(s.duties) + 1, Handle: handle}, s.service.store.Do(context.WithoutCancel(serving), func(tx *store.Tx) error {
		for _, name := range slices.Sorted(maps.Keys(s.duties)) {
			if err := tx.WakeDuty(name); err != nil {
				return err
			}
		}
		return nil
	})
}
