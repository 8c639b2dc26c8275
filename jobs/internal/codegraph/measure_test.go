//go:build measure

package codegraph

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

func output(t *testing.T, dir string, args ...string) []byte {
	cmd := exec.Command(args[0], args[1:]...)
	// With cgo the oracle would see generated files in place of the tree's own.
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOFLAGS=", "GOGC=200")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	require.NoError(t, err)
	return out
}

// TestUpdates holds the index of Go's own source, after a series of small commits, against a new one.
func TestUpdates(t *testing.T) {
	root := filepath.Join(gocode.FindToolchain().Root, "src") + "/"
	edited := map[string][]byte{}
	repo := folder(root, edited)
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if index.IsSource(name) {
			repo.Files = append(repo.Files, index.File{Path: name, ID: name})
		}
		return err
	}))
	update := func(x *index.Index) map[string]string {
		result, err := gocode.Update(x, []*index.Repo{repo}, gocode.FindToolchain, false)
		require.NoError(t, err)
		facts := map[string]string{}
		for _, placed := range result.Files {
			facts[placed.Path] = string(placed.Facts)
		}
		return facts
	}
	x := index.New()
	before := update(x)
	var updated map[string]string
	for _, change := range [][3]string{
		{"net/http/server.go", "func (s *Server) Close() error {", "$0 _ = StatusText(1)"},
		{"runtime/proc.go", "var modinfo string", "$0; func added() {}; func (*g) added() {}"},
		{"strings/builder.go", "func (b *Builder) Len()", "func (b *Builder) Added() {}; $0"},
		{"net/http/request.go", "func (r *Request) Context()", "func (r *Request) Added() {}; $0"},
		{"testing/testing.go", "func (t *T) Parallel()", "func (t *T) Added() {}; $0"},
		{"sync/mutex.go", "func (m *Mutex) Lock()", "func (m *Mutex) Added() {}; $0"},
		{"net/url/url.go", "type URL struct {", "$0 Added int"},
		{"bufio/scan.go", "func (s *Scanner) Text()", "func (s *Scanner) Renamed()"},
		{"go/token/position.go", "func (s *FileSet) Position(p Pos) (pos Position)", "func (s *FileSet) Position(p Pos) (pos *File)"},
		{"compress/gzip/gzip.go", "func (z *Writer) Write(", "func (z *Writer) Renamed("},
	} {
		source, err := os.ReadFile(root + change[0])
		require.NoError(t, err)
		require.True(t, bytes.Contains(source, []byte(change[1])), change)
		edited[change[0]] = []byte(strings.Replace(string(source), change[1], strings.ReplaceAll(change[2], "$0", change[1]), 1))
		repo.Files[slices.IndexFunc(repo.Files, func(f index.File) bool { return f.Path == change[0] })].ID += " edited"
		made := x.Made
		updated = update(x)
		t.Logf("%s: %d units made again", change[0], x.Made-made)
	}
	fresh, changed := update(index.New()), 0
	require.Len(t, updated, len(fresh))
	for name, facts := range fresh {
		assert.True(t, facts == updated[name], name)
		if facts != before[name] {
			changed++
		}
	}
	t.Logf("the commits changed the facts of %d files of %d", changed, len(fresh))
	assert.Greater(t, changed, len(edited))
}

// folder returns a repository that reads its files from disk, unless they are among the edited ones.
func folder(root string, edited map[string][]byte) *index.Repo {
	return &index.Repo{Read: func(files []index.File) (contents [][]byte, err error) {
		for _, file := range files {
			content, ok := edited[file.Path]
			if !ok {
				if content, err = os.ReadFile(root + file.Path); err != nil {
					return nil, err
				}
			}
			contents = append(contents, content)
		}
		return contents, nil
	}}
}

// call is a call's place, and that of the definition that it calls.
type call struct{ site, callee string }

// TestAccuracy compares the callers of every function in Go's library with what callgraph finds.
func TestAccuracy(t *testing.T) {
	root := filepath.Join(gocode.FindToolchain().Root, "src") + "/"
	compiled, vendored := map[string]bool{}, []string{"go.mod"}
	for name := range strings.FieldsSeq(string(output(t, root, "go", "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}`, "std"))) {
		name = strings.TrimPrefix(name, root)
		if strings.HasPrefix(name, "vendor/") {
			vendored = append(vendored, name)
		} else if name != "unsafe/unsafe.go" { // it only documents built-ins
			compiled[name] = true
		}
	}
	ours, functions, lines := ourCalls(t, root, slices.Concat(slices.Sorted(maps.Keys(compiled)), vendored))
	theirs := oracleCalls(t, root, compiled)
	t.Logf("%d files, %d lines, %d functions and methods", len(compiled), lines, functions)

	for _, kind := range []string{"direct", "through an interface", "all"} {
		var both int
		var extra, missed []string
		for c := range ours[kind] {
			if theirs[kind][c] {
				both++
			} else {
				extra = append(extra, fmt.Sprint(c))
			}
		}
		for c := range theirs[kind] {
			if !ours[kind][c] {
				missed = append(missed, fmt.Sprint(c))
			}
		}
		precision, recall := float64(both)/float64(len(ours[kind])), float64(both)/float64(len(theirs[kind]))
		t.Logf("%s: %d of ours, %d of callgraph's; precision %.2f%%, recall %.2f%%", kind, len(ours[kind]), len(theirs[kind]), 100*precision, 100*recall)
		if folder := os.Getenv("DIFFERENCES"); folder != "" {
			for name, list := range map[string][]string{"extra": extra, "missed": missed} {
				slices.Sort(list)
				require.NoError(t, os.WriteFile(filepath.Join(folder, name+" "+kind), []byte(strings.Join(list, "\n")), 0o644))
			}
		}
		if kind == "all" {
			assert.GreaterOrEqual(t, min(precision, recall), 0.95)
		}
	}
}

type callsByKind map[string]map[call]bool

func newCalls() callsByKind { return callsByKind{"direct": {}, "through an interface": {}, "all": {}} }

func (calls callsByKind) add(c call, dynamic bool) {
	calls["all"][c] = true
	if dynamic {
		calls["through an interface"][c] = true
	} else {
		calls["direct"][c] = true
	}
}

// ourCalls indexes some files, and asks for the callers of each function in them.
func ourCalls(t *testing.T, root string, names []string) (calls callsByKind, functions, lines int) {
	repo := folder(root, nil)
	for _, name := range names {
		repo.Files = append(repo.Files, index.File{Path: name, ID: name})
	}
	result, err := gocode.Update(index.New(), []*index.Repo{repo}, gocode.FindToolchain, false)
	require.NoError(t, err)
	var files []graph.File
	for _, placed := range result.Files {
		data, err := placed.Facts.Unpack()
		require.NoError(t, err)
		facts, err := graph.Decode(data)
		require.NoError(t, err)
		files = append(files, graph.File{Path: placed.Path, Facts: facts})
	}
	g, calls := graph.Link(files), newCalls()
	for _, file := range files {
		source, err := os.ReadFile(root + file.Path)
		require.NoError(t, err)
		text := strings.Split(string(source), "\n")
		lines += len(text) - 1
		for _, def := range file.Defs {
			// The oracle has no node for an interface's own method.
			if def.Kind != graph.Function && def.Kind != graph.Method || !strings.HasPrefix(text[def.Line-1], "func") {
				continue
			}
			functions++
			symbol := file.Symbols[def.Symbol]
			name, callee := strings.TrimPrefix(symbol.Owner+"."+symbol.Name, "."), fmt.Sprintf("%s:%d", file.Path, def.Line)
			ours := false
			for _, row := range g.Ask(graph.Question{Query: "callers", Symbol: symbol.Scope + "." + name}).Rows {
				if row.Path == "" && strings.HasPrefix(row.Text, "Callers of") {
					ours = strings.Contains(row.Text, " at "+callee+")")
				} else if row.Path != "" && ours {
					calls.add(call{fmt.Sprintf("%s:%d", row.Path, row.Line), callee}, row.Through != "")
				}
			}
		}
	}
	return calls, functions, lines
}

// oracleCalls leaves out calls of function literals and of function values. For the latter, class hierarchy analysis
// names every function of the same type.
func oracleCalls(t *testing.T, root string, compiled map[string]bool) callsByKind {
	const format = `{{if and (not .Callee.Parent) (or (eq .Dynamic "static") (eq .Description "dynamic method call" ` +
		`"deferred dynamic method call" "concurrent dynamic method call"))}}` +
		`{{.Filename}} {{.Line}} {{(posn .Callee).Filename}} {{(posn .Callee).Line}} {{.Dynamic}}{{end}}`
	calls := newCalls()
	for lines := bufio.NewScanner(bytes.NewReader(output(t, root, "callgraph", "-algo=cha", "-format="+format, "std"))); lines.Scan(); {
		if f := strings.Fields(strings.ReplaceAll(lines.Text(), root, "")); len(f) == 5 && compiled[f[0]] && compiled[f[2]] {
			calls.add(call{f[0] + ":" + f[1], f[2] + ":" + f[3]}, f[4] == "dynamic")
		}
	}
	return calls
}
