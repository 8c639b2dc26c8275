package intake

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// ConcernsSecurity reports whether a thread's change may give a vulnerability away, whatever the kind of its present
// job: it has had a security job, or its title or a maintainer's instruction names one.
func ConcernsSecurity(thread *job.Thread) bool {
	return thread.HadSecurityJob || thread.Kind.Spec().Sensitive || slices.ContainsFunc(thread.Instructions(), func(text string) bool {
		return asksSecurity.MatchString(strings.ToLower(text))
	})
}
