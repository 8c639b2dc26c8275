package golang

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var dialects = []source.Dialect{{
	Extensions: "go",
	Conditions: source.BeforeBrace, Not: source.Bang, Never: source.FalseAnd, Unrun: "if false { %s }",
	Opposites: "true/false break/continue min/max Min/Max Floor/Ceil HasPrefix/HasSuffix TrimPrefix/TrimSuffix TrimLeft/TrimRight " +
		"ToLower/ToUpper Index/LastIndex Before/After",

	Assertions: []source.Assertion{
		source.Asserts(`(?:assert|require)\.(?:Equal|EqualValues|Exactly)f?`, 1, `[]interface{}{%s, "spoilt"}`),
		source.Asserts(`(?:assert|require)\.(?:True|False)f?`, 1, source.Bang),
	},
	Complaint: regexp.MustCompile(`^(?:t|tb|b)\.(?:Error|Fatal|Fail)`),

	UnderTest: regexp.MustCompile(`\btesting\.Testing\(|"-?test\.(?:v|run|timeout|count)?"|os\.Args\b.*"[._]?test"|"_test\.go"|"testing\.(?:tRunner)?"`),
}}

// measureAlso counts what the tests of one package run of another, as go test does not by itself.
func measureAlso(args, folders []string) []string {
	if !isTest(args) || ecosystem.HasFlag(args, "-coverpkg") {
		return args
	}
	return slices.Insert(slices.Clone(args), 2, "-coverpkg=./"+strings.Join(folders, ",./"))
}
