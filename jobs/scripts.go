package jobs

import (
	"github.com/errand-bot/errand/jobs/internal/redact"
	"github.com/errand-bot/errand/jobs/internal/secrets"
)

// HoldsSecret reports whether the rules that keep secrets out of a change find one in a script of the host's.
func HoldsSecret(script []byte) bool {
	return len(secrets.New(redact.New()).Scan("", script)) > 0
}
