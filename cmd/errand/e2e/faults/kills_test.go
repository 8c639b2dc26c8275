//go:build slow && linux

package faults

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	for installation := range size(1, 4) {
		t.Run(strconv.Itoa(installation), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			if installation%2 == 1 {
				s.enlarge()
			}
			// The first start makes the database and the signing key.
			for range 3 {
				s.killWhileStarting()
			}
			s.Start()
			met := s.killAtRandom(size(15, 50), 2)
			s.finish()
			if soak {
				require.GreaterOrEqual(t, len(met), 4, "the kills spread over the steps")
			}
		})
	}
}

// killAtRandom keeps some jobs under way, and kills the server a number of times while any is. It returns how often
// a job was met in each state and step.
func (s *scene) killAtRandom(kills, atOnce int) map[string]int {
	met, before, longest := map[string]int{}, "", time.Second
	for killed := 0; killed < kills; {
		for unfinished := s.attend(); unfinished < atOnce; unfinished++ {
			s.request()
		}
		// A step that is started ten times in vain fails its job, as it may be what brings the server down.
		s.until("a step that was often interrupted to end", func() bool {
			return !slices.ContainsFunc(s.records(), func(r *job.Record) bool { return r.Live() && r.Job.Attempts > 5 })
		})
		time.Sleep(time.Duration(s.dice.Float64() * float64(longest)))
		now := ""
		for _, record := range s.crash() {
			if record.Live() {
				now += position(record.Job) + record.Thread.Conversation
				met[position(record.Job)]++
			}
		}
		if now != "" {
			killed++
		}
		// The server's life follows the machine's speed, so that the kills spread over all steps.
		if now == before {
			longest = min(2*longest, 10*time.Second)
		} else {
			longest = longest * 2 / 3
		}
		before = now
		if s.dice.IntN(8) == 0 {
			s.killWhileStarting()
			s.interrupted(s.records())
		}
		s.Start()
	}
	s.T.Logf("%d kills met %d jobs at %v", kills, len(s.tasks), met)
	return met
}

func (s *scene) killWhileStarting() {
	server := s.Command("serve")
	require.NoError(s.T, server.Start())
	time.Sleep(time.Duration(s.dice.Float64() * float64(150*time.Millisecond)))
	require.NoError(s.T, server.Process.Kill())
	require.EqualError(s.T, server.Wait(), "signal: killed")
}
