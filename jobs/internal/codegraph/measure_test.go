//go:build measure

package codegraph

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/sandbox"
)

func output(t *testing.T, dir string, args ...string) []byte {
	cmd := exec.Command(args[0], args[1:]...)
	// With cgo the oracle would see generated files in place of the tree's own.
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOFLAGS=", "GOGC=200"), os.Stderr
	out, err := cmd.Output()
	require.NoError(t, err)
	return out
}

// TestCost indexes the Go distribution's source as a server does, and then some commits that change one file.
func TestCost(t *testing.T) {
	s := newServer(t, t.TempDir())
	s.push(fmt.Sprintf("cp -R %q/src/. .; chmod -R u+w .", gocode.FindToolchain().Root))
	inSandbox := regexp.MustCompile(`files=(\d+).* cpu=(\S+)`)
	measure := func() (cpu, took time.Duration, files string) {
		s.log.Reset()
		before, began := ownCPU(), time.Now()
		s.index()
		match := inSandbox.FindStringSubmatch(s.log.String())
		cpu, err := time.ParseDuration(match[2])
		require.NoError(t, err)
		return cpu + ownCPU() - before, time.Since(began), match[1]
	}
	full, took, files := measure()
	content, err := blob.Read(t.Context(), s.blobs, s.index()[0])
	require.NoError(t, err)
	t.Logf("in full: %s files, %.1f s of CPU, %.1f s in all, %.1f MB stored", files, full.Seconds(), took.Seconds(), float64(len(content))/1e6)
	for _, change := range [][2]string{
		{"a body in net/http", `sed -i 's|^func (s \*Server) Close() error {|& _ = StatusText(1)|' net/http/server.go`},
		{"a new function in net/http", `echo 'func Added() {}' >>net/http/server.go`},
		{"a new function in strings", `echo 'func Added() {}' >>strings/strings.go`},
		{"a new function in runtime", `echo 'func added() {}' >>runtime/proc.go`},
		{"a new method of strings.Builder", `echo 'func (b *Builder) Added() {}' >>strings/builder.go`},
	} {
		s.push(change[1])
		cpu, took, _ := measure()
		t.Logf("%s: %.2f s of CPU, %.3f of the full index; %.1f s in all", change[0], cpu.Seconds(), cpu.Seconds()/full.Seconds(), took.Seconds())
	}

	tool, box := s.job("true")
	archive := output(t, s.origin, "git", "archive", "HEAD")
	_, err = box.Run(t.Context(), sandbox.Command{Args: []string{"tar", "-xf", "-"}, Stdin: bytes.NewReader(archive)})
	require.NoError(t, err)
	run, used := tool.Run, sandbox.Usage{}
	tool.Run = func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
		result, err := run(ctx, command)
		used = used.Add(result.Used)
		return result, err
	}
	assert.Contains(t, s.callers(tool, "http.StatusText"), "in http.Server.Close")
	t.Logf("a job's first query: %.1f s of CPU, %d MB of memory", used.CPU.Seconds(), used.PeakMemory/1e6)
}

// ownCPU is the time used by this process, which stands for the server.
func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// call is a call's place, and that of the definition that it calls.
type call struct{ site, callee string }

// TestAccuracy compares the callers of every function in Go's library with what callgraph finds.
func TestAccuracy(t *testing.T) {
	root := filepath.Join(gocode.FindToolchain().Root, "src") + "/"
	compiled, vendored := map[string]bool{}, []string{"go.mod"}
	for name := range strings.FieldsSeq(string(output(t, root, "go", "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}`, "std"))) {
		if name = strings.TrimPrefix(name, root); strings.HasPrefix(name, "vendor/") {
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
	if calls["all"][c] = true; dynamic {
		calls["through an interface"][c] = true
	} else {
		calls["direct"][c] = true
	}
}

// ourCalls indexes some files, and asks for the callers of each function in them.
func ourCalls(t *testing.T, root string, names []string) (calls callsByKind, functions, lines int) {
	repo := &index.Repo{Read: func(files []index.File) (contents [][]byte, err error) {
		for _, file := range files {
			content, err := os.ReadFile(root + file.Path)
			if err != nil {
				return nil, err
			}
			contents = append(contents, content)
		}
		return contents, nil
	}}
	for _, name := range names {
		repo.Files = append(repo.Files, index.File{Path: name, ID: name})
	}
	result, err := gocode.Update(index.New(), []*index.Repo{repo}, gocode.Options{Toolchain: gocode.FindToolchain})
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
