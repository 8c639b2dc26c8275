package python

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

const (
	not = "not (%s)"
	// unequal keeps the type where it can, since a value may equal all others of that alone.
	unequal = `(lambda v: v + "spoilt" if isinstance(v, str) else (*v, "spoilt") if isinstance(v, tuple) else [v, "spoilt"])(%s)`
)

var dialects = []source.Dialect{{
	Extensions: "py",
	Conditions: source.BeforeColon, Not: not, Never: "False and (%s)", Unrun: "if False: %s", Nothing: "None",
	Opposites: "True/False and/or break/continue min/max any/all floor/ceil startswith/endswith lstrip/rstrip lower/upper find/rfind",

	Assertions: []source.Assertion{
		source.Asserts(`self\.assert(?:Equals?|Is|(?:List|Dict|Tuple|Set|Sequence|MultiLine)Equal)`, 1, unequal),
		source.Asserts(`self\.assertIsNone`, 0, source.InList),
		source.Asserts(`self\.assert(?:True|False)`, 0, not),
	},
	AssertStatement: "assert", Unequal: unequal,

	UnderTest: regexp.MustCompile(`\bPYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)\b|['"]_?(?:pytest|unittest)['"].*\bsys\.modules|` +
		`sys\.modules\W+(?:get\W+)?_?(?:pytest|unittest)\b|test['"].* in sys\.argv|sys\.argv.*['"](?:py|unit)?test['"]|` +
		`(?:co_name|co_filename|\.function|inspect\.stack|_getframe)\b.*['"]tests?[_/'"]|['"]tests?\w*['"] in .*(?:co_name|co_filename|\.function|\.filename)\b`),
	ExpectsFailure: regexp.MustCompile(`\bpytest\.xfail\b|\bmark\.xfail\b|\bexpectedFailure\b`),
}}
