package guest

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/delta"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// maxLeftOut bounds the paths that a reply names.
const maxLeftOut = 20

func (g *guest) snapshot(stream *wire.Stream, request wire.Request) (wire.Reply, error) {
	g.fileSlots <- struct{}{}
	defer func() { <-g.fileSlots }()
	content := &upload{stream: stream, done: request.Op != wire.OpRestore}
	defer content.discard()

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
		return wire.Reply{}, restore(scope, content)
	}
	root, marks, err := g.locate(string(request.Path), false)
	if err != nil {
		return wire.Reply{}, err
	}
	if request.Op == wire.OpMark {
		return wire.Reply{}, delta.Mark(scope, root, marks)
	}
	out := bufio.NewWriterSize(dataWriter{stream}, wire.Chunk)
	written, err := delta.Write(scope, root, marks, request.Max, out)
	summary := wire.Archive{Entries: written.Entries, LeftOut: len(written.LeftOut)}
	summary.Examples = written.LeftOut[:min(len(written.LeftOut), maxLeftOut)]
	return wire.Reply{Archive: summary}, errors.Join(err, out.Flush())
}

type dataWriter struct{ *wire.Stream }

func (w dataWriter) Write(p []byte) (int, error) { return w.SendData(p) }

func restore(scope delta.Scope, content *upload) error {
	reader, writer := io.Pipe()
	received := make(chan struct{})
	go func() {
		defer close(received)
		writer.CloseWithError(content.copyTo(writer))
	}()
	err := delta.Apply(scope, reader)
	reader.Close()
	<-received
	if errors.Is(err, delta.ErrBadArchive) {
		return refuse(sandbox.CodeInvalid, "%w", err)
	}
	return err
}
