//go:build slow && linux

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	// The first start makes the database and the signing key.
	for range size(3, 10) {
		s.killWhileStarting()
	}
	s.Start()
	met := s.killAtRandom(size(15, 200), size(2, 3))
	s.finish()
	if soak {
		// The other steps are over too soon to be sure of.
		for _, step := range []job.Step{job.Prepare, job.Agent, job.Check, job.Push, job.Deliver} {
			require.Contains(t, met, "running/"+string(step))
		}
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
		time.Sleep(time.Duration(s.dice.Float64() * float64(longest)))
		now, attempts := "", 0
		for _, record := range s.crash() {
			if record.Live() {
				now, attempts = now+position(record.Job)+record.Thread.Conversation, max(attempts, record.Job.Attempts)
				met[position(record.Job)]++
			}
		}
		if now != "" {
			killed++
		}
		// The server's life follows the machine's speed, so that the kills spread over all steps, and so that no step
		// is started ten times in vain, which fails its job.
		if now == before || attempts > 4 {
			longest = min(2*longest, time.Minute)
		} else {
			longest = longest * 3 / 4
		}
		if before = now; s.dice.IntN(8) == 0 {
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
