//go:build slow && linux

package faults

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

const workers = 4

// The stand-in reports a quota, but refuses nothing for it.
func TestABurstOfLabelsIsAcknowledgedFinishedAndSharedFairly(t *testing.T) {
	if !soak {
		t.Parallel() // the long form's times are published, so it runs alone
	}
	labels, err := strconv.Atoi(cmp.Or(os.Getenv("ERRAND_FAULT_LABELS"), strconv.Itoa(size(16, 500))))
	require.NoError(t, err, "ERRAND_FAULT_LABELS")
	s := newScene(t)
	s.Amend(fmt.Sprintf("workers: %d", workers))
	repos := []*githubtest.Repo{s.Repo}
	for len(repos) < size(3, 20) {
		repos = append(repos, s.CreateRepo(fmt.Sprint("acme/widgets-", len(repos)), githubtest.RepoOptions{Private: true}))
	}
	// One repository has half of the labels, or in the short form most, and they come first.
	for i := range labels {
		repo := repos[0]
		if i >= size(labels*3/4, labels/2) {
			repo = repos[1+i%(len(repos)-1)]
		}
		s.open(repo, false)
	}
	s.Start()
	s.GitHub.HoldWebhooks(true)
	for _, task := range s.tasks {
		task.Label(s.Maintainer, "errand")
	}
	webhooks := s.GitHub.TakeWebhooks()
	require.Len(t, webhooks, labels)
	s.GitHub.HoldWebhooks(false)

	began, answered := time.Now(), make([]time.Duration, labels)
	var sending sync.WaitGroup
	for i, webhook := range webhooks {
		sending.Go(func() {
			delivery := webhook.Send()
			answered[i] = time.Since(began)
			assert.True(t, delivery.OK(), delivery.Status)
		})
	}
	sending.Wait()
	slices.Sort(answered)
	assert.Less(t, answered[labels-1], 5*time.Second, "half of the time that GitHub allows")
	s.until("every job to succeed", s.done)
	took := time.Since(began)
	s.finish()

	// Each other repository may have one turn first. Workers that start together may be seen to in any order.
	overtaken := mostOvertaken(s.jobTimes())
	assert.LessOrEqual(t, overtaken, len(repos)-1+workers)
	t.Logf("%d labels in %d repositories: acknowledged in %s (median) and %s (slowest), finished in %s; a repository waited for at most %d other jobs to start",
		labels, len(repos), answered[labels/2].Round(time.Millisecond), answered[labels-1].Round(time.Millisecond), took.Round(time.Second), overtaken)
}

// jobTime is when a job was queued, got a worker, and gave it up.
type jobTime struct {
	repo                 int64
	queued, began, ended time.Time
}

func (s *scene) jobTimes() (all []jobTime) {
	for _, record := range s.records() {
		events, err := s.Records().Events(s.T.Context(), record.Job.ID)
		require.NoError(s.T, err)
		when := func(action string, step job.Step) time.Time {
			i := slices.IndexFunc(events, func(e job.Event) bool { return e.Action == action && e.Detail == string(step) })
			require.GreaterOrEqual(s.T, i, 0, "%s %s", action, step)
			return events[i].At
		}
		all = append(all, jobTime{record.Job.Place.Repo.ID, record.Job.Created, when("running", job.Prepare), when("step", job.Delivering)})
	}
	return all
}

// mostOvertaken measures starvation: the most jobs that started while one repository had a job queued and none running.
func mostOvertaken(jobTimes []jobTime) (most int) {
	for _, waiting := range jobTimes {
		since, overtaken := waiting.queued, 0
		for _, own := range jobTimes {
			if own.repo == waiting.repo && own.began.Before(waiting.began) && own.ended.After(since) {
				since = own.ended
			}
		}
		for _, other := range jobTimes {
			if other.began.After(since) && other.began.Before(waiting.began) {
				overtaken++
			}
		}
		most = max(most, overtaken)
	}
	return most
}

func TestAQueueInOrderOfArrivalWouldStarveARepository(t *testing.T) {
	inOrder := func(repos ...int64) (jobTimes []jobTime) {
		for i, repo := range repos {
			jobTimes = append(jobTimes, jobTime{repo, time.Unix(0, 0), time.Unix(int64(2*i+1), 0), time.Unix(int64(2*i+2), 0)})
		}
		return jobTimes
	}
	assert.Equal(t, 5, mostOvertaken(inOrder(1, 1, 1, 1, 1, 2, 2)))
	assert.Equal(t, 1, mostOvertaken(inOrder(1, 2, 1, 2, 1, 1, 1)))
}
