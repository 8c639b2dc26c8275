package rust

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

var dialects = []source.Dialect{{
	Extensions: "rs",
	Conditions: source.BeforeBrace, Not: source.Bang, Never: source.FalseAnd, Unrun: "if false { %s }", Nothing: "Default::default()",
	Returns: regexp.MustCompile(`\bfn .*-> `),
	Opposites: "true/false break/continue min/max any/all floor/ceil starts_with/ends_with trim_start/trim_end to_lowercase/to_uppercase " +
		"is_some/is_none is_ok/is_err checked_add/checked_sub saturating_add/saturating_sub",

	Assertions: []source.Assertion{
		source.Asserts(`assert!`, 0, source.Bang),
		// No value of another type would compile, so these are turned round.
		{Callee: regexp.MustCompile(`^assert_eq!$`), Rename: "assert_ne"},
		{Callee: regexp.MustCompile(`^assert_ne!$`), Rename: "assert_eq"},
	},

	UnderTest: regexp.MustCompile(`\bcfg!\((?:[^"]*[( ])?test\b|#\[cfg\(not\((?:any\()?test\b|current_exe\b.*"/?deps\b|"(?:RUST_TEST_THREADS|NEXTEST\w*)"`),

	ExpectsCrash: regexp.MustCompile(`#\[(?:cfg_attr\(.*)?should_panic\b.*`),
	Crashes:      regexp.MustCompile(`(?i)panic|assert|unreachable!|\.(?:unwrap|expect)\(|\w\[|\b(?:\w+_at\w*|checked_\w+|with_capacity)\(`),
}}
