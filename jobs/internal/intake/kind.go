package intake

import (
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

var (
	politeOpening = regexp.MustCompile(`^(?:(?:please|can you|could you|would you),? )+`)
	namesKind     = regexp.MustCompile(`^(coverage|security|enhance)(?: this| it)?(?:,? please)?[.!]*$`)
	reportsFault  = regexp.MustCompile(`\b(?:fix|bug|fails?|failing|crash\w*|panics?|broken|wrong|regression|` +
		`doesn't|does not)\b`)

	// A review pushes nothing, so only a request that can mean nothing else is one.
	asksReview = regexp.MustCompile(`^(?:(?:do )?a )?(?:code |security )?review` +
		`(?:(?: of)? (?:this|it|(?:this|the|my|these) (?:pr|pull request|changes?|diff|branch)|(?:pr )?#\d+))?` +
		`(?:,? please)?(?:[.!?]*$|,? (?:for|focusing on) )`)
	asksSecurity = regexp.MustCompile(`^\[?security[]:]|\bcve-\d{4}-\d+|\bghsa-\w{4}-|\bvulnerab(?:le|ility|ilities)\b|` +
		`\b(?:sql|command|shell) injection\b|\b(?:xss|ssrf|path traversal)\b|\bsecurity (?:findings?|audit|hole)\b`)
	asksCoverage = regexp.MustCompile(`^\[?coverage[]:]|^(?:raise|increase|improve|add)\b.{0,30}\bcoverage\b` +
		`(?:$|[.,]| (?:of|for|in|to|on)\b)|^(?:add|write) (?:(?:more|some|missing|unit|integration) )*tests\b`)
	asksEnhancement = regexp.MustCompile(`^\[?(?:feat|feature|feature request|enhancement)(?:\(.*\))?[]:]|` +
		`^(?:add|implement|introduce|support) `)
)

// AsksReview reports whether an instruction asks for a pull request to be read, and not changed.
func AsksReview(instruction string) bool {
	first := firstLine(instruction)
	return asksReview.MatchString(first) && !strings.Contains(first, " fix")
}

// InferChange guesses the kind of change from the first of the requests that suggests a kind: an instruction, say, and
// then an issue's title. In doubt it is a fix, as is one that reads like a call for a review, such as "Review this".
func InferChange(requests ...string) job.Kind {
	for _, request := range requests {
		if AsksReview(request) {
			break
		}
		if kind := suggestedChange(firstLine(request)); kind != "" {
			return kind
		}
	}
	return job.Fix
}

func firstLine(request string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(strings.ToLower(request)), "\n")
	return politeOpening.ReplaceAllString(strings.TrimSpace(first), "")
}

func suggestedChange(first string) job.Kind {
	switch named := namesKind.FindStringSubmatch(first); {
	case named != nil:
		return job.Kind(named[1])
	case asksSecurity.MatchString(first):
		return job.Security
	case reportsFault.MatchString(first):
		return job.Fix
	case asksCoverage.MatchString(first):
		return job.Coverage
	case asksEnhancement.MatchString(first):
		return job.Enhance
	}
	return ""
}
