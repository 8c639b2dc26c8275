// Package source tells a program's text from other files, and its code from its comments.
//
// It is a scanner and no parser: it knows how each language writes comments and strings, and nothing more. Where it
// errs, as in a shell's quotes that span lines, it takes code for a comment. That is the safe side, since
// a change to comments alone is never proven.
package source

import (
	"path"
	"regexp"
	"strings"
)

// Family is a group of languages that one toolchain builds and tests.
type Family string

// The families that the checks treat apart.
const (
	Go     Family = "go"
	Node   Family = "node"
	Python Family = "python"
	Rust   Family = "rust"
	C      Family = "c"
	JVM    Family = "jvm"
	DotNet Family = "dotnet"
	Ruby   Family = "ruby"
	PHP    Family = "php"
	Shell  Family = "shell"
	Other  Family = "other"
	// Declarative is for style sheets, templates, queries and schemas, which a program reads and does not call.
	Declarative Family = "declarative"
)

// Language is how one language writes what is not code.
type Language struct {
	Family Family
	// line starts a comment that ends with its line, and wordLine one that must also start a word, as "#" in a shell.
	line, wordLine []string
	blocks         []span
	// long are the strings that may span lines.
	long []span
	// indented is set where indentation has meaning.
	indented bool
	// docstrings is set where a long string that stands alone is documentation.
	docstrings bool
}

// span is a pair of delimiters. In a raw one a backslash escapes nothing.
type span struct {
	open, close string
	raw         bool
}

var (
	slashes     = []string{"//"}
	hash        = []string{"#"}
	dashes      = []string{"--"}
	starBlock   = []span{{"/*", "*/", true}}
	markupBlock = span{"<!--", "-->", true}
	triple      = []span{{open: `"""`, close: `"""`}}
	bothTriples = []span{{open: `"""`, close: `"""`}, {open: "'''", close: "'''"}}
	templated   = []span{{open: "`", close: "`"}}
)

func likeC(family Family, long ...span) *Language {
	return &Language{Family: family, line: slashes, blocks: starBlock, long: long}
}

var byExtension = index(map[string]*Language{
	"go":                                   likeC(Go, span{"`", "`", true}),
	"js jsx mjs cjs ts tsx mts cts":        likeC(Node, templated...),
	"vue svelte astro":                     {Family: Node, line: slashes, blocks: []span{starBlock[0], markupBlock}, long: templated},
	"coffee":                               {Family: Node, line: hash, long: bothTriples, indented: true},
	"py pyi pyx pxd":                       {Family: Python, line: hash, long: bothTriples, indented: true, docstrings: true},
	"rs":                                   likeC(Rust, span{`r#"`, `"#`, true}, span{open: `"`, close: `"`}),
	"c h cc cpp cxx hh hpp hxx m mm cu s":  likeC(C, span{`R"(`, `)"`, true}),
	"java kt scala groovy":                 likeC(JVM, triple...),
	"clj cljs cljc":                        {Family: JVM, line: []string{";"}},
	"cs":                                   likeC(DotNet, triple...),
	"fs fsx":                               {Family: DotNet, line: slashes, blocks: []span{{"(*", "*)", true}}, long: triple, indented: true},
	"vb":                                   {Family: DotNet, line: []string{"'"}},
	"rb rake":                              {Family: Ruby, wordLine: hash, blocks: []span{{"=begin", "=end", true}}},
	"php":                                  {Family: PHP, line: slashes, wordLine: []string{"# "}, blocks: starBlock},
	"sh bash zsh ksh fish bats awk tcl":    {Family: Shell, wordLine: hash},
	"ps1 psm1":                             {Family: Shell, wordLine: hash, blocks: []span{{"<#", "#>", true}}},
	"bat cmd":                              {Family: Shell, wordLine: []string{"::", "rem ", "REM "}},
	"pl pm t":                              {Family: Other, wordLine: hash, blocks: []span{{"=head", "=cut", true}, {"=pod", "=cut", true}}},
	"swift dart zig d v sv sol gleam odin": likeC(Other, bothTriples...),
	"ex exs jl r cr":                       {Family: Other, line: hash, long: triple},
	"nim gd":                               {Family: Other, line: hash, long: triple, indented: true},
	"lua":                                  {Family: Other, line: dashes, blocks: []span{{"--[[", "]]", true}}},
	"hs elm purs":                          {Family: Other, line: dashes, blocks: []span{{"{-", "-}", true}}, indented: true},
	"ml mli":                               {Family: Other, blocks: []span{{"(*", "*)", true}}},
	"erl hrl":                              {Family: Other, line: []string{"%"}},
	"el lisp scm rkt":                      {Family: Other, line: []string{";"}},
	"f90 f95 f03":                          {Family: Other, line: []string{"!"}},
	"css":                                  {Family: Declarative, blocks: starBlock},
	"scss less proto bicep bicepparam":     {Family: Declarative, wordLine: slashes, blocks: starBlock},
	"sql":                                  {Family: Declarative, line: dashes, blocks: starBlock},
	"tf hcl nix graphql":                   {Family: Declarative, wordLine: []string{"#", "//"}, blocks: starBlock},
	"tmpl gohtml jinja j2 twig hbs erb ejs": {Family: Declarative, indented: true, blocks: []span{
		markupBlock, {"{#", "#}", true}, {"{{/*", "*/}}", true}, {"{{!", "}}", true}, {"<%#", "%>", true},
	}},
})

func index(groups map[string]*Language) map[string]*Language {
	languages := map[string]*Language{}
	for extensions, language := range groups {
		for extension := range strings.FieldsSeq(extensions) {
			languages[extension] = language
		}
	}
	return languages
}

var (
	shebang      = regexp.MustCompile(`^#!.*?\b(python|node|ruby|perl|php|lua|awk|(?:ba|da|z|k)?sh)`)
	interpreters = map[string]string{"python": "py", "node": "js", "ruby": "rb", "perl": "pl", "dash": "sh"}
)

// Of returns the language of a file, by its extension or its first line. It is nil for what is not a program.
func Of(name, text string) *Language {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))
	if language := byExtension[extension]; language != nil {
		return language
	}
	m := shebang.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	if extension, ok := interpreters[m[1]]; ok {
		return byExtension[extension]
	}
	return byExtension[m[1]]
}
