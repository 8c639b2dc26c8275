package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	pageRows = 100
	maxNamed = 3
	// pageBytes leaves room for the notes within what a tool may return.
	pageBytes = 24 << 10
)

// reply puts an answer into words, with all that limits it.
type reply struct {
	answer  graph.Answer
	state   state
	files   []graph.File
	root    string
	offset  int
	goAlone bool

	lines map[string][]string
}

func (r *reply) write(w io.Writer) error {
	var out strings.Builder
	rows := r.answer.Rows
	first := min(r.offset, len(rows))
	end := first
	for ; end < len(rows) && end < first+pageRows && out.Len() < pageBytes; end++ {
		r.row(&out, rows[end])
	}
	note := func(format string, args ...any) { fmt.Fprintf(&out, "\nNote: "+format, args...) }
	if end < len(rows) {
		note("%d more lines follow. For them, ask again with offset %d.", len(rows)-end, end)
	} else if first == end {
		note("the answer has only %d lines.", len(rows))
	}
	if slices.ContainsFunc(rows[first:end], func(row graph.Row) bool { return row.Through != "" }) {
		note("[through I.M] is a use of an interface's method, which gets there only if the value has that type.")
	}
	if slices.ContainsFunc(rows[first:end], func(row graph.Row) bool { return row.ByName }) {
		note("[by name] was matched by name, with no types, and may mean something else of that name.")
	} else if slices.ContainsFunc(r.files, func(f graph.File) bool { return graph.LanguageOf(f.Path) != graph.Go }) {
		note("languages other than Go are matched by name, with no types.")
	}
	var broken []string
	for _, file := range r.files {
		if file.Broken {
			broken = append(broken, file.Path)
		}
	}
	if len(broken) > 0 {
		note("uses may be missing from files that have syntax errors or are too large: %s.", plaintext.Some(broken, maxNamed))
	}
	if len(r.state.Missing) > 0 {
		note("these Go packages are not in the sandbox, so members of their values are matched by name: %s.", plaintext.Some(r.state.Missing, maxNamed))
	}
	if r.goAlone {
		note("this build of Errand has no cgo, so it indexes Go alone.")
		if r.state.unread > 0 {
			fmt.Fprintf(&out, " Files in other languages (%d) were not read: search them as text.", r.state.unread)
		}
	}
	_, err := io.WriteString(w, strings.TrimSpace(out.String())+"\n")
	return err
}

func (r *reply) row(out *strings.Builder, row graph.Row) {
	if row.Path == "" {
		fmt.Fprintf(out, "%.2000s\n", row.Text)
		return
	}
	fmt.Fprintf(out, "%s:%d %.600s", row.Path, row.Line, row.Text)
	if row.Through != "" {
		fmt.Fprintf(out, " [through %s]", row.Through)
	}
	if row.ByName {
		out.WriteString(" [by name]")
	}
	fmt.Fprintf(out, " | %.140s\n", r.sourceLine(row.Path, row.Line))
}

func (r *reply) sourceLine(name string, line int) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.root, name)
	}
	if r.lines[name] == nil {
		content, _ := os.ReadFile(name)
		// Rows come file by file, so one is enough to keep.
		r.lines = map[string][]string{name: strings.Split(string(content), "\n")}
	}
	if line < 1 || line > len(r.lines[name]) {
		return ""
	}
	return strings.TrimSpace(r.lines[name][line-1])
}
