package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/errand-bot/errand/"

// layers are in the order in which they may import one another.
var layers = []string{"cmd", "app", "handlers", "jobs", "sandbox"}

// backends are the packages of sandbox that start one.
var backends = []string{"sandbox/azure", "sandbox/bwrap", "sandbox/docker", "sandbox/kube", "sandbox/ssh", "sandbox/unconfined"}

// leaves read what people write. They import nothing of ours but one another, so that app/config can use them.
var leaves = []string{"jobs/plaintext", "jobs/repopattern", "jobs/spelling", "jobs/textfile", "jobs/yamlfile"}

// refusal says why one package may not import another, or is empty.
func refusal(from, to string) string {
	top := func(pkg string) string { first, _, _ := strings.Cut(pkg, "/"); return first }
	switch {
	case (from == "app/config" || slices.Contains(leaves, from)) && !slices.Contains(leaves, to):
		return from + " imports nothing of ours but " + strings.Join(leaves, ", ")
	case top(from) == "templates" && top(to) != "templates":
		return "templates imports nothing of ours"
	case top(to) == "templates" && top(from) == "sandbox":
		return "sandbox knows nothing of what Errand says"
	case top(to) != "templates" && slices.Index(layers, top(from)) > slices.Index(layers, top(to)):
		return "imports run one way: " + strings.Join(layers, " → ")
	case strings.HasPrefix(to, "jobs/internal/stage/") && from != "jobs" && from != "jobs/internal/stagetest":
		return "only jobs puts the stages together"
	case slices.Contains(backends, to) && top(from) != "app" && from != "sandbox/sandboxtest":
		return "only app picks a backend"
	}
	return ""
}

// sourceFile is a Go file of the program, which leaves out tests.
type sourceFile struct {
	*ast.File
	pkg   string
	place func(ast.Node) string
	lines int
}

var sourceFiles = sync.OnceValues(func() (files []sourceFile, err error) {
	positions := token.NewFileSet()
	place := func(n ast.Node) string { return positions.Position(n.Pos()).String() }
	err = fs.WalkDir(os.DirFS("../.."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(positions, "../../"+name, nil, parser.SkipObjectResolution)
		if err == nil {
			files = append(files, sourceFile{file, path.Dir(name), place, positions.File(file.Pos()).LineCount()})
		}
		return err
	})
	return files, err
})

func source(t *testing.T) []sourceFile {
	files, err := sourceFiles()
	require.NoError(t, err)
	return files
}

// imports returns what each package imports.
func imports(t *testing.T) map[string][]string {
	all := map[string][]string{}
	for _, file := range source(t) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			all[file.pkg] = append(all[file.pkg], imported)
		}
	}
	return all
}

func TestImportsRunOneWay(t *testing.T) {
	require.NotEmpty(t, refusal("sandbox/guest", "jobs/job"))
	require.NotEmpty(t, refusal("jobs/internal/runner", "sandbox/bwrap"))
	require.NotEmpty(t, refusal("app/config", "jobs/policy"))
	require.NotEmpty(t, refusal("jobs/internal/stage/check", "jobs/internal/stage/publish"))
	all := imports(t)
	require.Contains(t, all["app"], module+"jobs")
	for from, imported := range all {
		for _, to := range imported {
			if ours, ok := strings.CutPrefix(to, module); ok {
				assert.Empty(t, refusal(from, ours), "%s imports %s", from, ours)
			}
		}
	}
}

func TestTheBinaryLinksNoTestingCode(t *testing.T) {
	all, linked := imports(t), []string{"cmd/errand"}
	for i := 0; i < len(linked); i++ {
		for _, to := range all[linked[i]] {
			assert.NotRegexp(t, `^testing$|testify|kin-openapi`, to, "imported by %s", linked[i])
			if ours, ok := strings.CutPrefix(to, module); ok && !slices.Contains(linked, ours) {
				linked = append(linked, ours)
			}
		}
	}
	require.Contains(t, linked, "jobs/github/githubtest")
}

func TestTheRunnerIsTheLoopAlone(t *testing.T) {
	lines := 0
	for _, file := range source(t) {
		if file.pkg == "jobs/internal/runner" {
			lines += file.lines
		}
	}
	assert.Positive(t, lines)
	assert.LessOrEqual(t, lines, 600)
}

// breaches lists what some code does against the rules for reading and for jobs.
func breaches(file *ast.File, inJob bool, place func(ast.Node) string) (found []string) {
	// Code outside package job names a kind as job.Fix, and a job's step as a field of something called Job.
	isKind := func(e ast.Expr) bool {
		kinds := []string{"job.Fix", "job.Enhance", "job.Coverage", "job.Security", "job.Review", "job.CheckOnly", "job.Undoing"}
		return slices.Contains(kinds, types.ExprString(e))
	}
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.IfStmt:
			// To test the error or the ok of the same call is Go's own idiom.
			if set, ok := n.Init.(*ast.AssignStmt); ok && set.Tok != token.DEFINE && !callResult.MatchString(types.ExprString(set.Lhs[len(set.Lhs)-1])) {
				found = append(found, place(n)+": an assignment hides in an if")
			}
		case *ast.BinaryExpr:
			if (n.Op == token.EQL || n.Op == token.NEQ) && (isKind(n.X) || isKind(n.Y)) {
				found = append(found, place(n)+": ask the table of kinds, and compare none")
			}
		case *ast.CaseClause:
			if slices.ContainsFunc(n.List, isKind) {
				found = append(found, place(n)+": ask the table of kinds, and compare none")
			}
		case *ast.AssignStmt:
			if !inJob && slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool { return strings.HasSuffix(types.ExprString(e), "Job.Step") }) {
				found = append(found, place(n)+": only package job sets a step")
			}
			if len(n.Rhs) > 1 && slices.ContainsFunc(n.Lhs, isField) && !isSwap(n) {
				found = append(found, place(n)+": set each field in a line of its own")
			}
		}
	}
	return found
}

func isField(e ast.Expr) bool {
	_, ok := e.(*ast.SelectorExpr)
	return ok
}

// isSwap reports whether an assignment must stay in one line, because a later value reads an earlier target.
func isSwap(set *ast.AssignStmt) bool {
	for i, target := range set.Lhs {
		for _, later := range set.Rhs[i+1:] {
			for node := range ast.Preorder(later) {
				if e, ok := node.(ast.Expr); ok && types.ExprString(e) == types.ExprString(target) {
					return true
				}
			}
		}
	}
	return false
}

var callResult = regexp.MustCompile(`^(?:ok|err|\w+Err)$`)

func TestTheCodeKeepsItsCountableRules(t *testing.T) {
	const bad = `package p
func f() { if n = g(); r.Job.Kind == job.Review { r.Job.Step = job.Push }; switch k { case job.Fix: } }
func g() { a.X, a.Y = p, q; a.X, n = p, q; a.X, a.Y = a.Y, a.X; a.X, err = h(); m, n = p, q }`
	sample, err := parser.ParseFile(token.NewFileSet(), "", bad, 0)
	require.NoError(t, err)
	require.Len(t, breaches(sample, false, func(ast.Node) string { return "" }), 6)

	for _, file := range source(t) {
		assert.Empty(t, breaches(file.File, file.pkg == "jobs/job", file.place))
	}
}
