package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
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
	case slices.Contains(backends, to) && top(from) != "app" && from != "sandbox/sandboxtest":
		return "only app picks a backend"
	}
	return ""
}

// imports returns what each package imports, leaving out its tests.
func imports(t *testing.T) map[string][]string {
	all, root := map[string][]string{}, os.DirFS("../..")
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			all[path.Dir(name)] = append(all[path.Dir(name)], imported)
		}
		return nil
	}))
	return all
}

func TestImportsRunOneWay(t *testing.T) {
	require.NotEmpty(t, refusal("sandbox/guest", "jobs/job"))
	require.NotEmpty(t, refusal("jobs/internal/runner", "sandbox/bwrap"))
	require.NotEmpty(t, refusal("app/config", "jobs/policy"))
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
