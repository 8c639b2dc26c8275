//go:build slow && linux

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// newSmallScene has its data folder on a small filesystem.
func newSmallScene(t *testing.T) *scene {
	if os.Getenv(ownMounts) == "" {
		t.Skip("a filesystem of the test's own needs root")
	}
	s := newScene(t)
	require.NoError(t, unix.Mount("tmpfs", s.volume, "tmpfs", 0, "size=96m,mode=0700"))
	t.Cleanup(func() {
		s.Kill() // or it would go on writing below the mount
		require.NoError(t, unix.Unmount(s.volume, unix.MNT_DETACH))
	})
	return s
}

// fill takes all of the volume's room, and whatever is freed, until it is told to give it back.
func (s *scene) fill() (free func()) {
	ballast, err := os.Create(filepath.Join(s.volume, "ballast"))
	require.NoError(s.T, err)
	var taken int64
	take := func() {
		for chunk := int64(64 << 20); chunk >= 4096; chunk /= 2 {
			for unix.Fallocate(int(ballast.Fd()), 0, taken, chunk) == nil {
				taken += chunk
			}
		}
	}
	take()
	full, stop := context.WithCancel(s.T.Context())
	var taking sync.WaitGroup
	taking.Go(func() {
		for ; full.Err() == nil; time.Sleep(2 * time.Millisecond) {
			take()
		}
	})
	return func() {
		stop()
		taking.Wait()
		require.NoError(s.T, ballast.Close())
		require.NoError(s.T, os.Remove(ballast.Name()))
	}
}

// SQLite reuses its log file, so on a full disk it may or may not still be able to write.
func (s *scene) leaveTheDatabaseRoom(room bool) {
	if room {
		s.sql(`CREATE TABLE filler AS SELECT zeroblob(3500000); DROP TABLE filler; PRAGMA wal_checkpoint(RESTART)`)
	} else {
		s.sql(`PRAGMA wal_checkpoint(TRUNCATE)`)
	}
}

func TestTheDiskFillsAtEveryStep(t *testing.T) {
	t.Parallel()
	steps := slices.DeleteFunc(productSteps(t), func(step string) bool { return step == string(job.Revert) })
	for name, room := range map[string]bool{"the database can write": true, "nothing can write": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSmallScene(t)
			left := slices.Clone(steps)
			if !soak {
				left = []string{string(job.Check), steps[s.dice.IntN(len(steps))]}
			}
			s.Amend("takeover_after: 10s")
			s.Start()
			// A step can be over between two looks, and is then met in the next job.
			for len(left) > 0 {
				require.Less(t, len(s.tasks), 30, "never met %v", left)
				s.request()
				for deadline := time.Now().Add(2 * e2e.WaitLimit); s.attend() > 0; time.Sleep(2 * time.Millisecond) {
					require.True(t, time.Now().Before(deadline), "the job does not go on")
					if step := s.freezeAt(left); step != "" {
						s.fillAndFree(room)
						left = slices.DeleteFunc(left, func(other string) bool { return other == step })
					}
				}
			}
			s.finish()
		})
	}
}

// freezeAt stalls the server if its newest job is running one of some steps, and returns that step.
func (s *scene) freezeAt(steps []string) string {
	current := func() string {
		if records := s.records(); len(records) > 0 {
			if one := records[len(records)-1].Job; one.State == job.Running && slices.Contains(steps, string(one.Step)) {
				return string(one.Step)
			}
		}
		return ""
	}
	if current() == "" {
		return ""
	}
	// While the test holds the database, the server is in no transaction and its job stays in its step.
	db, err := s.database().Conn(s.T.Context())
	require.NoError(s.T, err)
	defer db.Close()
	_, err = db.ExecContext(s.T.Context(), `BEGIN IMMEDIATE`)
	require.NoError(s.T, err)
	step := current()
	if step != "" {
		s.Freeze()
	}
	_, err = db.ExecContext(s.T.Context(), `ROLLBACK`)
	require.NoError(s.T, err)
	return step
}

// fillAndFree lets a frozen server run into a full disk, and frees it once the server has complained.
func (s *scene) fillAndFree(roomForDatabase bool) {
	s.leaveTheDatabaseRoom(roomForDatabase)
	s.interrupted(s.records())
	complaints := func() int { return strings.Count(s.ServerLog(), "disk is full") }
	before, free := complaints(), s.fill()
	s.Thaw()
	s.until("the server to say that the disk is full", func() bool { return complaints() > before || s.done() })
	time.Sleep(time.Duration(s.dice.Float64() * float64(time.Second)))
	free()
}

func TestAWebhookThatAFullDiskCannotHoldIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	s := newSmallScene(t)
	s.Start()
	// label returns how the delivery of a new task's label went.
	label := func() githubtest.Delivery {
		task := s.open(s.Repo, false)
		require.NoError(t, s.GitHub.FlushWebhooks(t.Context()))
		task.Label(s.Maintainer, "errand")
		require.NoError(t, s.GitHub.FlushWebhooks(t.Context()))
		deliveries := s.GitHub.Deliveries()
		return deliveries[slices.IndexFunc(deliveries, func(d githubtest.Delivery) bool {
			return d.Action == "labeled" && strings.Contains(string(d.Payload), fmt.Sprintf("%q", task.title))
		})]
	}
	s.Await("the server to read GitHub's log", func() bool { return s.Count("GET /app/hook/deliveries") > 0 })
	var free func()
	for delivery := (githubtest.Delivery{StatusCode: 200}); delivery.OK(); {
		// The server may write between the two, and leave room in the database's log for a while.
		require.Less(t, len(s.tasks), 5, "every webhook was acknowledged")
		if free != nil {
			free()
		}
		s.leaveTheDatabaseRoom(false)
		free = s.fill()
		delivery = label()
		if !delivery.OK() {
			assert.Equal(t, 500, delivery.StatusCode)
		}
	}
	s.Await("the server to say so", func() bool { return strings.Contains(s.ServerLog(), "could not store a webhook") })

	// A server that dies on the full disk starts again once there is room, and finds the delivery in GitHub's log.
	s.Kill()
	free()
	s.interrupted(s.records())
	s.Start()
	s.finish()
}

func TestAJobThatFillsTheDiskItselfGivesTheRoomBack(t *testing.T) {
	t.Parallel()
	s := newSmallScene(t)
	s.Model.Script = modeltest.Steps(modeltest.Bash("cat /dev/zero >zeros"))
	s.Start()
	s.request()
	s.until("the command to be tried twice", func() bool {
		s.attend()
		return strings.Count(s.ServerLog(), `step=agent error="the disk is full`) >= 2
	})
	assert.Len(t, s.Model.Requests(), 1, "the model is not told of a failure that was the server's")
}

func TestATestThatFailsForWantOfRoomIsNoEvidence(t *testing.T) {
	t.Parallel()
	s := newSmallScene(t)
	// Only on the base, and the room is back by the time that it ends.
	const greedy = "grep -q '+ 1' sum.sh || exit 0\ncat /dev/zero >zeros; sleep 1; rm zeros; exit 1\n"
	_, err := s.Repo.Push(s.Maintainer, githubtest.Commit{Files: map[string]string{"test/greedy.sh": greedy}})
	require.NoError(t, err)
	s.Start()
	s.open(s.Repo, false).Label(s.Maintainer, "errand")
	s.until("the checks to be put off", func() bool {
		return s.attend() == 0 || strings.Contains(s.ServerLog(), `step=check error="the disk is full`)
	})
	assert.Nil(t, s.records()[0].Job.Work[0].Checked)
	// The head's pass may have been kept before the disk was full.
	_ = filepath.WalkDir(filepath.Join(s.DataDir, "blobs", "base-results"), func(name string, _ os.DirEntry, _ error) error {
		kept, _ := os.ReadFile(name)
		assert.NotContains(t, string(kept), `"status":"fail"`)
		return nil
	})
}
