package message

import (
	"slices"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// leadBytes is about half a minute of reading. The rest of an account is folded.
	leadBytes    = 900
	accountBytes = 4000
)

// Account is what the agent says of the whole change. Each round's replaces the one before.
type Account struct {
	// Lead and Rest are block quotes, so that they cannot pass for Errand's own words.
	Lead, Rest string
	// Undone are the undos that came after it, of which it knows nothing.
	Undone []job.Claims
}

// Account returns the latest one.
func (p Proof) Account() Account { return accountOf(p.record.Thread.Changes) }

func accountOf(changes []job.Claims) Account {
	for i, change := range slices.Backward(changes) {
		if change.UndoneBy == "" {
			lead, rest := markdown.QuoteInTwo(leadBytes, markdown.Clip(accountBytes, change.Summary))
			return Account{Lead: lead, Rest: rest, Undone: changes[i+1:]}
		}
	}
	return Account{Undone: changes}
}
