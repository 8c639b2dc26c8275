package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/job"
)

// arriveTogether puts deliveries in line as though a commit were under way, and then stores them.
func arriveTogether(t *testing.T, s *Store, activities ...job.Activity) (errs []error) {
	var line []delivery
	for _, activity := range activities {
		line = append(line, delivery{[]job.Activity{activity}, make(chan error, 1)})
		s.arrivals.join(line[len(line)-1])
	}
	s.storeArrivals(t.Context())
	require.False(t, s.arrivals.remain())
	for _, d := range line {
		errs = append(errs, <-d.stored)
	}
	return errs
}

func comment(id, issue int) job.Activity {
	return job.Activity{Kind: job.Commented, Place: place(issue), ID: int64(id)}.Keyed()
}

func testBurst(t *testing.T, s *Store) {
	const inboxes, issues = `lanes WHERE kind = 'inbox'`, 4
	require.NoError(t, s.Receive(t.Context(), comment(100, 9)))
	require.Equal(t, 1, count(t, s, inboxes), "one by itself wakes its lane at once")

	var burst []job.Activity
	for n := range 3 * issues {
		burst = append(burst, comment(n+1, n%issues+1))
	}
	for _, err := range arriveTogether(t, s, append(burst, burst[0])...) {
		require.NoError(t, err)
	}
	require.Equal(t, len(burst)+1, count(t, s, `mail WHERE box = 'inbox'`))
	require.Equal(t, 1, count(t, s, inboxes))
	require.Equal(t, 1, count(t, s, `lanes WHERE kind = 'burst'`))

	require.Zero(t, must(s.DrainBurst(t.Context(), string(InboxLane)))(t))
	require.Equal(t, issues+1, count(t, s, inboxes))
	var order []int64
	must(s.DrainInbox(t.Context(), place(1).Key(), func(m Mail[job.Activity]) error { order = append(order, m.Content.ID); return nil }))(t)
	require.Equal(t, []int64{1, 5, 9}, order)
}

func testBadDelivery(t *testing.T, s *Store) {
	bad := comment(2, 1)
	bad.At = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC) // which JSON cannot hold
	errs := arriveTogether(t, s, comment(1, 1), bad, comment(3, 1))
	require.NoError(t, errs[0])
	require.Error(t, errs[1])
	require.NoError(t, errs[2])
	require.Equal(t, 2, count(t, s, `mail`))
}

func testStoredOnReturn(t *testing.T, s *Store) {
	var senders errgroup.Group
	for n := range 64 {
		senders.Go(func() error {
			activity := comment(n+1, n)
			if err := s.Receive(t.Context(), activity); err != nil {
				return err
			}
			var key string
			if err := s.db.QueryRow(`SELECT key FROM mail WHERE box = 'inbox' AND key = $1`, activity.Key).Scan(&key); err != nil {
				return fmt.Errorf("%s: %w", activity.Key, err)
			}
			return nil
		})
	}
	require.NoError(t, senders.Wait())
}

func testLiveIssues(t *testing.T, s *Store) {
	for _, number := range []int{7, 1, 3, 5} {
		must(s.Update(t.Context(), start(t, s, number).Job.ID, func(r *job.Record) error {
			r.Thread.Targets[0].PullRequest = &job.PullRequest{Number: number + 1}
			if number == 3 {
				return r.Cancel(job.Stop{Reason: job.CancelAsked})
			}
			return nil
		}))(t)
	}
	require.Equal(t, []int{1, 5}, must(s.LiveIssues(t.Context(), place(1).Repo.ID, 0, 2))(t))
	require.Equal(t, []int{7}, must(s.LiveIssues(t.Context(), place(1).Repo.ID, 5, 2))(t))
}
