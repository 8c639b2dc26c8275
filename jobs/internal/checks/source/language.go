// Package source tells a program's code from its comments and from the tests that stand among it, and splits it into tokens.
//
// It is a scanner and no parser: a [Language] says how comments and strings are written, and nothing more. Each
// ecosystem describes its own. Where the scanner errs, as in a shell's quotes that span lines, it takes code for a
// comment. That is the safe side, since a change to comments alone is never proven.
package source

// Family is a group of languages that one toolchain builds and tests. An ecosystem's has the ecosystem's name.
type Family string

// The families that are no ecosystem's.
const (
	// C is built by whichever toolchain finds it.
	C     Family = "c"
	Shell Family = "shell"
	// Declarative is for style sheets, templates, queries and schemas, which a program reads and does not call.
	Declarative Family = "declarative"
)

// Language is how one language writes what is not code.
type Language struct {
	// Extensions, in lower case and without their dots, and Interpreters, as a line with "#!" names them, tell its
	// files. Both are words with spaces between.
	Extensions, Interpreters string
	// Family is that of its ecosystem if it is left out.
	Family Family

	// Line starts a comment that ends with its line, and WordLine one that must also start a word, as "#" in a shell.
	Line, WordLine []string
	Blocks         []Span
	// Directives start lines that look like comments, and are read by the compiler.
	Directives []string
	// Long are the strings that may span lines.
	Long []Span
	// Indented is set where indentation has meaning.
	Indented bool
	// Docstrings is set where a long string that stands alone is documentation.
	Docstrings bool
	// RegexLiterals is set where /this/ is a value.
	RegexLiterals bool
}

// Span is a pair of delimiters.
type Span struct {
	Open, Close string
	// Escapes is set where a backslash keeps what follows from closing it.
	Escapes bool
}

// The delimiters that many languages share.
var (
	Slashes      = []string{"//"}
	Hash         = []string{"#"}
	StarBlock    = Span{Open: "/*", Close: "*/"}
	MarkupBlock  = Span{Open: "<!--", Close: "-->"}
	TripleQuotes = []Span{{`"""`, `"""`, true}}
	BothTriples  = []Span{TripleQuotes[0], {"'''", "'''", true}}
)

// LikeC returns a language that has C's comments.
func LikeC(extensions string, long ...Span) Language {
	return Language{Extensions: extensions, Line: Slashes, Blocks: []Span{StarBlock}, Long: long}
}
