package jobs

import (
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/secret/scan"
)

// HoldsSecret reports whether the rules that keep secrets out of a change find one in a script of the host's.
func HoldsSecret(script []byte) bool {
	return len(scan.New(redact.New()).Scan("", script)) > 0
}
