// Package graph links what the parsers found in each file, and answers questions about it.
//
// A parser gives [Facts] for one file, which do not depend on where the file is and so can be stored by its content.
// [Link] joins those of all files anew for each question, and [Graph.Ask] answers it. A use in Go names its symbol
// exactly. In other languages it is matched by name, and stands for every definition that fits. An answer puts what is
// certain first, and marks each row that rests on a name or on an interface.
package graph

import (
	"path"
	"regexp"
	"strings"
)

// Symbol names something that code defines or uses.
//
// In Go, Scope is an import path and Owner the type of a method or field; a use whose type is unknown has no Scope.
// In other languages a definition has only the Owner that encloses it. A use has as its Owner what stands before the
// dot, or [Unknown], and as its Scope the module from which the name was imported.
type Symbol struct{ Scope, Owner, Name string }

// Unknown is the Owner of a member that is taken from the value of some expression.
const Unknown = "?"

// Kind is a sort of definition.
type Kind uint8

// The kinds. The zero value is for a symbol that is used, but defined elsewhere.
const (
	Function Kind = iota + 1
	Method
	Constructor
	Type
	Field
	Value
	Test
)

func (k Kind) String() string {
	return [...]string{"external", "function", "method", "constructor", "type", "field", "value", "test"}[min(k, Test)]
}

// Facts are all that is known of one file. They do not depend on where it is. Symbols are named by their index.
type Facts struct {
	Package string // Go's package clause
	Broken  bool   // it has syntax errors
	Symbols []Symbol
	Defs    []Def
	Refs    []Ref
	// Sets tell which Go types implement which interfaces.
	Sets []MethodSet
	// Extends lists, outside Go, symbols whose Owner inherits from or implements their Name.
	Extends []int

	known map[Symbol]int
}

// Def is a definition.
type Def struct {
	Symbol    int
	Kind      Kind
	Line, End int
}

// TopLevel is the From of a use that is in no definition.
const TopLevel = -1

// Ref is a use of a symbol.
type Ref struct {
	Symbol int
	From   int // an index of Defs, or TopLevel
	Line   int
	Call   bool
}

// MethodSet holds the methods of a Go type, promoted ones included.
type MethodSet struct {
	Type      int
	Interface bool
	Methods   []SetMethod
}

// SetMethod is a method in a [MethodSet].
type SetMethod struct {
	Symbol int
	Arity  int
	// Signature is a hash, or zero if type parameters or missing packages leave it open.
	Signature uint64
}

// Add returns the index of a symbol, adding it if it is new.
func (f *Facts) Add(symbol Symbol) int {
	i, ok := f.known[symbol]
	if !ok {
		if f.known == nil {
			f.known = map[Symbol]int{}
		}
		i = len(f.Symbols)
		f.known[symbol] = i
		f.Symbols = append(f.Symbols, symbol)
	}
	return i
}

// File is a file in its place.
type File struct {
	// Path is the name by which the agent opens it.
	Path string
	*Facts
}

// Language is one that can be indexed.
type Language string

// The languages.
const (
	Go         Language = "Go"
	Python     Language = "Python"
	JavaScript Language = "JavaScript"
	TypeScript Language = "TypeScript"
	TSX        Language = "TSX"
	Java       Language = "Java"
	Rust       Language = "Rust"
)

var extensions = map[string]Language{
	".go": Go, ".py": Python, ".pyi": Python, ".js": JavaScript, ".jsx": JavaScript, ".mjs": JavaScript, ".cjs": JavaScript,
	".ts": TypeScript, ".mts": TypeScript, ".cts": TypeScript, ".tsx": TSX, ".java": Java, ".rs": Rust,
}

// LanguageOf returns the language of a file, or "" for one that is not indexed.
func LanguageOf(name string) Language {
	if strings.HasSuffix(name, ".min.js") || strings.Contains("/"+name, "/node_modules/") {
		return ""
	}
	return extensions[path.Ext(name)]
}

// family is shared by the languages that can call one another.
func (l Language) family() Language {
	if l == TypeScript || l == TSX {
		return JavaScript
	}
	return l
}

var majorVersion = regexp.MustCompile(`[/.]v\d+$`)

// PackageName guesses the name of a Go package from its import path.
func PackageName(importPath string) string {
	name := strings.TrimPrefix(path.Base(majorVersion.ReplaceAllString(importPath, "")), "go-")
	if end := strings.IndexAny(name, "-."); end > 0 {
		return name[:end]
	}
	return name
}

// ModuleName returns the word by which code outside Go imports a file or a folder.
func ModuleName(file string) string {
	name := path.Base(file)
	if extensions[path.Ext(name)] != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if name == "index" || name == "__init__" || name == "mod" {
		return path.Base(path.Dir(file))
	}
	return name
}
