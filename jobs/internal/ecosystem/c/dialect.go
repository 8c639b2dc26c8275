package c

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

var dialects = []source.Dialect{{
	Extensions: "c h cc cpp cxx hh hpp hxx ipp inl",
	Not:        source.Bang, Never: "0 && (%s)", Unrun: "if (0) { %s }", Opposites: "true/false break/continue min/max floor/ceil",

	Assertions: []source.Assertion{
		source.Asserts(`assert|(?:EXPECT|ASSERT|TEST_ASSERT)_(?:TRUE|FALSE)|TEST_ASSERT|CHECK|REQUIRE`, 0, source.Bang),
		// No value of another type would compile, so these are turned round.
		{Callee: regexp.MustCompile(`^(?:EXPECT|ASSERT)_EQ$`), Rename: "EXPECT_NE"},
	},

	UnderTest:      regexp.MustCompile(`^\s*#\s*if.*\b(?:UNIT_?TEST(?:S|ING)?|UNDER_TEST)\b|"(?:CTEST_\w+|MESON_TEST_ITERATION)"`),
	ExpectsFailure: regexp.MustCompile(`\[!(?:shouldfail|mayfail)\]|doctest::(?:should|may)_fail`),
}}
