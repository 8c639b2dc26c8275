// Package command is the code graph's side inside a sandbox, where all parsing happens. See [index.Command].
//
// Each run is a process of its own, which loads the saved index, brings it up to date by the hashes of the files, and
// replaces it whole. A damaged index is made again, so the worst that the agent can do to it is to mislead itself.
package command

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/codegraph/gocode"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// Command works on the index in one folder.
type Command struct {
	Dir string
	// Parse reads the languages other than Go. It is nil in a build without cgo.
	Parse     func(graph.Language, []byte) *graph.Facts
	Toolchain func() gocode.Toolchain
}

// Run carries out a verb.
func (c Command) Run(verb string, stdin io.Reader, stdout io.Writer) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	switch verb {
	case index.Seed:
		return c.seed(stdin)
	case index.Build:
		return c.build(bufio.NewReader(stdin), stdout)
	case index.Dump:
		file, err := os.Open(c.file())
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(stdout, file)
		return err
	case index.Ask:
		var request index.Request
		if err := json.NewDecoder(stdin).Decode(&request); err != nil {
			return fmt.Errorf("read the question: %w", err)
		}
		return c.ask(request, stdout)
	}
	return fmt.Errorf("unknown verb %q", verb)
}

func (c Command) file() string { return filepath.Join(c.Dir, "index") }

// open returns as much of the saved index as can be read. The rest is made again.
func (c Command) open() *index.Index {
	x := index.New()
	if file, err := os.Open(c.file()); err == nil {
		defer file.Close()
		_ = x.Load(file)
	}
	return x
}

func (c Command) replace(write func(io.Writer) error) error {
	file, err := os.CreateTemp(c.Dir, "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.file())
}

func (c Command) seed(stored io.Reader) error {
	if _, err := os.Stat(c.file()); errors.Is(err, fs.ErrNotExist) {
		return c.replace(func(w io.Writer) error { _, err := io.Copy(w, stored); return err })
	}
	x := c.open()
	if err := x.Load(stored); err != nil {
		return err
	}
	return c.replace(x.Save)
}

// withIndex does some work on the saved index or, if that turns out to be damaged, on an empty one.
func (c Command) withIndex(work func(*index.Index) error) (*index.Index, error) {
	x := c.open()
	err := work(x)
	if errors.Is(err, graph.ErrDamaged) {
		x = index.New()
		err = work(x)
	}
	return x, err
}

func (c Command) build(server *bufio.Reader, requests io.Writer) error {
	repo, err := servedRepo(server, requests)
	if err != nil {
		return err
	}
	x, err := c.withIndex(func(x *index.Index) error {
		_, err := c.update(x, []*index.Repo{repo}, true)
		return err
	})
	if err != nil {
		return err
	}
	x.Trim()
	return c.replace(x.Save)
}

func (c Command) ask(request index.Request, stdout io.Writer) error {
	if err := request.Check(); err != nil {
		return err
	}
	if len(request.Checkouts) == 0 {
		return errors.New("the question names no checkout")
	}
	var repos []*index.Repo
	for i, checkout := range request.Checkouts {
		repo, err := checkedOutRepo(checkout)
		if err != nil {
			return err
		}
		if i > 0 {
			repo.Prefix = checkout.Dir + "/"
		}
		repos = append(repos, repo)
	}
	r := reply{root: request.Checkouts[0].Dir, offset: request.Offset, goAlone: c.Parse == nil}
	x, err := c.withIndex(func(x *index.Index) (err error) {
		for _, thorough := range []bool{false, true} {
			if r.state, err = c.update(x, repos, thorough); err != nil {
				return err
			}
			if r.files, err = unpack(r.state.Files); err != nil {
				return err
			}
			r.answer = graph.Link(r.files).Ask(request.Question)
			if !r.answer.NeedsTypes || !r.state.Improvable {
				break
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if x.Made > 0 {
		_ = c.replace(x.Save) // on a full disk the answer is still right, and the next one as slow
	}
	return r.write(stdout)
}
