// Package queue runs durable work on River, in lanes.
//
// A lane is a named piece of work, such as one job or one thread's effects. Waking it, inside the transaction that gave
// it something to do, promises that its handler runs at least once afterwards, and never twice at a time. A wake-up
// carries no data: the handler reads what there is to do from the database. So many wake-ups may become one run, and a
// handler must be safe to repeat.
//
// Each lane that has work is a row in the table lanes, with four parts:
//
//   - Its ticket is the River job that brings it a worker.
//   - Its epoch is a random token that the row and the ticket share. A ticket whose epoch no row has is void.
//   - Its lease names the server that is running the handler, which renews it by a heartbeat. River has none of its
//     own.
//   - Its share is a group, such as a repository, with which it takes turns at the workers. See [Pool.Fair].
//
// When a lease lapses, because its server died or froze, any server gives the lane a new epoch and a new ticket. The
// old worker may still be running. [Queue.Fence] fails every transaction that it tries from then on, so only one worker
// can change the database for a lane. A write to anything else must be safe to repeat.
package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Kind is a sort of lane. Each has a pool of workers of its own, so that long jobs never delay a reaction.
type Kind string

// Lane names one piece of work.
type Lane struct {
	Kind Kind
	Name string
}

// Queue wakes lanes. [Queue.Work] also runs them.
type Queue struct {
	db     *sql.DB
	client riverClient
	// newClient makes the River client that runs workers. The one above only inserts and cancels tickets.
	newClient func(*river.Config) (riverClient, error)
	sql       phrases
	nudge     func(Kind)
	// atWork has the epochs of the tickets that this process's workers have in hand.
	atWork sync.Map
}

// riverClient keeps River's generic types out of [Queue], where every package above would compile them again.
type riverClient interface {
	InsertTx(context.Context, *sql.Tx, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
	JobCancelTx(ctx context.Context, tx *sql.Tx, id int64) (*rivertype.JobRow, error)
	Start(context.Context) error
	StopAndCancel(context.Context) error
}

// phrases is the SQL that differs between the databases.
type phrases struct {
	// now is the database's clock in Unix milliseconds. Leases go by it, since the servers' own may differ.
	now string
	// takeTurn makes the transactions that hand out work wait for each other.
	takeTurn string
}

var dialects = map[goose.Dialect]phrases{
	goose.DialectSQLite3: {now: `CAST(unixepoch('subsec') * 1000 AS INTEGER)`, takeTurn: `SELECT 1`},
	goose.DialectPostgres: {
		now:      `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`,
		takeTurn: `SELECT pg_advisory_xact_lock(hashtextextended('errand turns', 0))`,
	},
}

// Open brings the queue's tables up to date.
func Open(ctx context.Context, db *sql.DB, driver riverdriver.Driver[*sql.Tx], dialect goose.Dialect) (*Queue, error) {
	if err := migrate(ctx, db, driver, dialect); err != nil {
		return nil, fmt.Errorf("migrate the queue: %w", err)
	}
	// Within the cooldown River announces no second ticket, which then waits for the next poll.
	client, err := river.NewClient(driver, &river.Config{FetchCooldown: river.FetchCooldownMin, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, fmt.Errorf("open the queue: %w", err)
	}
	q := &Queue{db: db, client: client, sql: dialects[dialect], nudge: func(Kind) {}}
	if dialect == goose.DialectSQLite3 {
		nudged := withNudges(driver)
		driver = nudged
		q.nudge = nudged.nudge
	}
	q.newClient = func(config *river.Config) (riverClient, error) { return river.NewClient(driver, config) }
	return q, nil
}

func migrate(ctx context.Context, db *sql.DB, driver riverdriver.Driver[*sql.Tx], dialect goose.Dialect) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	folder, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, folder, goose.WithTableName("lanes_version"))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// ticket is the River job that brings a worker to a lane. It names the lane by its epoch alone, so that two lanes can
// trade tickets and a replaced ticket names none.
type ticket struct {
	Of    Kind   `json:"of"`
	Epoch string `json:"epoch"`
}

func (ticket) Kind() string { return "lane" }

// Wake makes the lane's handler run at or before the given time, once tx commits.
func (q *Queue) Wake(ctx context.Context, tx *sql.Tx, lane Lane, at time.Time) error {
	return q.WakeShare(ctx, tx, lane, "", at)
}

// WakeShare is [Queue.Wake] for a lane that takes its turns together with the others of its share. See [Pool.Fair].
func (q *Queue) WakeShare(ctx context.Context, tx *sql.Tx, lane Lane, share string, at time.Time) error {
	var (
		owner   string
		riverID int64
		runAt   int64
	)
	// The upsert takes the row's lock, also when two transactions make the row at once.
	err := tx.QueryRowContext(ctx, `
		INSERT INTO lanes (kind, name, epoch, river_id, run_at, share) VALUES ($1, $2, '', 0, 0, $3)
		ON CONFLICT (kind, name) DO UPDATE SET epoch = lanes.epoch
		RETURNING owner, river_id, run_at`, lane.Kind, lane.Name, share).Scan(&owner, &riverID, &runAt)
	switch {
	case err != nil:
	case owner != "":
		_, err = tx.ExecContext(ctx, `
			UPDATE lanes SET again_at = $3 WHERE kind = $1 AND name = $2 AND (again_at IS NULL OR again_at > $3)`,
			lane.Kind, lane.Name, at.UnixMilli())
	case riverID == 0 || at.UnixMilli() < runAt:
		err = q.reissue(ctx, tx, lane, riverID, at)
	}
	if err != nil {
		return fmt.Errorf("wake %s %s: %w", lane.Kind, lane.Name, err)
	}
	return nil
}

// reissue gives the lane a new epoch and a ticket for it, in place of the old River job.
func (q *Queue) reissue(ctx context.Context, tx *sql.Tx, lane Lane, old int64, at time.Time) error {
	if old != 0 {
		if _, err := q.client.JobCancelTx(ctx, tx, old); err != nil && !errors.Is(err, river.ErrNotFound) {
			return err
		}
	}
	next := ticket{Of: lane.Kind, Epoch: rand.Text()}
	opts := &river.InsertOpts{Queue: string(lane.Kind)}
	if at.After(time.Now()) {
		opts.ScheduledAt = at
	} else {
		defer q.nudge(lane.Kind)
	}
	inserted, err := q.client.InsertTx(ctx, tx, next, opts)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		UPDATE lanes SET epoch = $3, river_id = $4, run_at = $5, owner = '', again_at = NULL
		WHERE kind = $1 AND name = $2`, lane.Kind, lane.Name, next.Epoch, inserted.Job.ID, at.UnixMilli())
	return err
}

func (q *Queue) inTx(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := q.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
