package other

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

var (
	dashes = []string{"--"}
	star   = []source.Span{source.StarBlock}
)

// blocks pairs up the delimiters that open and close.
func blocks(delimiters ...string) (spans []source.Span) {
	for pair := range slices.Chunk(delimiters, 2) {
		spans = append(spans, source.Span{Open: pair[0], Close: pair[1]})
	}
	return spans
}

var languages = []source.Language{
	{Extensions: "sh bash zsh ksh fish bats awk tcl", Interpreters: "sh bash dash zsh ksh awk", Family: source.Shell, WordLine: source.Hash},
	{Extensions: "ps1 psm1", Family: source.Shell, WordLine: source.Hash, Blocks: blocks("<#", "#>")},
	{Extensions: "bat cmd", Family: source.Shell, WordLine: []string{"::", "rem ", "REM "}},

	{Extensions: "pl pm t", Interpreters: "perl", WordLine: source.Hash, Blocks: blocks("=head", "=cut", "=pod", "=cut")},
	source.LikeC("swift dart zig d v sv sol gleam odin", source.BothTriples...),
	{Extensions: "ex exs jl r cr", Line: source.Hash, Long: source.TripleQuotes},
	{Extensions: "nim gd", Line: source.Hash, Long: source.TripleQuotes, Indented: true},
	{Extensions: "lua", Interpreters: "lua", Line: dashes, Blocks: blocks("--[[", "]]")},
	{Extensions: "hs elm purs", Line: dashes, Blocks: blocks("{-", "-}"), Indented: true},
	{Extensions: "ml mli", Blocks: blocks("(*", "*)")},
	{Extensions: "erl hrl", Line: []string{"%"}},
	{Extensions: "el lisp scm rkt", Line: []string{";"}},
	{Extensions: "f90 f95 f03", Line: []string{"!"}},

	{Extensions: "css", Family: source.Declarative, Blocks: star},
	{Extensions: "scss less proto", Family: source.Declarative, WordLine: source.Slashes, Blocks: star},
	{Extensions: "sql", Family: source.Declarative, Line: dashes, Blocks: star},
	{Extensions: "tf hcl nix graphql", Family: source.Declarative, WordLine: []string{"#", "//"}, Blocks: star},
	{
		Extensions: "tmpl gohtml jinja j2 twig hbs erb ejs", Family: source.Declarative, Indented: true,
		Blocks: blocks("<!--", "-->", "{#", "#}", "{{/*", "*/}}", "{{!", "}}", "<%#", "%>"),
	},
}
