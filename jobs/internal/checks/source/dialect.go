package source

import "regexp"

// Dialect is what it takes to alter a language's code on purpose, and to see through it. Each form has one "%s", for
// the code that it wraps. A form that is left empty is not used.
type Dialect struct {
	// Extensions tell its files, as those of a [Language] do.
	Extensions string

	// Conditions says how far the condition of an "if" reaches.
	Conditions Conditions
	// Not turns a condition round, and Never makes it false.
	Not, Never string
	// Unrun keeps a statement from running, while the compiler still sees the names in it as used.
	Unrun string
	// Nothing is the value that a function can return in place of most others.
	Nothing string
	// Returns matches the head of a function that gives the value of its last line, where a language has such.
	Returns *regexp.Regexp
	// Opposites are pairs of words, of which each can stand where the other does. Spaces part the pairs, and "/" their words.
	Opposites string

	// Assertions are the calls by which tests state what they expect.
	Assertions []Assertion
	// Negators are words, with spaces between, that turn round the assertion which follows them. Spoilt, it would pass.
	Negators string
	// BareCalls is set where a call needs no parentheses.
	BareCalls bool
	// AssertStatement is the keyword of an assertion that is no call, and Unequal spoils what that compares with.
	AssertStatement, Unequal string
	// Complaint matches the statement that fails a test. An "if" that leads straight to one is an assertion.
	Complaint *regexp.Regexp

	// UnderTest matches code that asks whether a test is running it.
	UnderTest *regexp.Regexp
	// ExpectsFailure matches what makes a runner take a test's failure in its stride.
	ExpectsFailure *regexp.Regexp
	// ExpectsCrash matches what makes a test pass by any crash, and Crashes the code that may cause one on purpose.
	ExpectsCrash, Crashes *regexp.Regexp
}

// Conditions is where the condition of an "if" stands.
type Conditions int

// The places of a condition.
const (
	InParentheses Conditions = iota
	BeforeBrace
	BeforeColon
	ToLineEnd
)

// Assertion is a call that must fail once it has been spoilt. Where it can, it stays the same call, so that one which
// has been disarmed goes on passing.
type Assertion struct {
	// Callee matches the dotted name before the parenthesis. After another call, that starts with its dot.
	Callee *regexp.Regexp
	// Argument, counted from 0, is wrapped in Form.
	Argument int
	Form     string
	// MaxArguments, if set, leaves out the calls with more, whose types may be fixed.
	MaxArguments int
	// Rename, if set, is called instead, with the arguments as they are.
	Rename string
}

// Asserts returns the assertion whose whole dotted name matches a pattern.
func Asserts(callee string, argument int, form string) Assertion {
	return Assertion{Callee: regexp.MustCompile(`^(?:` + callee + `)$`), Argument: argument, Form: form}
}

// The forms that many languages share.
const (
	Bang     = "!(%s)"
	FalseAnd = "false && (%s)"
	IfFalse  = "if (false) { %s }"
	// InList is unequal to what it wraps, and as good as anything else.
	InList = `[%s, "spoilt"]`
)
