package agent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	// defaultWindow is in tokens. Many models have more, but every turn pays for all that is in it.
	defaultWindow = 200_000
	bytesPerToken = 4
	imageTokens   = 1600
	// minResult is how many bytes of a result are shown, however little room there is.
	minResult = 1000
	// clipWords is room, in bytes, for what is said around a result that was cut.
	clipWords = 250
)

func (r *run) windowOrDefault() int64 { return cmp.Or(r.window, defaultWindow) }

// makeRoom keeps the next request within the window. It cannot wait for the server to object, since some drop the
// start of the conversation instead, which is the request.
func (r *run) makeRoom(ctx context.Context) error {
	if r.clipResults() {
		r.logf("The latest output is cut to fit the model's context.")
	}
	window := r.windowOrDefault()
	// The first turn is the brief and what people said, which compacting would only repeat.
	gain := r.state.Count.tokensIn(size(r.state.visible()[1:]))
	overflows := func() bool { return r.window > 0 && r.filled() > r.window }
	if r.filled() >= window*3/4 && gain >= window/8 && r.state.canCompact() && !overflows() {
		if err := r.sumUp(ctx); err != nil {
			return err
		}
	}
	if overflows() && (len(r.state.Reports) > 0 || len(r.state.visible()) > 1) {
		if err := r.compact(""); err != nil {
			return err
		}
	}
	if overflows() {
		r.logf("The conversation has about %d tokens, and the model's context holds %d.", r.filled(), r.window)
		return &Error{Cause: CauseContextFull}
	}
	return nil
}

// filled estimates the tokens of the next request.
func (r *run) filled() int64 {
	s := r.state
	return s.Count.tokensIn(prompt{system: r.system, tools: s.Tools, turns: s.visible()}.size()) + imageTokens*int64(len(s.images()))
}

// size is in bytes, without the images.
func (p prompt) size() int {
	total := len(p.system) + size(p.turns)
	for _, t := range p.tools {
		total += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return total
}

func size(turns []turn) int {
	total := 0
	for _, t := range turns {
		own, native := len(t.Text), 0
		for _, c := range t.Calls {
			own += len(c.Args)
			total += len(c.Result)
		}
		for _, part := range t.Native {
			native += len(part)
		}
		total += max(own, native)
	}
	return total
}

// clipResults shortens the results that the model has yet to read, if they would leave no room for its reply. It
// reports whether it did.
func (r *run) clipResults() bool {
	var calls []call
	for _, t := range r.state.visible() {
		if t.FromModel {
			calls = t.Calls
		}
	}
	excess := r.filled() - r.window*7/8
	if r.window == 0 || excess <= 0 || len(calls) == 0 {
		return false
	}
	room := -int(float64(excess) * r.state.Count.density())
	for _, c := range calls {
		room += len(c.Result)
	}
	share := max(room/len(calls), minResult)
	clipped := false
	for i, c := range calls {
		if len(c.Result) > share {
			// The cut may take out a mark around untrusted text, so what remains gets marks of its own.
			calls[i].Result = fmt.Sprintf(resultClipped, Untrusted(plaintext.ClipMiddle(c.Result, share-clipWords)))
			clipped = true
		}
	}
	return clipped
}
