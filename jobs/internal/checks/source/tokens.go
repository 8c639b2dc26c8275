package source

import (
	"regexp"
	"slices"
	"strings"
)

// TokenKind is what a token is made of.
type TokenKind int

// The kinds of token. A regular expression, a character and a docstring each count as a String.
const (
	Symbol TokenKind = iota
	Word
	Number
	String
)

// Token is one piece of a program's code.
type Token struct {
	Kind TokenKind
	Text string
	// Start is its offset in the text, and Line counts from 1.
	Start, Line int
}

// End is the offset after its last byte.
func (t Token) End() int { return t.Start + len(t.Text) }

// Tokens are those of one text, in order.
type Tokens []Token

var (
	wordToken     = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*`)
	numberToken   = regexp.MustCompile(`^\d\w*(?:\.\d\w*)?`)
	operatorToken = regexp.MustCompile(`^(?:[=!]==?|<=>|<<=?|>>=?|[-=]>|<-|&&=?|\|\|=?|\?\?=?|\+\+|--|\*\*=?|//=?|::|[-+*/%<>&|^:]=)`)
	character     = regexp.MustCompile(`^'(?:\\[^']*|\\'|[^'\\])'`)
)

// Tokens splits a text, and leaves out its comments and layout.
func (l *Language) Tokens(text string) Tokens {
	var tokens Tokens
	line := 1
	for i := 0; i < len(text); {
		n := l.skip(text, i)
		if n == 0 {
			var kind TokenKind
			kind, n = l.next(text[i:], tokens)
			tokens = append(tokens, Token{Kind: kind, Text: text[i : i+n], Start: i, Line: line})
		}
		line += strings.Count(text[i:i+n], "\n")
		i += n
	}
	return tokens
}

// skip returns the length of the layout or the comment at an offset.
func (l *Language) skip(text string, at int) int {
	rest := text[at:]
	if strings.IndexByte(" \t\r\n", rest[0]) >= 0 {
		return 1
	}
	for _, block := range l.Blocks {
		if strings.HasPrefix(rest, block.Open) && (block.Open[0] != '=' || at == 0 || text[at-1] == '\n') {
			return block.length(rest)
		}
	}
	if startsWithAny(rest, l.Line) || startsWithAny(rest, l.WordLine) && (at == 0 || strings.IndexByte(" \t\n;", text[at-1]) >= 0) {
		comment, _, _ := strings.Cut(rest, "\n")
		return len(comment)
	}
	return 0
}

// length is that of the span with which a text begins, or of all the text if it never closes.
func (s Span) length(text string) int {
	open := scanner{open: &s}
	return len(s.Open) + open.through(text[len(s.Open):])
}

// maxShortString keeps the search for a closing quote from growing with the length of a line.
const maxShortString = 4 << 10

func (l *Language) next(rest string, before Tokens) (TokenKind, int) {
	for _, long := range l.Long {
		if strings.HasPrefix(rest, long.Open) {
			return String, long.length(rest)
		}
	}
	if strings.IndexByte(`"'/`, rest[0]) >= 0 {
		line, _, _ := strings.Cut(rest[:min(len(rest), maxShortString)], "\n")
		if n := l.literalLength(line, before); n > 1 {
			return String, n
		}
	}
	if n := len(wordToken.FindString(rest)); n > 0 {
		return Word, n
	}
	if n := len(numberToken.FindString(rest)); n > 0 {
		return Number, n
	}
	return Symbol, max(1, len(operatorToken.FindString(rest)))
}

func (l *Language) literalLength(line string, before Tokens) int {
	switch {
	case line[0] == '/' && l.RegexLiterals && beforeValue.MatchString(before.Text(len(before)-1)):
		return len(regexLiteral.FindString(line))
	case line[0] == '\'' && slices.ContainsFunc(l.Long, func(s Span) bool { return s.Open == `"` }):
		// Where every string has double quotes, a lone apostrophe names a lifetime.
		return len(character.FindString(line))
	}
	return tokenLength(line)
}

// Text returns that of a token, or "" beyond either end.
func (t Tokens) Text(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i].Text
}

// Nesting is 1 for a token that opens a bracket, -1 for one that closes it, and otherwise 0.
func (t Token) Nesting() int {
	switch t.Text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// maxReach bounds a search, so that brackets which never close cost no more than others.
const maxReach = 2000

// Find returns the first token from an index on that is wanted and is in no bracket opened since. It returns -1 if an
// outer bracket closes first.
func (t Tokens) Find(from int, wanted func(i int) bool) int {
	depth := 0
	for i := from; i < min(len(t), from+maxReach) && depth >= 0; i++ {
		if depth == 0 && wanted(i) {
			return i
		}
		depth += t[i].Nesting()
	}
	return -1
}

// Closer returns the token that closes a bracket, or -1.
func (t Tokens) Closer(open int) int {
	return t.Find(open+1, func(i int) bool { return t[i].Nesting() < 0 })
}

// StartsLine reports whether no code stands before a token on its line.
func (t Tokens) StartsLine(i int) bool {
	return i == 0 || t[i-1].Line+strings.Count(t[i-1].Text, "\n") < t[i].Line
}

// OnLine returns the indexes of the first token that starts on a line, and of the one after the last.
func (t Tokens) OnLine(line int) (from, to int) {
	byLine := func(t Token, line int) int { return t.Line - line }
	from, _ = slices.BinarySearchFunc(t, line, byLine)
	to, _ = slices.BinarySearchFunc(t, line+1, byLine)
	return from, to
}
