package intake

import (
	"regexp"
	"strings"
)

// The verbs that ask for words before a change, or in place of one. They are common words, so no slip is taken for one.
const (
	Ask   Verb = "ask"  // Text is the question
	Plan  Verb = "plan" // Text is the instruction, if there is one
	Split Verb = "split"
	// Reproduce asks for a test and no fix. Text may name a version that worked.
	Reproduce Verb = "reproduce"
)

var (
	asksOrPlans = regexp.MustCompile(`(?i)^(?:please,? )?(ask|plan|reproduce)(?:[:,.!]+\s*|\s+|$)(.*)$`)
	// Anything longer is work: "split the parser in two".
	splits = regexp.MustCompile(`^split(?: (?:it|this|the plan))?(?: up)?(?: into (?:sub-?)?issues)?$`)
)

// askingCommand reads what follows "/errand" on its line, and the lines below, if that is one of these verbs.
func askingCommand(rest string, below []line) (Command, bool) {
	if splits.MatchString(courtesy.ReplaceAllString(strings.ToLower(rest), "")) {
		return Command{Verb: Split, Text: join(below)}, true
	}
	parts := asksOrPlans.FindStringSubmatch(rest)
	// "plan.go panics" is about a file.
	if parts == nil || parts[2] != "" && strings.HasSuffix(rest, "."+parts[2]) {
		return Command{}, false
	}
	if courtesy.ReplaceAllString(" "+strings.ToLower(parts[2]), "") == "" {
		parts[2] = ""
	}
	profile, text := cutProfile(parts[2])
	return Command{Verb: Verb(strings.ToLower(parts[1])), Text: join(append([]line{{text: text}}, below...)), Profile: profile}, true
}
