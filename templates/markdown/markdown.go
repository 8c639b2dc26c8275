// Package markdown makes an agent's or a stranger's words safe to post on GitHub.
//
// What these functions return cannot mention anyone, refer to or close an issue, give another bot a command, skip CI,
// load an image, add HTML or a heading, forge a hidden marker, or change how the text after it is read.
//
// Markup is escaped. What GitHub and bots find in the raw text, code included, is broken with a zero-width space.
// Commit and Suggestion, whose words end up in the repository, let pass what closes no issue and commands no bot.
//
// The results of Text, Quote and Fence are blocks: put them at the start of a line, with a blank line on either side.
// Clip the input rather than the result, which a cut could leave with an open fence.
package markdown

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const ellipsis = "…"

var (
	backticks = regexp.MustCompile("`+")
	language  = regexp.MustCompile(`^[a-z][a-z0-9+_-]{0,23}$`)

	// GitHub draws these blocks, or offers to commit them, instead of showing their text.
	activeLanguages = map[string]bool{
		"mermaid": true, "math": true, "geojson": true, "topojson": true, "stl": true, "suggestion": true,
	}
)

// Inline returns s as one line for a sentence, a table cell or a list item.
// Code spans survive; all other markup is shown as it was typed.
func Inline(s string) string {
	s = oneLine(s)
	var out line
	for {
		before, code, after, found := cutCodeSpan(s)
		out.text(before)
		if !found {
			return escapeLineStart(out.String())
		}
		out.code(code)
		s = after
	}
}

// cutCodeSpan splits s around its first code span.
func cutCodeSpan(s string) (before, code, after string, found bool) {
	opening := backticks.FindStringIndex(s)
	if opening == nil {
		return s, "", "", false
	}
	for at := opening[1]; ; {
		run := backticks.FindStringIndex(s[at:])
		if run == nil {
			return s, "", "", false
		}
		if run[1]-run[0] == opening[1]-opening[0] {
			return s[:opening[0]], s[opening[1] : at+run[0]], s[at+run[1]:], true
		}
		at += run[1]
	}
}

// Quote returns Text(s) as a block quote.
func Quote(s string) string {
	return indent(Text(s), "> ", "> ")
}

// Code returns s as inline code on one line, also fit for a table cell.
func Code(s string) string {
	s = strings.TrimSpace(strings.ReplaceAll(visible(s), "\n", " "))
	if s == "" {
		return ""
	}
	if strings.Contains(s, "|") {
		// No spelling of a pipe between backticks is right both inside and outside a table.
		return "<code>" + escape(s) + "</code>"
	}
	s = defuse(s)
	ticks := strings.Repeat("`", longestBackticks(s)+1)
	if strings.HasPrefix(s, "`") || strings.HasSuffix(s, "`") {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Fence returns s as a fenced code block. A language that is not a plain name, or that GitHub would draw, is dropped.
func Fence(lang, s string) string {
	lang = strings.ToLower(lang)
	if !language.MatchString(lang) || activeLanguages[lang] || defuse(lang) != lang {
		lang = ""
	}
	s = defuse(strings.TrimRight(visible(s), "\n"))
	ticks := strings.Repeat("`", max(3, longestBackticks(s)+1))
	return ticks + lang + "\n" + s + "\n" + ticks
}

// Plain returns s for places that are not Markdown, such as an issue's title. Line breaks are kept.
func Plain(s string) string {
	return defuse(strings.TrimSpace(visible(s)))
}

// Clip shortens s to at most maxBytes bytes, on a rune boundary, ending with an ellipsis if anything was cut.
func Clip(maxBytes int, s string) string {
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

func oneLine(s string) string {
	return strings.Join(strings.Fields(visible(s)), " ")
}

func longestBackticks(s string) int {
	longest := 0
	for _, run := range backticks.FindAllString(s, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

// indent puts first before the first line of s and rest before the others.
func indent(s, first, rest string) string {
	if s == "" {
		return ""
	}
	lines := strings.Split(s, "\n")
	prefix := first
	for i, text := range lines {
		if text == "" {
			lines[i] = strings.TrimRight(prefix, " ")
		} else {
			lines[i] = prefix + text
		}
		prefix = rest
	}
	return strings.Join(lines, "\n")
}
