package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	// These are in bytes, and less in a small window. maxReports is shared among the reports that a compacted
	// conversation repeats, down to minReport for each.
	maxSummary = 20_000
	maxReports = 100_000
	minReport  = 500
	// recentCalls is how many calls stand in for a summary that the model could not write.
	recentCalls = 40
)

// visible returns the turns that the model is shown.
func (s *state) visible() []turn { return s.Turns[s.Start:] }

// canCompact reports whether compacting would leave anything out.
func (s *state) canCompact() bool { return countReplies(s.visible()) > 1 }

func countReplies(turns []turn) int {
	return len(slices.DeleteFunc(slices.Clone(turns), func(t turn) bool { return !t.FromModel }))
}

// sumUp has the model write notes on the conversation, and goes on from those.
func (r *run) sumUp(ctx context.Context) error {
	r.logf("── The conversation is long: summing it up ──")
	start := r.state.Start
	got, err := r.ask(ctx, turn{Text: askForSummary})
	if err != nil {
		return err
	}
	// If even that request did not fit, the conversation has been compacted without the model.
	if r.state.Start == start {
		if err := r.compact(got.turn.Text); err != nil {
			return err
		}
	}
	return r.save(ctx, false)
}

// retold returns every input so far. People's words are whole: if they do not fit, the job stops and says so.
func (s *state) retold(reportBytes int) string {
	said := slices.Clone(s.Said)
	for _, i := range s.Reports {
		said[i] = plaintext.ClipMiddle(said[i], max(reportBytes/len(s.Reports), minReport))
	}
	return strings.Join(said, "\n\n---\n\n")
}

// compact replaces what the model is shown with its brief, what people said in their own words, and a summary. The
// earlier turns stay in the state, for people to read.
func (r *run) compact(summary string) error {
	s := r.state
	var (
		images []Image
		calls  []string
	)
	removeCallImages(s.visible(), imageRemoved)
	for i := s.Start; i < len(s.Turns); i++ {
		t := &s.Turns[i]
		images = append(images, t.Images...)
		t.Images = nil
		t.Native = nil
		for _, c := range t.Calls {
			calls = append(calls, c.Name+" "+plaintext.OneLine(plaintext.ClipMiddle(c.Args, 200)))
		}
	}
	if isBlank(summary) {
		summary = "Your latest calls were:\n" + strings.Join(calls[max(0, len(calls)-recentCalls):], "\n")
	}
	clear(s.Told)
	message, err := Briefings(r.session.Brief, s.Told)
	if err != nil {
		return err
	}
	// The summary may quote the sandbox, so it is no more to be obeyed than that was.
	eighth := int(r.windowOrDefault()) * bytesPerToken / 8
	notes := Untrusted(plaintext.ClipMiddle(summary, min(maxSummary, eighth)))
	message = append(message, fmt.Sprintf(afterCompacting, s.retold(min(maxReports, eighth)), notes))
	s.Count = count{}
	s.Warned = nil
	s.Start = len(s.Turns)
	s.tell(strings.Join(message, "\n\n"), images...)
	r.logf("The conversation goes on from this summary:\n%s", summary)
	return nil
}
