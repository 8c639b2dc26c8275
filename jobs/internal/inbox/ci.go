package inbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	ciLogBytes = 20_000
	ciLogs     = 5
)

// failure is a CI result that calls for a repair, unless it is of a check that runs only on pull requests.
type failure struct {
	key, name, report string
	pullOnly          bool
}

// failuresOf returns a head's failed checks that have not been handled, and that fail on none of its bases.
func (h *handler) failuresOf(ctx context.Context, head string, handled []string, bases ...string) ([]failure, error) {
	key := func(result github.CIResult) string { return "ci " + head + " " + result.Name }
	results, err := h.repo.CIResults(ctx, head)
	if err != nil {
		return nil, err
	}
	results = slices.DeleteFunc(results, func(r github.CIResult) bool { return !r.Failed() || slices.Contains(handled, key(r)) })
	var onBase []github.CIResult
	for _, base := range slices.Compact(bases) {
		if len(results) == 0 {
			break
		}
		found, err := h.repo.CIResults(ctx, base)
		if err != nil {
			return nil, err
		}
		onBase = append(onBase, found...)
		results = slices.DeleteFunc(results, func(r github.CIResult) bool {
			return slices.ContainsFunc(found, func(b github.CIResult) bool { return b.Name == r.Name && b.Failed() })
		})
	}
	var failures []failure
	logs := 0
	for _, result := range results {
		one := failure{key: key(result), name: result.Name, pullOnly: runsOnlyOnPulls(result.Name, onBase)}
		report := fmt.Sprintf("%s: %s\n%s", result.Name, result.Conclusion, hidden.Strip(result.Summary))
		if result.HasLog && !one.pullOnly && logs < ciLogs {
			logs++
			log, err := h.repo.JobLog(ctx, result.ID, ciLogBytes)
			if _, passes := github.Retry(err); passes && h.mail.Attempts < mergeLooks {
				return nil, err
			} else if err != nil {
				log = "(its log could not be read)"
			}
			report += "\n" + log
		}
		one.report = strings.TrimSpace(report)
		failures = append(failures, one)
	}
	return failures, nil
}

// aboutThePull matches the names of checks that judge a pull request's paperwork, or deploy it.
var aboutThePull = regexp.MustCompile(`(?i)(^|[^a-z])((easy)?cla(bot|assistant)?|dco|sign(ed)?.?off|wip|semantic.p\w+|title|labels?|` +
	`milestone|preview|approvals?|reviews?|mergeable|policy.bot)([^a-z]|$)`)

// runsOnlyOnPulls reports whether a check is missing from the results of a base on which CI has run. A base with no
// results, or with failures alone that may have cut its CI short, shows nothing, and then only the name can tell.
func runsOnlyOnPulls(name string, onBase []github.CIResult) bool {
	ran := func(result github.CIResult) bool { return result.Conclusion != github.Skipped }
	if slices.ContainsFunc(onBase, func(b github.CIResult) bool { return b.Name == name && ran(b) }) {
		return false
	}
	return aboutThePull.MatchString(name) || slices.ContainsFunc(onBase, func(b github.CIResult) bool { return ran(b) && !b.Failed() })
}

// leaveToPeople says, once for each on a pull request, that a check which runs only there is not being repaired.
func (h *handler) leaveToPeople(r *job.Record, target *job.Target, failures []failure) {
	for _, failure := range failures {
		if failure.pullOnly && target.Once(failure.key) {
			notice := job.Notice{Topic: job.AboutPullOnlyCheck, To: r.Job.Requester, Subject: failure.name}
			r.Effects = append(r.Effects, notice.Effect(fmt.Sprintf("pull-only %s %x", h.Place.Key(), sha256.Sum256([]byte(failure.name))), h.Place))
		}
	}
}

func (h *handler) repairCI(r *job.Record, target *job.Target, failures []failure) error {
	var reports []string
	for _, failure := range failures {
		if !failure.pullOnly && target.Once(failure.key) {
			reports = append(reports, failure.report)
		}
	}
	if len(reports) == 0 {
		return nil
	}
	return h.repair(r, job.ByCI, []job.Input{{Kind: job.InputCI, Place: &h.Place, Text: strings.Join(reports, "\n\n")}})
}
