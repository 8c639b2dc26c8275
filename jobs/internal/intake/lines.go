// Package intake reads what people write: commands, replies, issues and pull request templates.
//
// It says what a text means, and leaves it to the inbox whether its author may ask for that. Its functions are pure,
// and read a text only as package hidden leaves it, so the agent gets nothing that a maintainer has not been shown. A near
// miss of a command gets a hint and starts nothing, while a sentence that only begins like one is work for the agent.
package intake

import (
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/errand-bot/errand/jobs/internal/hidden"
)

var (
	quotingTag = regexp.MustCompile(`(?i)<(/?)(?:pre|code|blockquote)>`)
	codeSpan   = regexp.MustCompile("`[^`]*`")

	// "On Monday, A <a@example.com> wrote:", in any language that gives an address or one of these verbs.
	attribution = regexp.MustCompile(`(?i)(?:\d.*(?:wrote|schrieb|écrit|escribió|scritto|escreveu|schreef|skrev).*` +
		`|\d.*@[\w*.-]+.*)[:：]$`)
	attributionStart = regexp.MustCompile(`^(?:On|Am|Le|El|Il|Em|Op) .*\d`)
	mailEnd          = regexp.MustCompile(`(?i)^(?:-- |-{2,} ?(?:original|forwarded) message ?-{2,}\s*` +
		`|(?:sent from my|sent from (?:mail|outlook|yahoo|proton)|get outlook for) .{0,40}` +
		`|reply to this email directly.*)$`)
	mailHeaders = regexp.MustCompile(`(?i)^\**from:.*\n\**(?:sent|date|to):`)
	mailRule    = regexp.MustCompile(`^(?:_{3,}|-{2,}|—)?$`)
)

// line is one line of Markdown and how it is displayed.
type line struct {
	text    string
	quoted  bool
	code    bool
	heading bool
}

// own reports whether the line is the writer speaking, rather than showing something.
func (l line) own() bool { return !l.quoted && !l.code }

func (l line) blank() bool { return strings.TrimSpace(l.text) == "" }

// isRule also holds for a blank line.
func (l line) isRule() bool { return mailRule.MatchString(strings.TrimSpace(l.text)) }

func (l line) isPleasantry() bool { return pleasant.MatchString(strings.TrimSpace(l.text)) }

func join(lines []line) string {
	var out strings.Builder
	for _, l := range lines {
		out.WriteString(l.text + "\n")
	}
	return strings.TrimSpace(out.String())
}

func splitLines(source string) []line {
	var lines []line
	var starts []int
	at := 0
	for raw := range strings.SplitSeq(source, "\n") {
		lines, starts = append(lines, line{text: raw}), append(starts, at)
		at += len(raw) + 1
	}
	lineAt := func(offset int) *line { return &lines[max(sort.SearchInts(starts, offset+1)-1, 0)] }
	quotes := 0
	_ = ast.Walk(hidden.Parse([]byte(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch {
		case node.Kind() == ast.KindBlockquote && entering:
			quotes++
		case node.Kind() == ast.KindBlockquote:
			quotes--
		case node.Kind() == ast.KindCodeSpan: // only a line that starts inside it
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				if part, ok := part.(*ast.Text); ok && lineAt(part.Segment.Start) != lineAt(node.Pos()) {
					lineAt(part.Segment.Start).code = true
				}
			}
		case node.Type() == ast.TypeBlock && entering:
			for _, segment := range node.Lines().Sliced(0, node.Lines().Len()) {
				l := lineAt(segment.Start)
				l.quoted = quotes > 0
				l.code = node.Kind() == ast.KindCodeBlock || node.Kind() == ast.KindFencedCodeBlock
				l.heading = node.Kind() == ast.KindHeading && node.Parent().Kind() == ast.KindDocument
			}
		}
		return ast.WalkContinue, nil
	})
	markQuoting(lines)
	return lines
}

// markQuoting marks the lines inside HTML that quotes, and the empty lines of a Markdown quote.
func markQuoting(lines []line) {
	depth := 0
	for i := range lines {
		l := &lines[i]
		if l.code {
			continue
		}
		l.quoted = l.quoted || strings.HasPrefix(strings.TrimSpace(l.text), ">")
		l.code = depth > 0
		for _, tag := range quotingTag.FindAllStringSubmatch(codeSpan.ReplaceAllString(l.text, ""), -1) {
			if tag[1] == "" {
				depth++
			} else {
				depth = max(depth-1, 0)
			}
		}
	}
}

// commentLines returns the displayed lines of a comment, without what an e-mail program added.
func commentLines(body string) []line { return withoutMail(splitLines(hidden.Strip(body))) }

func withoutMail(lines []line) []line {
	var kept []line
	for i := 0; i < len(lines); i++ {
		if lines[i].own() && endsMail(lines[i:]) {
			break
		}
		length := attributionLength(lines[i:])
		if length == 0 {
			kept = append(kept, lines[i])
			continue
		}
		rest := i + length
		for rest < len(lines) && lines[rest].blank() {
			rest++
		}
		if rest == len(lines) || !lines[rest].quoted {
			if attributionStart.MatchString(lines[i].text) && strings.HasSuffix(lines[i+length-1].text, "wrote:") {
				break // the thread follows without quote marks
			}
			kept = append(kept, lines[i])
			continue
		}
		for rest < len(lines) && lines[rest].quoted {
			rest++
		}
		i = rest - 1 // some people answer below the quote
	}
	for len(kept) > 0 && kept[len(kept)-1].own() && kept[len(kept)-1].isRule() {
		kept = kept[:len(kept)-1]
	}
	return kept
}

func endsMail(lines []line) bool {
	// GitHub trims the space from the "-- " above a signature.
	return lines[0].text == "--" || mailEnd.MatchString(lines[0].text) ||
		mailHeaders.MatchString(lines[0].text+"\n"+join(lines[1:min(2, len(lines))]))
}

// attributionLength returns how many of the first lines introduce a quoted e-mail. Long ones are wrapped.
func attributionLength(lines []line) int {
	first := strings.TrimSpace(lines[0].text)
	switch {
	case !lines[0].own() || strings.HasPrefix(first, "/"):
		return 0
	case attribution.MatchString(first):
		return 1
	case len(lines) > 1 && attributionStart.MatchString(first) &&
		attribution.MatchString(first+" "+strings.TrimSpace(lines[1].text)):
		return 2
	}
	return 0
}
