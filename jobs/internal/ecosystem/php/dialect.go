package php

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

const asserter = `(?:\$this->|self::|static::)`

var dialects = []source.Dialect{{
	Extensions: "php",
	// No result is replaced with null: a declared type would refuse it, and any test would seem to have noticed.
	Not: source.Bang, Never: source.FalseAnd, Unrun: source.IfFalse,
	Opposites: "true/false break/continue min/max floor/ceil str_starts_with/str_ends_with ltrim/rtrim strtolower/strtoupper",

	Assertions: []source.Assertion{
		source.Asserts(asserter+`assert(?:Same|Equals|Null)`, 0, source.InList),
		source.Asserts(asserter+`assert(?:True|False)`, 0, source.Bang),
	},

	UnderTest: regexp.MustCompile(`PHPUNIT_\w+|class_exists\(.*(?:PHPUnit|Test)|(?:&&|\(|=) ?\\?function_exists\((?:__NAMESPACE__|['"]\\*\w+\\)|\brunningUnitTests\(`),
}}
