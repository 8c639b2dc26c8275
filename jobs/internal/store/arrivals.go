package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// GitHub waits ten seconds for a reply and never tries again, so storing comes before acting. Deliveries that arrive
// during a commit share the next one. Waking their lanes costs ten times as much as storing them, so in a burst the
// commit only stores a list of the lanes, and the [BurstLane] wakes them afterwards.
const (
	// burstSize deliveries in one commit begin a burst, or keep it up. It is over after burstGap with no such commit.
	burstSize = 8
	burstGap  = 100 * time.Millisecond
	// burstYield is the longest that the handling of one list of lanes, or of one activity, is put off for a burst.
	burstYield = 500 * time.Millisecond
)

// batchWait is how long a delivery waits for the batch ahead of it before it is stored alone. On PostgreSQL that batch
// may be stuck, for longer than GitHub waits, at one issue's lane that a frozen server has locked.
const batchWait = time.Second

// arrivals are the deliveries that wait for a commit.
type arrivals struct {
	mu      sync.Mutex
	waiting []delivery
	// storing is set while a goroutine is storing the deliveries that wait.
	storing  bool
	burstEnd time.Time
}

type delivery struct {
	activities []job.Activity
	stored     chan error
}

// wakeUps has the time at which each of some inbox lanes is due.
type wakeUps map[string]time.Time

// Receive is [Tx.Receive] in a transaction that other callers may share. It returns once that has been committed.
func (s *Store) Receive(ctx context.Context, activities ...job.Activity) error {
	if err := ctx.Err(); err != nil {
		return context.Cause(ctx)
	}
	d := delivery{activities, make(chan error, 1)}
	if s.arrivals.join(d) {
		go func() { //nolint:contextcheck // it outlasts the caller, and must not be fenced by that one's lease
			for more := true; more; more = s.arrivals.remain() {
				s.storeArrivals(context.Background())
			}
		}()
	}
	select {
	case err := <-d.stored:
		return err
	case <-time.After(batchWait):
	}
	// On SQLite a transaction of its own would only wait for the same connection.
	if s.InCluster() && s.arrivals.leave(d) {
		return s.Do(ctx, func(tx *Tx) error { return tx.Receive(activities...) })
	}
	return <-d.stored
}

// leave takes a delivery off the waiting list. It returns false if a batch has taken it already.
func (a *arrivals) leave(d delivery) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := len(a.waiting)
	a.waiting = slices.DeleteFunc(a.waiting, func(other delivery) bool { return other.stored == d.stored })
	return len(a.waiting) < before
}

// join puts a delivery on the waiting list. It returns true if no goroutine is storing them, so the caller must start
// one.
func (a *arrivals) join(d delivery) (first bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first = !a.storing
	a.storing = true
	a.waiting = append(a.waiting, d)
	return first
}

// remain tells that goroutine whether more deliveries wait. If none does, it must end.
func (a *arrivals) remain() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.storing = len(a.waiting) > 0
	return a.storing
}

func (a *arrivals) take() (batch []delivery) {
	a.mu.Lock()
	defer a.mu.Unlock()
	batch = a.waiting
	a.waiting = nil
	if len(batch) >= burstSize {
		a.burstEnd = time.Now().Add(burstGap)
	}
	return batch
}

func (a *arrivals) burstLeft() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Until(a.burstEnd)
}

// giveWay waits for the end of a burst, though not for long.
func (a *arrivals) giveWay(ctx context.Context) error {
	for until := time.Now().Add(burstYield); ; {
		pause := min(a.burstLeft(), time.Until(until))
		if pause <= 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (s *Store) storeArrivals(ctx context.Context) {
	var batch []delivery
	err := s.Do(ctx, func(tx *Tx) error {
		batch = append(batch, s.arrivals.take()...) // not before, since the wait for the connection gathers more
		return tx.receiveAll(batch)
	})
	if batch == nil && err != nil { // no transaction began
		batch = s.arrivals.take()
	}
	for _, d := range batch {
		own := err
		if err != nil && len(batch) > 1 { // one that cannot be stored must not cost the others
			own = s.Do(ctx, func(tx *Tx) error { return tx.Receive(d.activities...) })
		}
		d.stored <- own
	}
}

func (tx *Tx) receiveAll(batch []delivery) error {
	lanes := wakeUps{}
	for _, d := range batch {
		for _, activity := range d.activities {
			lane, due := activity.Place.Key(), cmp.Or(activity.Due, tx.now)
			if added, err := tx.addMail(InboxLane, lane, activity.Key, due, activity); err != nil {
				return fmt.Errorf("store %s in the inbox: %w", activity.Key, err)
			} else if at, known := lanes[lane]; added && (!known || due.Before(at)) {
				lanes[lane] = due
			}
		}
	}
	if len(lanes) > 0 && tx.store.arrivals.burstLeft() > 0 {
		return tx.post(BurstLane, string(InboxLane), job.NewID(), tx.now, lanes)
	}
	return tx.wakeInboxes(lanes)
}

// wakeInboxes goes in order, so that two servers do not each hold a lane that the other waits for.
func (tx *Tx) wakeInboxes(lanes wakeUps) error {
	for _, lane := range slices.Sorted(maps.Keys(lanes)) {
		if err := tx.wake(InboxLane, lane, lanes[lane]); err != nil {
			return err
		}
	}
	return nil
}

// DrainBurst is the handler of the [BurstLane].
func (s *Store) DrainBurst(ctx context.Context, lane string) (time.Time, error) {
	return drain(ctx, s, BurstLane, lane, func(list Mail[wakeUps]) error {
		if err := s.arrivals.giveWay(ctx); err != nil {
			return err
		}
		return s.Do(ctx, func(tx *Tx) error {
			if err := list.Done(tx); err != nil {
				return err
			}
			return tx.wakeInboxes(list.Content)
		})
	})
}
