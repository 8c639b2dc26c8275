package settings

import "github.com/errand-bot/errand/jobs/model"

// Reviewer says how a profile's changes get their independent review.
type Reviewer struct {
	Enabled bool
	// Gateway leads to the reviewer's own model, whose replies ReplyTokens bounds. If it is nil, it has the author's.
	Gateway     *model.Gateway
	ReplyTokens int64
}
