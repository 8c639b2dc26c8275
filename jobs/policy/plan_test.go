package policy_test

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/bicep"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	. "github.com/errand-bot/errand/jobs/policy"
)

// workspaceOf lists its files. A name that ends in @ is a link, and one that ends in ! exists but is not listed.
func workspaceOf(files ...string) Workspace {
	tree, listed := fstest.MapFS{}, map[string]bool{}
	for _, file := range files {
		name := strings.TrimRight(file, "@!")
		tree[name] = &fstest.MapFile{}
		if strings.HasSuffix(file, "@") {
			tree[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("elsewhere")}
		}
		if !strings.HasSuffix(file, "!") {
			listed[name] = true
		}
	}
	return Workspace{Files: slices.Sorted(maps.Keys(listed)), Lstat: func(name string) (fs.FileMode, error) {
		info, err := tree.Lstat(name)
		if err != nil {
			return 0, err
		}
		return info.Mode(), nil
	}}
}

func commandLines(t *testing.T, c Command, w Workspace, paths ...string) []string {
	t.Helper()
	plan, err := c.Plan(paths, w)
	require.NoError(t, err)
	var lines []string
	for _, invocation := range plan {
		lines = append(lines, strings.Join(invocation.Args, " "))
	}
	return lines
}

func TestPlanSubstitutesPaths(t *testing.T) {
	w := workspaceOf("a.go", "pkg/b.go", "README.md")
	each, all := Command{Run: []string{"vet", "{path}", "-v"}}, Command{Run: []string{"fmt", "{paths}"}}

	assert.Equal(t, []string{"make"}, commandLines(t, Command{Run: []string{"make"}}, w))
	assert.Equal(t, []string{"vet a.go -v", "vet ./pkg -v"}, commandLines(t, each, w, "a.go", "./pkg", "a.go"))
	assert.Equal(t, []string{"fmt a.go pkg/b.go"}, commandLines(t, all, w, "a.go", "pkg/b.go"))
	assert.Equal(t, []string{"fmt"}, commandLines(t, all, w))

	all.When = []string{"**/*.go"}
	w.Files = append(w.Files, "deleted.go")
	assert.Equal(t, []string{"fmt a.go pkg/b.go"}, commandLines(t, all, w))
	assert.Empty(t, commandLines(t, all, workspaceOf("README.md")))

	all.Dir = "pkg"
	assert.Equal(t, []string{"fmt ../a.go ./b.go ."}, commandLines(t, all, w, "a.go", "pkg/b.go", "pkg"))
}

func TestPlanRefusesPaths(t *testing.T) {
	w := workspaceOf("main.go", "$(id).go", "a b.go", "-rf", "pkg/--flag", "link@", "ignored.txt!", "line\n")
	w.Files = append(w.Files, "link/inside.go")
	c := Command{Name: "fmt", Run: []string{"fmt", "{path}"}}
	for name, want := range map[string]string{
		"$(id).go":       "only ASCII letters",
		"a b.go":         "only ASCII letters",
		"line\n":         "only ASCII letters",
		"":               "only ASCII letters",
		"-rf":            "dash",
		"pkg/--flag":     "dash",
		"../main.go":     "stay inside",
		"pkg/../main.go": "stay inside",
		"/main.go":       "stay inside",
		"link":           "symbolic link",
		"link/inside.go": "symbolic link",
		"ignored.txt":    "not in the workspace",
		"src/mian.go":    "similar: main.go",
	} {
		_, err := c.Plan([]string{"main.go", name}, w)
		require.ErrorIs(t, err, ErrRefused, name)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "$(id)")
	}

	_, err := c.Plan(nil, w)
	assert.ErrorContains(t, err, "needs at least one path")
	_, err = Command{Run: []string{"make"}}.Plan([]string{"main.go"}, w)
	assert.ErrorContains(t, err, "takes no paths")
}

func TestPlanNeedsWhatACommandReads(t *testing.T) {
	c := Command{Run: []string{"analyze"}, Reads: []string{"out/prepared.json", "src/**/*.go"}}

	assert.Len(t, commandLines(t, c, workspaceOf("out/prepared.json!", "src/a/b.go")), 1)
	for missing, w := range map[string]Workspace{
		"out/prepared.json": workspaceOf("src/b.go"),
		"src/**/*.go":       workspaceOf("out/prepared.json"),
	} {
		_, err := c.Plan(nil, w)
		require.ErrorIs(t, err, ErrRefused)
		assert.ErrorContains(t, err, missing)
	}
}

func TestPlanForBicep(t *testing.T) {
	w := workspaceOf("main.bicep", "main.bicepparam", "bicepconfig.json")

	plan, err := bicep.Ecosystem.Builtin.Command().Plan(nil, w)
	require.NoError(t, err)
	var steps []string
	for _, invocation := range plan {
		steps = append(steps, invocation.Label+" on "+string(invocation.Stream))
	}
	assert.Equal(t, []string{
		"build main.bicep on stderr", "lint main.bicep on stdout",
		"build-params main.bicepparam on stderr", "lint main.bicepparam on stdout",
	}, steps)
	assert.Equal(t, []string{"bicep", "lint", "main.bicep", "--diagnostics-format", "sarif"}, plan[1].Args)

	_, err = bicep.Ecosystem.Builtin.Command().Plan([]string{"bicepconfig.json"}, w)
	assert.ErrorContains(t, err, "does not apply")
	_, err = bicep.Ecosystem.Builtin.Command().Plan(nil, workspaceOf("main.bicep", "hidden;.bicep"))
	assert.ErrorIs(t, err, ErrRefused, "a file that cannot be checked must not be passed over")
}

func TestDefaultTestFiles(t *testing.T) {
	p := load(t)
	for name := range strings.FieldsSeq(`a_test.go pkg/testdata/x/in.txt src/a.test.tsx a.spec.js test.js
		src/__tests__/a.js src/__snapshots__/a.snap test_a.py pkg/a_test.py conftest.py tests/it.rs src/tests.rs
		src/test/java/A.java ATest.java spec/a_spec.rb test/helper.rb a.bats run_test.sh
		t/calc.t src/calc_test.c Calc.Tests/Adds.cs CalcTest.php fixtures/in.txt _test/cases.txt lib/calc_test.exs`) {
		assert.True(t, p.IsTestFile(name), name)
	}
	for name := range strings.FieldsSeq(`main.go latest.go contest.py src/lib.rs attest/a.js bin/test testing.js
		spec/openapi.yml Latest.java`) {
		assert.False(t, p.IsTestFile(name), name)
	}
}

func TestProtectedPaths(t *testing.T) {
	ceiling := DefaultCeiling(known.Presets...)
	ceiling.AllowedPaths = []string{".github/ISSUE_TEMPLATE/"}
	p, err := Parse(fileName, []byte("protected_paths: [LICENSE, .github/ISSUE_TEMPLATE/security.md]"), ceiling, known.ForPolicy())
	require.NoError(t, err)

	for name, want := range map[string]bool{
		".github": true, ".github/errand.yml": true, ".GitHub/workflows/ci.yml": true, "LICENSE": true,
		".github/ISSUE_TEMPLATE/security.md": true, ".github/ISSUE_TEMPLATE/bug.md": false,
		".githubx/a": false, "docs/LICENSE": false,
	} {
		assert.Equal(t, want, p.IsProtected(name), name)
	}
}

func TestOtherCISystemsAndOwnersAreProtectedAsWorkflowsAre(t *testing.T) {
	for _, name := range []string{".circleci/config.yml", "Jenkinsfile", "docs/CODEOWNERS"} {
		assert.True(t, (&Policy{ProtectedPaths: []string{".github/", "deploy/"}}).IsProtected(name), name)
		assert.False(t, (&Policy{ProtectedPaths: []string{".github/"}, AllowedPaths: []string{name}}).IsProtected(name), name)
		assert.False(t, (&Policy{ProtectedPaths: []string{"deploy/"}}).IsProtected(name), name)
	}
}
