package dotnet

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

var dialects = []source.Dialect{{
	Extensions: "cs",
	Not:        source.Bang, Never: source.FalseAnd, Unrun: source.IfFalse, Nothing: "default",
	Opposites: "true/false break/continue Min/Max Floor/Ceiling StartsWith/EndsWith TrimStart/TrimEnd ToLower/ToUpper Any/All",

	Assertions: []source.Assertion{
		source.Asserts(`Assert\.(?:Is)?(?:True|False)`, 0, source.Bang),
		// No value of another type would compile, so these are turned round.
		{Callee: regexp.MustCompile(`^Assert\.Equal$`), Rename: "NotEqual"},
		{Callee: regexp.MustCompile(`^Assert\.AreEqual$`), Rename: "AreNotEqual"},
	},

	UnderTest: regexp.MustCompile(`(?i)(?:Contains|StartsWith)\("(?:xunit|nunit|testhost|Microsoft\.VisualStudio\.Test)[\w.]*"`),
}}
