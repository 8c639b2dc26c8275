package markdown

import (
	"regexp"
	"strings"
)

const cutNotice = "\n\n… (cut to fit GitHub's size limit)"

var fenceLine = regexp.MustCompile("^( *)(`{3,}|~{3,})([^`]*)$")

// ClipDocument shortens Markdown without changing how the rest is read. It cuts between lines, since half a code span
// would become live markup, and closes a fence that the cut leaves open.
func ClipDocument(maxBytes int, body string) string {
	if len(body) <= maxBytes {
		return body
	}
	kept, closing := 0, ""
	for line := range strings.Lines(body) {
		after := closing
		if fence := fenceLine.FindStringSubmatch(strings.TrimRight(line, "\r\n")); fence != nil {
			if closing == "" {
				after = "\n" + fence[1] + fence[2]
			} else if strings.HasPrefix(fence[2], strings.TrimSpace(closing)) && strings.TrimSpace(fence[3]) == "" {
				after = ""
			}
		}
		if room := maxBytes - kept - len(after) - len(cutNotice); len(line) > room {
			part := ""
			if after == closing && (closing != "" || !strings.ContainsAny(line, "`<")) {
				part = Clip(room, line)
			}
			return strings.TrimRight(body[:kept]+part, "\n") + closing + cutNotice
		}
		kept, closing = kept+len(line), after
	}
	return body
}
