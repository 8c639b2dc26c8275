package agent

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/model"
)

// count follows the provider's count of each prompt's tokens, for as long as the conversation only grows. That corrects
// the estimate of its size, and shows up a server that drops part of a prompt without a word.
type count struct {
	// Tokens, Bytes and Turns measure the latest prompt.
	Tokens int64 `json:"tokens"`
	Bytes  int   `json:"bytes"`
	Turns  int   `json:"turns"`
	// Surplus is the most by which a count has been above its prompt's floor. It cannot fall while all is read.
	Surplus int64 `json:"surplus,omitempty"`
	// Written is the model's output since the user last spoke. Many servers drop its reasoning when the user does.
	Written int64 `json:"written,omitempty"`
	// Varies is set once two counts have differed. Until then the server may be giving a fixed figure.
	Varies bool `json:"varies,omitempty"`
}

const (
	// smallestWindow is in tokens. A lower count is not what a window has left of a prompt.
	smallestWindow = 1024
	// windowSlack is how many tokens a server may keep beside a full window, or leave free in it.
	windowSlack = 4
)

// density is the bytes in a token, within what tokenizers do.
func (c count) density() float64 {
	if c.Tokens == 0 {
		return bytesPerToken
	}
	return min(max(float64(c.Bytes)/float64(c.Tokens), bytesPerToken/2), bytesPerToken)
}

func (c count) tokensIn(bytes int) int64 { return int64(float64(bytes) / c.density()) }

// checkCount fails if the server has read less than it was sent. The reply is then not to be acted on: what goes first
// is the oldest message, which is the request.
func (r *run) checkCount(ctx context.Context, p prompt, used model.Call) error {
	tokens := used.Tokens.Prompt()
	tolerance := tokens / 100
	if !r.session.Model.Near() { // it may be a router, whose providers count the same prompt differently
		tolerance = max(tokens/10, smallestWindow)
	}
	if used.Estimated || tokens < smallestWindow-windowSlack || r.state.Count.add(p, used.Tokens, tolerance) {
		return nil
	}
	r.logf("The server read %d tokens of a conversation that has about %d.", tokens, r.filled())
	r.state.Count = count{} // a retry starts afresh
	return cmp.Or[error](r.save(ctx, false), &Error{Cause: CauseTruncated})
}

// add takes the count of a prompt, and reports whether the whole prompt can have been read.
func (c *count) add(p prompt, used model.Tokens, tolerance int64) (whole bool) {
	tokens := used.Prompt()
	surplus := tokens - p.floor()
	grown := p.turns[min(c.Turns, len(p.turns)):]
	if slices.ContainsFunc(grown, func(t turn) bool { return !t.FromModel || slices.ContainsFunc(t.Calls, hasImages) }) {
		c.Surplus -= c.Written
		c.Written = 0
	}
	first := c.Tokens == 0
	if first {
		c.Surplus = surplus
	}
	c.Varies = c.Varies || !first && tokens != c.Tokens
	fell := c.Varies && surplus < c.Surplus-tolerance
	stuck := looksLikeAWindow(tokens) && (first && surplus < 0 || tokens == c.Tokens && len(grown) > 0)
	if fell || stuck {
		return false
	}
	c.Tokens = tokens
	c.Bytes = p.size()
	c.Turns = len(p.turns)
	c.Surplus = max(c.Surplus, surplus)
	c.Written += used.Output
	return true
}

func hasImages(c call) bool { return len(c.Images) > 0 }

// looksLikeAWindow reports whether a number is all but a power of two.
func looksLikeAWindow(tokens int64) bool {
	return bits.Len64(uint64(tokens-windowSlack-1)) != bits.Len64(uint64(tokens+windowSlack))
}

// floor is fewer tokens than any tokenizer makes of the prompt: one for each word, or less where words are short.
func (p prompt) floor() int64 {
	var total int64
	add := func(text string) {
		words := 0
		for range strings.FieldsSeq(text) {
			words++
		}
		total += int64(min(words, len(text)/(bytesPerToken+1)))
	}
	add(p.system)
	for _, t := range p.tools {
		add(t.Description)
		add(string(t.Schema))
	}
	for _, t := range p.turns {
		add(t.Text)
		for _, c := range t.Calls {
			add(c.object())
			add(c.Result)
		}
	}
	return total
}
