package agent

import (
	"regexp"
	"slices"
)

const (
	// longestCircle is the most turns in a pattern that is looked for.
	longestCircle = 4
	// The model is warned at every third repetition of a pattern, and stopped at the twelfth.
	circlesToWarn = 3
	circlesToStop = 12
)

var untrustedID = regexp.MustCompile(`untrusted-[a-z0-9]{12}>`)

// signature is the same for two turns that made the same calls and got the same results.
func (t turn) signature() string {
	var parts []string
	for _, c := range t.Calls {
		parts = append(parts, c.Name, c.Args, untrustedID.ReplaceAllString(c.Result, ""))
		for _, image := range c.Images {
			parts = append(parts, string(image.Data))
		}
	}
	return hash(parts...)
}

// noteTurn remembers the last turn, whose calls all have results, and returns how often the pattern that it
// completes has now come round.
func (s *state) noteTurn() int {
	last := s.Turns[len(s.Turns)-1]
	s.Recent = append(s.Recent[max(0, len(s.Recent)-longestCircle*circlesToStop):], last.signature()[:16])
	for length := 1; length <= longestCircle; length++ {
		rounds, end := 1, len(s.Recent)
		for end-2*length >= 0 && slices.Equal(s.Recent[end-length:end], s.Recent[end-2*length:end-length]) {
			rounds, end = rounds+1, end-length
		}
		if rounds >= circlesToWarn {
			return rounds
		}
	}
	return 0
}

// watchForCircles tells a model that repeats itself, and reports whether it has been told often enough.
func (r *run) watchForCircles() (stuck bool) {
	rounds := r.state.noteTurn()
	if rounds == 0 || rounds%circlesToWarn != 0 {
		return false
	}
	r.logf("Errand: %s", inCircles)
	r.state.tell(inCircles)
	stuck = rounds >= circlesToStop
	if stuck {
		r.state.Recent = nil // a retry starts afresh
	}
	return stuck
}
