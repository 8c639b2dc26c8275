package source

import (
	"regexp"
	"slices"
	"strings"
)

// Code returns a text without its comments, its blank lines and the layout that means nothing. Two texts with the same
// code behave alike.
func (l *Language) Code(text string) string {
	return strings.Join(slices.DeleteFunc(l.Lines(text), func(line string) bool { return line == "" }), "\n")
}

// Lines returns the code of each line of a text, so that the first is at index 0. A nil Language has no comments.
func (l *Language) Lines(text string) []string {
	if l == nil {
		return strings.Split(text, "\n")
	}
	s := scanner{Language: l}
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, s.scan(strings.TrimSuffix(line, "\r")))
	}
	return lines
}

// scanner carries over, from line to line, the comment or string that is open.
type scanner struct {
	*Language
	open *Span
	// keep is set when what is open is a string, and so is code.
	keep bool
	// last is the last byte of code so far, which tells a docstring from a string in an expression.
	last byte
	// hereEnd is the word that ends the here-document that is open.
	hereEnd string
}

var (
	hereDocument = regexp.MustCompile(`<<[-~<]?['"]?([A-Z_][A-Z0-9_]*)\b`)
	// regexLiteral stands where a value may.
	regexLiteral = regexp.MustCompile(`^/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\[])+/`)
	beforeValue  = regexp.MustCompile(`(?:^|[(,=:\[!&|?{;>]|return) ?$`)
)

// scan returns the code of the next line.
func (s *scanner) scan(line string) string {
	if s.hereEnd != "" {
		if strings.TrimRight(strings.TrimSpace(line), ";") == s.hereEnd {
			s.hereEnd = ""
		}
		return line + `\n`
	}
	code := s.scanCode(line)
	if s.WordLine != nil && s.Family != Declarative {
		if m := hereDocument.FindStringSubmatch(code); m != nil {
			s.hereEnd = m[1]
		}
	}
	return code
}

func (s *scanner) scanCode(line string) string {
	startsInString := s.open != nil && s.keep
	var code []byte
	for i := 0; i < len(line); {
		rest := line[i:]
		if s.open != nil {
			n := s.through(rest)
			if s.keep {
				code = append(code, rest[:n]...)
			}
			i += n
			continue
		}
		if len(code) == 0 && (strings.HasPrefix(rest, "#!/") || startsWithAny(rest, s.Directives)) {
			return strings.TrimSpace(rest)
		}
		if n := s.opens(rest, len(code) == 0); n > 0 {
			if s.keep {
				code = append(code, rest[:n]...)
			}
			i += n
			continue
		}
		startsWord := i == 0 || strings.IndexByte(" \t;", line[i-1]) >= 0
		if startsWithAny(rest, s.Line) || startsWord && startsWithAny(rest, s.WordLine) {
			break
		}
		n := tokenLength(rest)
		if rest[0] == '/' && s.RegexLiterals && beforeValue.Match(code[max(0, len(code)-len("return ")):]) {
			n = max(n, len(regexLiteral.FindString(rest)))
		}
		if rest[0] != ' ' && rest[0] != '\t' {
			code = append(code, rest[:n]...)
		} else if len(code) > 0 && code[len(code)-1] != ' ' {
			code = append(code, ' ')
		}
		i += n
	}
	return s.finish(line, string(code), startsInString)
}

func (s *scanner) finish(line, code string, startsInString bool) string {
	if s.open != nil && s.keep {
		code += `\n` // Inside a string even a blank line is code.
	}
	code = strings.TrimRight(code, " ")
	if code == "" {
		return ""
	}
	s.last = code[len(code)-1]
	if s.Indented && !startsInString {
		return line[:len(line)-len(strings.TrimLeft(line, " \t"))] + code
	}
	return code
}

// opens starts a block comment or a long string, if one begins here, and returns the length of its delimiter.
func (s *scanner) opens(rest string, startsLine bool) int {
	for i, block := range s.Blocks {
		// The blocks of Ruby and Perl open with "=", and only at the start of a line.
		if strings.HasPrefix(rest, block.Open) && (startsLine || block.Open[0] != '=') {
			s.open = &s.Blocks[i]
			s.keep = false
			return len(block.Open)
		}
	}
	mayBeDocstring := s.Docstrings && startsLine && strings.IndexByte(`([{,=+%\`, s.last) < 0
	prefix := 0
	if mayBeDocstring && rest[0] == 'r' {
		prefix = 1
	}
	for i, long := range s.Long {
		if strings.HasPrefix(rest[prefix:], long.Open) {
			s.open = &s.Long[i]
			s.keep = !mayBeDocstring
			return prefix + len(long.Open)
		}
	}
	return 0
}

// through returns how much of a line belongs to what is open, and closes that if it ends there.
func (s *scanner) through(rest string) int {
	for i := 0; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], s.open.Close) {
			n := i + len(s.open.Close)
			s.open = nil
			return n
		}
		if rest[i] == '\\' && s.open.Escapes {
			i++
		}
	}
	return len(rest)
}

// tokenLength is that of a quoted string, of an escape as a regular expression has them, or else 1. A quote that its
// line does not close is an apostrophe.
func tokenLength(rest string) int {
	switch rest[0] {
	case '\\':
		return min(2, len(rest))
	case '"', '\'':
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case '\\':
				i++
			case rest[0]:
				return i + 1
			}
		}
	}
	return 1
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
