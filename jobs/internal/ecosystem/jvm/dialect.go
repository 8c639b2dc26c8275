package jvm

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

const opposites = "true/false break/continue min/max floor/ceil startsWith/endsWith toLowerCase/toUpperCase indexOf/lastIndexOf anyMatch/allMatch"

var underTest = regexp.MustCompile(`"(?:org\.(?:junit|testng)|junit\b|surefire\.|org\.gradle\.test\.worker)[\w.]*"|get(?:Class|Method)Name\(\).*"[tT]est"`)

var dialects = []source.Dialect{
	{
		Extensions: "java", Not: source.Bang, Never: source.FalseAnd, Unrun: source.IfFalse, Nothing: "null", Opposites: opposites,
		Assertions: assertions(`java.util.Arrays.<Object>asList(%s, "spoilt")`), UnderTest: underTest,
	},
	{
		Extensions: "kt", Not: source.Bang, Never: source.FalseAnd, Unrun: source.IfFalse, Opposites: opposites,
		Assertions: assertions(`listOf<Any?>(%s, "spoilt")`), UnderTest: underTest,
	},
}

// assertions leaves out the calls with a message or a tolerance, whose place differs from one framework to the next.
func assertions(unequal string) []source.Assertion {
	const class = `(?:[\w.]*\bAssert(?:ions)?\.)?`
	equals, holds := source.Asserts(class+`assertEquals`, 1, unequal), source.Asserts(class+`assert(?:True|False)`, 0, source.Bang)
	equals.MaxArguments = 2
	holds.MaxArguments = 1
	return []source.Assertion{equals, holds, source.Asserts(`\.isEqualTo`, 0, unequal)}
}
