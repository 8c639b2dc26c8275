package intake

import (
	"regexp"
	"strings"
)

// Kind is a kind of job, spelt as in the label "errand:KIND".
type Kind string

// The kinds of job.
const (
	Fix      Kind = "fix"
	Coverage Kind = "coverage"
	Security Kind = "security"
	Enhance  Kind = "enhance"
	Review   Kind = "review"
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

// InferKind guesses the kind of job from the first of the requests that suggests one: an instruction, say, and then
// an issue's title. In doubt it is Fix.
func InferKind(requests ...string) Kind {
	for _, request := range requests {
		if kind := suggestedKind(request); kind != "" {
			return kind
		}
	}
	return Fix
}

// suggestedKind reads only the first line.
func suggestedKind(request string) Kind {
	first, _, _ := strings.Cut(strings.TrimSpace(strings.ToLower(request)), "\n")
	first = politeOpening.ReplaceAllString(strings.TrimSpace(first), "")
	switch named := namesKind.FindStringSubmatch(first); {
	case named != nil:
		return Kind(named[1])
	case asksReview.MatchString(first) && !strings.Contains(first, " fix"):
		return Review
	case asksSecurity.MatchString(first):
		return Security
	case reportsFault.MatchString(first):
		return Fix
	case asksCoverage.MatchString(first):
		return Coverage
	case asksEnhancement.MatchString(first):
		return Enhance
	}
	return ""
}
