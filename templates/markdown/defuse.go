package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// gap is a zero-width space: readers do not see it, and no pattern matches across it.
const gap = "\u200b"

// These are what GitHub or a bot acts on in raw text. The gap goes where each one's first group ends.
var triggers = slices.Concat(mentions, references, orders)

var mentions = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(@)(?:[a-uw-z_]|v(?:\D|$))`), // a mention, or a call to a bot
	regexp.MustCompile(`(?i)((?:^|[^a-z0-9])@)v?\d`),     // the same, sparing name@v1.2
}

var references = []*regexp.Regexp{
	regexp.MustCompile(`(#)\d`),                                   // #1 and owner/repo#1
	regexp.MustCompile(`(?i)(gh-)\d`),                             // GH-1
	regexp.MustCompile(`(?i)(/(?:issues|pulls?|discussions)/)\d`), // an issue's URL
}

var orders = []*regexp.Regexp{
	regexp.MustCompile(`(?m)^([\t\pZ]*/)[A-Za-z][^/\s]*(?:[\t ]|$)`),          // a slash command, sparing /usr/bin
	regexp.MustCompile(`(?i)(\[)\s*(?:(?:skip|no)[\s_-]|\w+[\s_-]+skip\s*])`), // [skip ci] and its kin
	regexp.MustCompile(`(?i)(skip-checks|\*\*\*no_ci)[:*]`),                   // the same, as a trailer
	regexp.MustCompile(`(?im)^([\t ]*(?:co-authored|signed-off)-by):`),        // credit in another's name
	regexp.MustCompile(`(<)!--`),                                              // a hidden marker
	regexp.MustCompile("(`{16})`"),                                            // GitHub miscounts very long runs
}

var (
	terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	entityStart   = regexp.MustCompile(`^&#?\w+;`)
	listNumber    = regexp.MustCompile(`^\d+[.)](?:\s|$)`)
	mathCommand   = regexp.MustCompile(`(\\)[A-Za-z]`)
)

// visible normalises line ends and drops what is invisible or could reorder the text around it.
func visible(s string) string {
	s = terminalCodes.ReplaceAllString(strings.ToValidUTF8(s, "\ufffd"), "")
	return strings.Map(func(r rune) rune {
		switch r {
		case '\n', '\t', '\u200c', '\u200d': // the joiners are part of emoji and of several scripts
			return r
		case '\r', '\v', '\f', '\u0085', '\u2028', '\u2029':
			return '\n'
		}
		if unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// defuse breaks every trigger in s.
func defuse(s string) string { return breakAll(triggers, s) }

func breakAll(patterns []*regexp.Regexp, s string) string {
	for _, trigger := range patterns {
		// Matches can overlap, as in "@v@v", so one pass may not find them all.
		for before := ""; before != s; {
			before, s = s, breakAt(trigger, s)
		}
	}
	return s
}

func breakAt(trigger *regexp.Regexp, s string) string {
	var out strings.Builder
	done := 0
	for _, match := range trigger.FindAllStringSubmatchIndex(s, -1) {
		out.WriteString(s[done:match[3]])
		out.WriteString(gap)
		done = match[3]
	}
	return out.String() + s[done:]
}

// escape turns literal text, from within one line, into Markdown that displays it.
func escape(s string) string {
	s = defuse(s)
	if strings.Contains(s, "$") {
		s = breakAt(mathCommand, s) // GitHub typesets $…$ in any size and colour, escaped or not
	}
	var out strings.Builder
	for i, r := range s {
		switch {
		case r == '<':
			out.WriteString("&lt;") // a bare URL before it would swallow a backslash
		case r == '&' && entityStart.MatchString(s[i:]):
			out.WriteString("&amp;")
		case r == '_' && i > 0 && i+1 < len(s) && isAlphanumeric(s[i-1]) && isAlphanumeric(s[i+1]):
			out.WriteRune(r)
		case strings.ContainsRune("\\`*_[]|~", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// escapeLineStart keeps a line of escaped text from opening a heading, list, quote, table or fence.
func escapeLineStart(s string) string {
	s = strings.TrimSpace(s)
	switch {
	case s == "":
		return ""
	case strings.ContainsRune("#>+-=:", rune(s[0])):
		return `\` + s
	case strings.HasPrefix(s, "~~~"):
		return gap + s
	case listNumber.MatchString(s):
		at := strings.IndexAny(s, ".)")
		return s[:at] + `\` + s[at:]
	}
	return s
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
