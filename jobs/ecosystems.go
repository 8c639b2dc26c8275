package jobs

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Ecosystems returns what loading a repository's policy needs to know of languages.
func Ecosystems() policy.Ecosystems { return known.ForPolicy() }
