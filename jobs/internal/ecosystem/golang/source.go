package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var languages = []source.Language{{
	Extensions: "go", Line: source.Slashes, Blocks: []source.Span{source.StarBlock}, Directives: []string{"//go:"},
	Long: []source.Span{{Open: "`", Close: "`"}},
}}

var sourceRules = ecosystem.Source{
	Compiled:   true,
	Frameworks: []string{`^\s*(?:import\s+)?"(?:testing|github\.com/stretchr/testify/\w+)"$`},
	MustImport: []string{".go"},

	Extension:         ".go",
	TestsAreFunctions: true,
	Packages:          &ecosystem.Packages{Suite: importPath, TestSuffix: "_test.go", Main: "TestMain", PrivateNames: privateNames},
}

func importPath(dir string, read ecosystem.ReadFile) string {
	if module := modfile.ModulePath([]byte(read(path.Join(dir, "go.mod")))); module != "" || dir == "." {
		return module
	}
	if parent := importPath(path.Dir(dir), read); parent != "" {
		return parent + "/" + path.Base(dir)
	}
	return ""
}

func privateNames(text string) []string {
	parsed, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var names []string
	for node := range ast.Preorder(parsed) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			// A method is reached through its type.
			name := node.Name.Name
			if node.Recv != nil && len(node.Recv.List) == 1 {
				name, _, _ = strings.Cut(strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*"), "[")
			}
			names = append(names, name)
			node.Body = nil
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			for _, id := range node.Names {
				names = append(names, id.Name)
			}
		}
	}
	if slices.ContainsFunc(names, func(n string) bool { return ast.IsExported(n) || n == "init" || n == "main" || n == "_" }) {
		return nil
	}
	return names
}
