// Package store keeps threads, jobs, the audit trail, spend, the inbox and the outbox in SQL.
//
// It holds no rule about what a job does next. A caller locks a record in a transaction, changes it with the
// transitions of package job, and hands it to [Tx.Save]. That commits the new state together with its audit events, its
// effects on GitHub, and the wake-up of whatever must act on it. After a crash either all of these exist or none does.
//
// The inbox holds what happened on GitHub, and the outbox what is to be written there. Their entries are both called
// mail. Each has a key, and one whose key has been seen is dropped, so a repeated webhook or effect is harmless. The
// mail of one issue or thread is handled one piece at a time, by a lane of package queue.
//
// A transaction that a lane's handler starts with [Store.Do] fails once that handler has lost its lease, so a server
// that froze cannot overwrite the work of the one that took over.
//
// The same SQL runs on SQLite, for one server, and on PostgreSQL, for any number. SQLite has a single connection, so
// nothing slow may happen in a transaction. On PostgreSQL a transaction locks its thread first and its lanes last,
// which keeps deadlocks rare. A database that a newer Errand has migrated is refused.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/model"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound means that there is no such job, thread or other row.
var ErrNotFound = errors.New("not found")

// The kinds of lane that the store wakes.
const (
	JobLane queue.Kind = "job" // named by the job's id
	// AutomationLane has workers of its own, so that no person's job waits behind an automation's.
	AutomationLane queue.Kind = "automation"
	DeadlineLane   queue.Kind = "deadline" // named by the job's id too
	InboxLane      queue.Kind = "inbox"    // named by the key of a place
	OutboxLane     queue.Kind = "outbox"   // likewise; a thread's effects all go by its origin
	BurstLane      queue.Kind = "burst"    // wakes the inbox's lanes after a burst of deliveries
	DutyLane       queue.Kind = "duty"     // work that one server does for all
)

// Store is the database.
type Store struct {
	// OnSpend, if set before any job runs, is told of each call to the model.
	OnSpend func(model.Call)

	db    *sql.DB
	queue *queue.Queue
	// postgres is nil on SQLite.
	postgres *postgresPools
	arrivals arrivals

	mu      sync.Mutex
	changed chan struct{}
}

// Open opens the SQLite database at path, which it creates or migrates as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	// Two commands that start together must not both migrate.
	migrating, err := lock.Wait(path + ".lock")
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	defer migrating.Close()

	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)" +
		"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_txlock=immediate"}
	db := sql.OpenDB(sqliteConnector{dsn.String()})
	// SQLite has one writer. Waiting for the connection is fairer than retrying on "database is locked".
	db.SetMaxOpenConns(1)
	s, err := open(ctx, db, riversqlite.New(db), goose.DialectSQLite3)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", path, err), db.Close())
	}
	return s, nil
}

func open(ctx context.Context, db *sql.DB, driver riverdriver.Driver[*sql.Tx], dialect goose.Dialect) (s *Store, err error) {
	if err := migrate(ctx, db, dialect); err != nil {
		return nil, err
	}
	s = &Store{db: db, changed: make(chan struct{})}
	s.queue, err = queue.Open(ctx, db, driver, dialect)
	return s, err
}

// versions returns the format of a database, the newest that this Errand knows, and what leads from one to the other.
func versions(ctx context.Context, db *sql.DB, dialect goose.Dialect) (stored, known int64, migrator *goose.Provider, err error) {
	folder, err := fs.Sub(migrations, "migrations")
	if err == nil {
		migrator, err = goose.NewProvider(dialect, db, folder)
	}
	if err == nil {
		stored, known, err = migrator.GetVersions(ctx)
	}
	return stored, known, migrator, err
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect) error {
	stored, known, migrator, err := versions(ctx, db, dialect)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("it has format %d, and this Errand knows formats up to %d: run the newer Errand", stored, known)
	}
	_, err = migrator.Up(ctx)
	return err
}

// Close closes the database.
func (s *Store) Close() error {
	if s.postgres != nil {
		return s.postgres.close()
	}
	return s.db.Close()
}

// InCluster reports whether other servers may be using the database.
func (s *Store) InCluster() bool { return s.postgres != nil }

// Holds fails with [queue.ErrLeaseLost] in a lane's handler whose lease has lapsed. Call it before a write that no
// transaction covers, such as one to GitHub.
func (s *Store) Holds(ctx context.Context) error { return s.queue.Fence(ctx, s.db) }

// WakeDuty has one server run the named duty, unless one is running it.
func (tx *Tx) WakeDuty(name string) error { return tx.wake(DutyLane, name, tx.now) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.db.PingContext(ctx) }

// Work runs the lanes that the store wakes, until ctx ends.
func (s *Store) Work(ctx context.Context, workers queue.Workers) error {
	return s.queue.Work(ctx, workers)
}

// Changed returns a channel that is closed when this process next saves a job.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Store) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Tx is an open transaction. On SQLite it holds the only connection, so nothing slow, and no call on the Store, may run in it.
type Tx struct {
	ctx      context.Context
	tx       *sql.Tx
	store    *Store
	now      time.Time
	savedJob bool
}

// Do runs a transaction. In a lane's handler it fails with [queue.ErrLeaseLost] once the lease has lapsed. If the
// database ends it to break a deadlock, do is called again.
func (s *Store) Do(ctx context.Context, do func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return context.Cause(ctx)
	}
	// A transaction is short. Interrupting one would cost the pool its connection, and leave its outcome in doubt.
	ctx = context.WithoutCancel(ctx)
	for attempt := 1; ; attempt++ {
		if err := s.attempt(ctx, do); attempt == deadlockAttempts || !isDeadlock(err) {
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, do func(*Tx) error) error {
	sqlTx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer func() { _ = sqlTx.Rollback() }()
	tx := &Tx{ctx: ctx, tx: sqlTx, store: s, now: time.Now().UTC()}
	if err := do(tx); err != nil {
		return err
	}
	// The lane is locked last, as it is by the transactions that wake it.
	if err := s.queue.Fence(ctx, sqlTx); err != nil {
		return err
	}
	if err := sqlTx.Commit(); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	if tx.savedJob {
		s.announce()
	}
	return nil
}

// lock makes the transactions that give the same name wait for each other, as all do on SQLite. It protects something
// that has no row to lock yet.
func (tx *Tx) lock(name string) error {
	if !tx.store.InCluster() {
		return nil
	}
	return tx.exec(`SELECT pg_advisory_xact_lock(`+lockKey+`)`, name)
}

func (tx *Tx) wake(kind queue.Kind, name string, at time.Time) error {
	return tx.store.queue.Wake(tx.ctx, tx.tx, queue.Lane{Kind: kind, Name: name}, at)
}
