package queue

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
)

// insertTopic is where River listens for new jobs.
const insertTopic = "river_insert"

// nudgedDriver lets this process tell its own workers of a new ticket at once. SQLite has no notifications, so River
// would otherwise find it only at the next poll.
//
// The nudge may come before the ticket is committed. That is safe: River's fetch is a write, so it waits for that
// commit.
type nudgedDriver struct {
	riverdriver.Driver[*sql.Tx]
	nudges chan Kind
}

func withNudges(driver riverdriver.Driver[*sql.Tx]) nudgedDriver {
	return nudgedDriver{driver, make(chan Kind, 8)}
}

// nudge never waits. If it is dropped, or nobody works here, the poll finds the ticket.
func (d nudgedDriver) nudge(kind Kind) {
	select {
	case d.nudges <- kind:
	default:
	}
}

// GetListener implements riverdriver.Driver.
func (d nudgedDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return &nudgedListener{Listener: d.Driver.GetListener(params), nudges: d.nudges}
}

type nudgedListener struct {
	riverdriver.Listener
	nudges <-chan Kind
	// heard and stop belong to the wait on the database, which goes on while nudges are passed along.
	heard chan heard
	stop  context.CancelFunc
}

type heard struct {
	notification *riverdriver.Notification
	err          error
}

// WaitForNotification implements riverdriver.Listener.
func (l *nudgedListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	if l.heard == nil {
		var waiting context.Context
		waiting, l.stop = context.WithCancel(context.WithoutCancel(ctx))
		l.heard = make(chan heard, 1)
		go func(answer chan<- heard) {
			notification, err := l.Listener.WaitForNotification(waiting)
			answer <- heard{notification, err}
		}(l.heard)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case kind := <-l.nudges:
		return &riverdriver.Notification{Topic: insertTopic, Payload: fmt.Sprintf(`{"queue": %q}`, kind)}, nil
	case h := <-l.heard:
		l.stop()
		l.heard = nil
		return h.notification, h.err
	}
}

// Close implements riverdriver.Listener.
func (l *nudgedListener) Close(ctx context.Context) error {
	if l.heard != nil {
		l.stop()
		<-l.heard
		l.heard = nil
	}
	return l.Listener.Close(ctx)
}
