package node

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

const equalities = `(?:[eE]quals?|strictEqual|deepEqual|deepStrictEqual|same|strictSame|is)`

var dialects = []source.Dialect{{
	Extensions: "js jsx mjs cjs ts tsx mts cts",
	Not:        source.Bang, Never: source.FalseAnd, Unrun: source.IfFalse, Nothing: "undefined",
	Opposites: "true/false break/continue min/max floor/ceil startsWith/endsWith trimStart/trimEnd toLowerCase/toUpperCase some/every " +
		"indexOf/lastIndexOf",

	Assertions: []source.Assertion{
		source.Asserts(`(?:t\.)?(?:assert|t)(?:\.strict)?\.`+equalities+`|strictEqual|deepStrictEqual`, 1, source.InList),
		source.Asserts(`(?:t\.)?assert(?:\.ok)?|t\.(?:ok|true|truthy|notOk|false|falsy)`, 0, source.Bang),
		source.Asserts(`(?:\.resolves)?\.to(?:Be|Equal|StrictEqual)|(?:\.to|.*\.should)(?:\.be|\.deep)?\.(?:equal|eql|eq)`, 0, source.InList),
	},

	UnderTest: regexp.MustCompile(`NODE_ENV\W+[!=]==? ?['"]test|\b(?:JEST_WORKER_ID|VITEST(?:_\w+)?|NODE_TEST_CONTEXT|MOCHA_WORKER_ID|npm_lifecycle_event)\b|` +
		`typeof (?:global(?:This)?\.)?(?:describe|it|jest|vi|expect)\b|\bglobal(?:This)?\.(?:describe|it|expect)\b|` +
		`(?:\.stack|process\.(?:execArgv|argv)|require\.main)\b.*['"/][^'"]*\b(?:test|spec|mocha|jest|vitest)\b[^(]`),
	ExpectsFailure: regexp.MustCompile(`\b(?:it|test)(?:\.\w+)*\.(?:failing|fails)\b|\b(?:it|test)\(.*\{ ?(?:todo|expectFailure): |\bt\.todo\(`),
}}
