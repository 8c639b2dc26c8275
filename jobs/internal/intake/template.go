package intake

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/templates/markdown"
)

// KeepTemplate fits the agent's description into a repository's pull request template. The template's headings all
// stay, in order, and its checkboxes stay unticked, since they are a person's to tick.
//
// The result is safe to post: the agent's words have been through markdown.Text. Do not pass it through that again,
// which would flatten the headings.
func KeepTemplate(template, filled string) string {
	wanted := sections(splitLines(strings.TrimSpace(hidden.Strip(template))))
	boxes := map[string]bool{}
	for _, part := range wanted {
		for _, l := range part.lines {
			if isCheckbox(l) {
				boxes[boxLabel(l)] = true
			}
		}
	}
	// What the agent wrote under a heading of its own stays with the section before it.
	written := make([][]line, len(wanted))
	used := make([]bool, len(wanted))
	at := 0
	for _, part := range sections(splitLines(strings.TrimSpace(hidden.Strip(filled)))) {
		if match := matchSection(wanted, used, part); match >= 0 {
			at, used[match] = match, true
		} else {
			written[at] = append(written[at], part.heading...)
		}
		written[at] = append(written[at], slices.DeleteFunc(part.lines, func(l line) bool {
			return isCheckbox(l) && boxes[boxLabel(l)]
		})...)
	}
	// A description that ignores the template goes under its first heading.
	if len(wanted) > 1 && !slices.Contains(used[1:], true) {
		written[0], written[1] = nil, written[0]
	}
	var blocks []string
	for i, part := range wanted {
		blocks = append(blocks, join(part.heading), markdown.Text(join(written[i])), emptyBoxes(part.lines))
	}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n\n")
}

func matchSection(wanted []section, used []bool, part section) int {
	for i, candidate := range wanted {
		if !used[i] && candidate.title == part.title {
			return i
		}
	}
	return -1
}

func isCheckbox(l line) bool { return l.own() && checkbox.MatchString(l.text) }

func boxLabel(l line) string {
	return strings.ToLower(strings.Trim(checkbox.ReplaceAllString(l.text, ""), " ."))
}

// emptyBoxes returns the checkboxes among lines, unticked, each with the lines that continue it.
func emptyBoxes(lines []line) string {
	var boxes []line
	inBox := false
	for _, l := range lines {
		continues := inBox && l.own() && !l.blank() && strings.HasPrefix(l.text, " ") && !strings.Contains(l.text, "```")
		inBox = isCheckbox(l) || continues
		if inBox {
			boxes = append(boxes, line{text: checkbox.ReplaceAllString(l.text, "${1}[ ] ")})
		}
	}
	return join(boxes)
}
