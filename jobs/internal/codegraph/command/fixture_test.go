package command

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// fixture is a folder with a checkout in app/, a small stand-in for Go's library in goroot/, and downloads in modules/.
type fixture struct {
	*testing.T
	Command
	root      string
	checkouts []index.Checkout
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, root: t.TempDir()}
	f.Command = Command{Dir: t.TempDir(), Toolchain: func() gocode.Toolchain {
		return gocode.Toolchain{Root: f.path("goroot"), Modules: f.path("modules"), Version: "go1"}
	}}
	f.checkouts = []index.Checkout{{Name: "acme/shop", Dir: f.path("app")}}
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	require.NoError(t, err)
	for _, file := range archive.Files {
		f.write(file.Name, string(file.Data))
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) write(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	require.NoError(f, os.WriteFile(f.path(name), []byte(content), 0o644))
}

func (f *fixture) edit(name, from, to string) {
	content, err := os.ReadFile(f.path(name))
	require.NoError(f, err)
	require.Contains(f, string(content), from)
	f.write(name, strings.Replace(string(content), from, to, 1))
}

func (f *fixture) reply(question graph.Question) string {
	request, err := json.Marshal(index.Request{Question: question, Checkouts: f.checkouts})
	require.NoError(f, err)
	var out strings.Builder
	require.NoError(f, f.Command.Run(index.Ask, bytes.NewReader(request), &out))
	return strings.ReplaceAll(out.String(), f.root, "")
}

var place = regexp.MustCompile(`(?m)^(\S+:\d+ .*?) \| `)

// ask returns the rows of an answer that are places, without their source.
func (f *fixture) ask(query, symbol string, to ...string) []string {
	var rows []string
	for _, match := range place.FindAllStringSubmatch(f.reply(graph.Question{Query: query, Symbol: symbol, To: strings.Join(to, "")}), -1) {
		rows = append(rows, match[1])
	}
	return rows
}

// update brings an index up to date with the checkout, and returns its facts and the files that had to be read.
func (f *fixture) update(x *index.Index) (files []graph.File, read []string) {
	repo, err := checkedOutRepo(f.checkouts[0])
	require.NoError(f, err)
	fromDisk := repo.Read
	repo.Read = func(files []index.File) ([][]byte, error) {
		for _, file := range files {
			if file.Path != "go.mod" {
				read = append(read, file.Path)
			}
		}
		return fromDisk(files)
	}
	s, err := f.Command.update(x, []*index.Repo{repo}, true)
	require.NoError(f, err)
	files, err = unpack(s.Files)
	require.NoError(f, err)
	return files, read
}
