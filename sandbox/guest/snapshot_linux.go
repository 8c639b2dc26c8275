package guest

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/errand-bot/errand/sandbox/internal/delta"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// maxLeftOut bounds the paths that a reply names.
const maxLeftOut = 20

func (g *guest) snapshot(stream *wire.Stream, request wire.Request, content io.Reader) (wire.Reply, error) {
	scope := delta.Scope{Folders: map[string]*os.Root{}, Exclude: append(request.Exclude, string(request.Path))}
	for _, folder := range request.Folders {
		root, name, err := g.locate(g.moved.text(folder), true)
		if err == nil {
			root, err = root.OpenRoot(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return wire.Reply{}, err
		}
		defer root.Close()
		scope.Folders[folder] = root
	}
	if request.Op == wire.OpRestore {
		return wire.Reply{}, delta.Apply(scope, content)
	}
	root, marks, err := g.locate(string(request.Path), false)
	if err != nil {
		return wire.Reply{}, err
	}
	if request.Op == wire.OpMark {
		return wire.Reply{}, delta.Mark(scope, root, marks)
	}
	out := bufio.NewWriterSize(frameWriter{stream, wire.Data}, wire.Chunk)
	written, err := delta.Write(scope, root, marks, request.Max, out)
	summary := wire.Archive{Entries: written.Entries, LeftOut: len(written.LeftOut)}
	summary.Examples = written.LeftOut[:min(len(written.LeftOut), maxLeftOut)]
	return wire.Reply{Archive: summary}, errors.Join(err, out.Flush())
}
