package ruby

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

var dialects = []source.Dialect{{
	Extensions: "rb",
	Conditions: source.ToLineEnd, Not: source.Bang, Never: source.FalseAnd, Unrun: "(%s) if false", Opposites: "true/false and/or",
	Nothing: "nil", Returns: regexp.MustCompile(`^\s*def (?:self\.)?\w+\??(?:$|[ (])`),

	BareCalls: true, Negators: "not_to to_not should_not",
	Assertions: []source.Assertion{
		source.Asserts(`assert_equal|eq|eql|.*\.must_equal`, 0, source.InList),
		source.Asserts(`assert|refute`, 0, source.Bang),
	},

	UnderTest:      regexp.MustCompile(`defined\?\W+(?:RSpec|Minitest)\b|\benv\.test\?|(?:RAILS|RACK)_ENV\W+== ?['"]test|\bcaller\b.*_(?:test|spec)\b`),
	ExpectsFailure: regexp.MustCompile(`^\s*pending\b(?:$| ?[("'])`),
}}
