package markdown

import (
	"html"
	"regexp"
	"strings"
)

var (
	ownMarkup   = regexp.MustCompile(`(?s)<!--.*?-->|</?sub>|\*\*|(?m:^### )`)
	escapedMark = regexp.MustCompile("\\\\[!-/:-@\\[-`{-~]")
)

// Display returns one of Errand's own messages for a terminal, without the markup that only a browser makes sense of.
func Display(message string) string {
	var out strings.Builder
	fence := ""
	for line := range strings.Lines(message) {
		ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		switch {
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence != "" && strings.TrimSpace(line) == fence:
			fence = ""
		case fence != "":
			out.WriteString("    " + line)
		default:
			line = ownMarkup.ReplaceAllString(line, "")
			out.WriteString(html.UnescapeString(escapedMark.ReplaceAllStringFunc(line, func(s string) string { return s[1:] })))
		}
	}
	return strings.TrimSpace(out.String())
}
