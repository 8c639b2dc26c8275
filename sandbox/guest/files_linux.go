package guest

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// onFiles serves a request about files, with the content that follows it, if it is of a kind that has any.
func (g *guest) onFiles(stream *wire.Stream, request wire.Request) (wire.Reply, error) {
	g.fileSlots <- struct{}{}
	defer func() { <-g.fileSlots }()
	content := &upload{stream: stream}
	if request.Op == wire.OpWrite || request.Op == wire.OpRestore {
		// The server sends all before it reads, so a refusal reaches it only after the rest has been taken.
		defer func() { _, _ = io.Copy(io.Discard, content) }()
	}
	if request.Op == wire.OpMark || request.Op == wire.OpSnapshot || request.Op == wire.OpRestore {
		return g.snapshot(stream, request, content)
	}
	followLast := request.Op != wire.OpStat && request.Op != wire.OpRemove
	root, name, err := g.locate(string(request.Path), followLast)
	if err != nil {
		return wire.Reply{}, err
	}
	switch request.Op {
	case wire.OpRead:
		return wire.Reply{}, readFile(stream, root, name, request.Max)
	case wire.OpWrite:
		return wire.Reply{}, writeFile(root, name, content)
	case wire.OpList:
		listing := listing{stream: stream, root: root, top: name, recursive: request.Recursive}
		err := listing.add(".")
		return wire.Reply{Entries: listing.batch}, err
	case wire.OpRemove:
		if name == "." {
			return wire.Reply{}, refuse(sandbox.CodeInvalid, "%s itself cannot be removed", root.Name())
		}
		return wire.Reply{}, fsutil.RemoveAll(root, name)
	}
	info, err := root.Lstat(name)
	if err != nil {
		return wire.Reply{}, err
	}
	return wire.Reply{Entries: []wire.Entry{entry(name, info)}}, nil
}

// locate finds a path's root and its name there. Links are resolved first, because os.Root refuses absolute ones even
// when they stay inside; os.Root still has the last word, should a link be swapped in afterwards.
func (g *guest) locate(path string, followLast bool) (*os.Root, string, error) {
	full := absolute(path, sandbox.Root)
	for dir, root := range g.roots {
		if !fsutil.Within(full, dir) {
			continue
		}
		head, last := full, ""
		if !followLast && full != dir {
			head, last = filepath.Split(full)
		}
		resolved, err := fsutil.Resolve(head, nil)
		if err != nil {
			return nil, "", err
		}
		if !fsutil.Within(resolved, dir) {
			return nil, "", refuse(sandbox.CodeOutside, "%s leads out of %s through a link", path, dir)
		}
		name, err := filepath.Rel(dir, filepath.Join(resolved, last))
		return root, name, err
	}
	return nil, "", refuse(sandbox.CodeOutside, "%s is not under %s or %s", path, sandbox.Root, sandbox.Home)
}

func notRegular(name string) error {
	return refuse(sandbox.CodeInvalid, "%s is not a regular file", name)
}

func readFile(stream *wire.Stream, root *os.Root, name string, maxBytes int64) error {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would block the open
	if errors.Is(err, syscall.ENXIO) {
		return notRegular(name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return notRegular(name)
	case info.Size() > maxBytes:
		return refuse(sandbox.CodeTooLarge, "%s has %d bytes, over the limit of %d", name, info.Size(), maxBytes)
	}
	_, err = io.Copy(frameWriter{stream, wire.Data}, io.LimitReader(file, info.Size()))
	return err
}

// writeFile goes through a temporary file, so that a full disk or a cancelled call leaves the old content.
func writeFile(root *os.Root, name string, content io.Reader) error {
	mode := fs.FileMode(0o644)
	switch info, err := root.Lstat(name); {
	case err == nil && !info.Mode().IsRegular():
		return notRegular(name)
	case err == nil:
		mode = info.Mode().Perm()
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".errand-"+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

// upload reads the content that follows a request. Only an EOF frame ends it: a stream that just ends was cut short.
type upload struct {
	stream *wire.Stream
	unread []byte
	err    error
}

func (u *upload) Read(p []byte) (int, error) {
	for len(u.unread) == 0 && u.err == nil {
		switch kind, payload, err := u.stream.Receive(); {
		case err != nil:
			u.err = io.ErrUnexpectedEOF
		case kind == wire.EOF:
			u.err = io.EOF
		default:
			u.unread = payload
		}
	}
	n := copy(p, u.unread)
	u.unread = u.unread[n:]
	return n, u.err
}

type listing struct {
	stream     *wire.Stream
	root       *os.Root
	top        string
	recursive  bool
	batch      []wire.Entry
	batchBytes int
}

func (l *listing) add(dir string) error {
	file, err := l.root.OpenFile(filepath.Join(l.top, dir), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(0)
	file.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		// A running command may delete a file between the listing and the look at it.
		if err := l.addEntry(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *listing) addEntry(path string) error {
	info, err := l.root.Lstat(filepath.Join(l.top, path))
	if err != nil {
		return err
	}
	const entryOverhead = 80
	l.batch = append(l.batch, entry(path, info))
	l.batchBytes += len(path) + entryOverhead
	if l.batchBytes > wire.Chunk {
		if err := l.stream.SendMessage(wire.Reply{Entries: l.batch, More: true}); err != nil {
			return err
		}
		l.batch = nil
		l.batchBytes = 0
	}
	if l.recursive && info.IsDir() {
		return l.add(path)
	}
	return nil
}

func entry(path string, info fs.FileInfo) wire.Entry {
	return wire.Entry{Path: []byte(path), Size: info.Size(), Mode: info.Mode(), Modified: info.ModTime().UnixNano()}
}
