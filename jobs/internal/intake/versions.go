package intake

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

var (
	versionWord = regexp.MustCompile(`\b(?:[vV]?\d+(?:\.\d+){1,3}(?:-?(?:rc|alpha|beta|a|b)\.?\d+)?|[vV]\d+|[0-9a-f]{7,40})\b`)
	// saysWorked matches a clause that may tell of a version without the bug.
	saysWorked = regexp.MustCompile(`(?i)\b(?:work(?:s|ed|ing)|good|fine|ok|correct|pass(?:es|ed)|before|previous|earlier|from|last)\b`)
	clauseEnd  = regexp.MustCompile(`[.,;]\s|\bbut\b|\n\s*#|\n[^\n#]*:`)
)

// maxVersions bounds the lookups for a text that is full of numbers, such as a log.
const maxVersions = 20

// Versions lists what a thread's request may mean as a tag or a commit. Maintainers' instructions come first, and then
// what is said to have worked. Nothing here knows whether one did.
func Versions(thread *job.Thread) []string {
	var ordered, likely, rest []string
	for _, text := range slices.Backward(thread.Instructions()[1:]) {
		ordered = append(ordered, versionWord.FindAllString(text, maxVersions)...)
	}
	texts := []string{thread.Request.Title}
	for _, remark := range thread.Request.Remarks() {
		texts = append(texts, remark.Text)
	}
	for _, question := range thread.Questions {
		texts = append(texts, question.Answer)
	}
	all := strings.Join(texts, ". ")
	for start, ends := 0, append(clauseEnd.FindAllStringIndex(all, -1), []int{len(all)}); len(ends) > 0; start, ends = ends[0][0], ends[1:] {
		if clause := all[start:ends[0][0]]; saysWorked.MatchString(clause) {
			likely = append(likely, versionWord.FindAllString(clause, maxVersions)...)
		} else {
			rest = append(rest, versionWord.FindAllString(clause, maxVersions)...)
		}
	}
	var versions []string
	for _, name := range slices.Concat(ordered, likely, rest) {
		if len(versions) < maxVersions && !slices.Contains(versions, name) {
			versions = append(versions, name)
		}
	}
	return versions
}
