package agent_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/textsearch"
)

// Commands in the background and large files are tested with real processes, in stage/work.
func (*fakeWorkspace) Start(context.Context, string) (int, error) { return 0, errors.ErrUnsupported }

func (*fakeWorkspace) Look(context.Context, int, time.Duration, bool) (agent.Result, error) {
	return agent.Result{}, errors.ErrUnsupported
}

func (*fakeWorkspace) ReadFrom(context.Context, string, int, int) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

func (b *fakeWorkspace) Keep(_ context.Context, output string) (string, error) {
	b.files["/kept"] = output
	return "/kept", nil
}

func (b *fakeWorkspace) Search(_ context.Context, query textsearch.Query) (textsearch.Answer, error) {
	root, err := os.MkdirTemp("", "search-")
	if err != nil {
		return textsearch.Answer{}, err
	}
	defer os.RemoveAll(root)
	files := fstest.MapFS{}
	for name, content := range b.files {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(root, files); err != nil {
		return textsearch.Answer{}, err
	}
	return textsearch.Search(filepath.Join(root, query.Path), query)
}

const cart = `package shop

func total(items []Item) int {
	sum := 0
	for _, item := range items {
		sum += item.Price
	}
	return sum
}

func count(items []Item) int {
	return len(items)
}
`

func TestAnEditShowsWhatItDid(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	all := func(from, to string) string {
		return j.result(mt.Call("edit_file", mt.Args{"path": "f", "old": from, "new": to, "replace_all": true}))
	}
	j.workspace.files["f"] = cart
	assert.Regexp(t, `^The file was edited.\n<.*>\n4\t\tsum := 0\n5.*\n6\t\t\tsum \+= item.Cost\n7.*\n8\t\treturn sum\n</`,
		j.result(mt.EditFile("f", "Price", "Cost")))
	assert.Regexp(t, `(?s)^The file was edited in 2 places.*\n3\tfunc total\(items \[\]Line.*…\n9.*\n11\tfunc count\(items \[\]Line`, all("Item", "Line"))
	assert.Equal(t, strings.NewReplacer("Price", "Cost", "Item", "Line").Replace(cart), j.workspace.files["f"])

	j.workspace.files["f"] = strings.Repeat("a\r\na\n", 5000)
	assert.Regexp(t, `^The file was edited in 10000 places. These are the first 5.\n<.*>\n(\d\tb\n){7}</`, all("a", "b"))
	assert.Equal(t, strings.Repeat("b\r\nb\n", 5000), j.workspace.files["f"])
	assert.Contains(t, all("b", strings.Repeat("c", 3000)), "larger than")

	j.workspace.files["f"] = "\\ " + shiftJIS
	assert.Contains(t, all(`\`, "/"), "middle of a character", "every occurrence is looked at")
}

func TestAMissedEditShowsTheNearestMatch(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	j.workspace.files["f"] = cart
	for old, want := range map[string]string{
		"for _, it := range items {\n\t\tsum += it.Price\n": `nearest match.\n<.*>\n3\t.*\n4\t.*\n5\t\tfor _, item.*\n6\t.*\n7\t.*\n8\t.*\n</`,
		"    return len(items)":                             `only in white space.\n<.*>\n10\t\n11\t.*\n12\t\treturn len`,
		"4\t\tsum := 0":                                     `Leave out the line numbers`,
		"SELECT price FROM products":                        `read the file again.$`,
		"[]Item":                                            `(?s)more than once.*replace_all.*\n3\tfunc total.*\n11\tfunc count`,
	} {
		assert.Regexp(t, want, j.result(mt.EditFile("f", old, "x")))
		assert.Equal(t, cart, j.workspace.files["f"])
	}
}

func TestReadsRunSideBySideAndNeverPassAWrite(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.workspace.files = map[string]string{"a": "first", "b": "second", "c": "before"}
	read := func(path string) mt.Reply { return mt.Call("read_file", mt.Args{"path": path}) }
	var arrived sync.WaitGroup
	arrived.Add(3)
	together := make(chan struct{})
	go func() { arrived.Wait(); close(together) }()
	j.workspace.onRead = func(path string) {
		if path == "c" {
			return
		}
		arrived.Done()
		select {
		case <-together:
		case <-time.After(30 * time.Second):
			t.Errorf("%s was read alone", path)
		}
	}
	told := j.result(read("a").And(read("gone")).And(read("b")).And(read("c")).And(mt.WriteFile("c", "after")).And(read("c")))
	assert.Regexp(t, `(?s)first.*no such file: gone.*second.*before.*Wrote.*after`, told)
}

func TestTheMapIsDataAndIsSentOnce(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.script(ask, finish)
	for round := range 2 {
		j.brief.Repositories[0].Map = fmt.Sprintf("round%d/: a.go", round)
		j.run()
		j.say("Up.")
	}
	assert.Regexp(t, `<untrusted-\w+>\nround0/: a.go\n</`, j.last().Text())
	assert.NotContains(t, j.last().Text(), "round1/")
}
