package node

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var templateString = []source.Span{{Open: "`", Close: "`", Escapes: true}}

var languages = []source.Language{
	{
		Extensions: "js jsx mjs cjs ts tsx mts cts", Interpreters: "node",
		Line: source.Slashes, Blocks: []source.Span{source.StarBlock}, Long: templateString, RegexLiterals: true,
	},
	{
		Extensions: "vue svelte astro",
		Line:       source.Slashes, Blocks: []source.Span{source.StarBlock, source.MarkupBlock}, Long: templateString, RegexLiterals: true,
	},
	{Extensions: "coffee", Line: source.Hash, Long: source.BothTriples, Indented: true, RegexLiterals: true},
}

var sourceRules = ecosystem.Source{
	Frameworks:    []string{`(?:require\(|from |import )['"](?:node:test|tape?|ava|chai|vitest|mocha|bun:test|@jest/globals)['"]`},
	MustImport:    strings.Fields(".js .jsx .mjs .cjs .ts .tsx .mts .cts"),
	FolderModules: []string{"index"},
	EntryPoints:   entryPoints,
	MayEndUnseen:  mayEndUnseen,
}

func entryPoints(read ecosystem.ReadFile) string {
	var manifest struct{ Main, Module, Bin, Exports json.RawMessage }
	_ = json.Unmarshal([]byte(read("package.json")), &manifest) // one that cannot be read names none
	return string(slices.Concat(manifest.Main, manifest.Module, manifest.Bin, manifest.Exports))
}

// mayEndUnseen holds for Node's own runner, which reports a file that exits early as passed.
func mayEndUnseen(text string, passedWhole bool) bool {
	return strings.Contains(text, "node:test") && (passedWhole || strings.Contains(text, "process.exit"))
}

// isManifest rules out a package.json that only gives a folder its module type.
func isManifest(name, text string, _ func(string) bool) bool {
	return path.Dir(name) == "." || strings.Contains(text, `"name"`) || strings.Contains(text, `"scripts"`)
}
