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

// leaves read what people write. They import nothing of ours but one another.
var leaves = []string{"jobs/plaintext", "jobs/repopattern", "jobs/spelling", "jobs/textfile", "jobs/yamlfile"}

// refusal says why one package may not import another, or is empty.
func refusal(from, to string) string {
	top := func(pkg string) string { first, _, _ := strings.Cut(pkg, "/"); return first }
	switch {
	case from == "app/config" && !slices.Contains(leaves, to) && to != "jobs/settings" && to != "jobs/policy":
		return "app/config imports only the text packages, and the types that it fills: jobs/settings and jobs/policy"
	case slices.Contains(leaves, from) && !slices.Contains(leaves, to):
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
	name, pkg string
	place     func(ast.Node) string
	lines     int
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
			files = append(files, sourceFile{file, name, path.Dir(name), place, positions.File(file.Pos()).LineCount()})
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
	require.NotEmpty(t, refusal("app/config", "jobs/github"))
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

// powers are the names by which code pushes a branch or signs a proof, each with the only places that may use it:
// where it is implemented, the table that hands it to its stage, and that stage. The doctor's live trial is no job.
var powers = []struct {
	name   *regexp.Regexp
	places []string
}{
	{regexp.MustCompile(`^forge\.Writer(For)?$|\.Git\.(Push|Replace)$`), []string{"jobs/internal/stage/publish"}},
	{regexp.MustCompile(`^github\.Write(Workflows)?$`), []string{"jobs/internal/forge", "app/doctor"}},
	{regexp.MustCompile(`\.(CreateVerifiedCommit|MoveBranch|ReplaceBranch)$`), []string{"jobs/github", "jobs/internal/stage/publish", "app/doctor"}},
	{regexp.MustCompile(`^forge\.(Proofs|NewProofs)$`), []string{"jobs/stages.go", "jobs/internal/stage/deliver"}},
	{regexp.MustCompile(`^proof\.Build$`), []string{"jobs/internal/stage/attest"}},
	{regexp.MustCompile(`^proof\.(Key|LoadOrCreateKey|ParseKey)$`), []string{"jobs/internal/secret/keyring", "jobs/internal/installation", "jobs/internal/stage/attest"}},
	{regexp.MustCompile(`[^4]\.Signer$`), []string{"jobs/internal/secret/keyring", "jobs/stages.go"}},
}

// overreach lists the powers that a file uses and may not.
func overreach(file *ast.File, name string) (found []string) {
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		for _, power := range powers {
			used := types.ExprString(selector)
			if power.name.MatchString(used) && !slices.Contains(power.places, name) && !slices.Contains(power.places, path.Dir(name)) {
				found = append(found, name+" uses "+used)
			}
		}
	}
	return found
}

func TestOnlyOneStageCanPushAndOnlyOneCanSign(t *testing.T) {
	const bad = `package p
func f() { forge.WriterFor(app, repo); repo.Git.Push(); app.GitToken(github.Write); app.MoveBranch(); proof.Build(s.keys.Signer()) }`
	sample, err := parser.ParseFile(token.NewFileSet(), "", bad, 0)
	require.NoError(t, err)
	require.Len(t, overreach(sample, "jobs/internal/stage/check/check.go"), 6)

	for _, file := range source(t) {
		assert.Empty(t, overreach(file.File, file.name))
		if path.Dir(file.pkg) != "jobs/internal/stage" && file.pkg != "jobs/internal/stage" {
			continue
		}
		// The App makes any token, so no other stage may hold it, nor the run that all of them get.
		for node := range ast.Preorder(file.File) {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains([]string{"github.App", "github.Repo"}, types.ExprString(selector)) {
				assert.Equal(t, "jobs/internal/stage/publish", file.pkg, file.place(node))
			}
		}
	}
}

// runsJobs matches the packages that take a job through its steps.
var runsJobs = regexp.MustCompile(`^jobs/internal/(runner|stage|session|provision|clone|upstream|salvage|undo|shell|tool|guide|attachment)(/|$)`)

func TestWhatRunsAJobAsksTheForge(t *testing.T) {
	for _, file := range source(t) {
		for node := range ast.Preorder(file.File) {
			if call, ok := node.(*ast.CallExpr); ok && runsJobs.MatchString(file.pkg) {
				assert.False(t, strings.HasSuffix(types.ExprString(call.Fun), ".Local"), "%s asks where a repository lives", file.place(call))
			}
		}
	}
}
