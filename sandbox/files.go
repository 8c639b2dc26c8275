package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// The caps on one listing.
const (
	maxEntries      = 500_000
	maxListingBytes = 64 << 20
)

// FileInfo describes a file. A symbolic link is described, not followed.
type FileInfo struct {
	// Path is relative to the listed folder; from Stat it is the last element.
	Path    string
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
}

// ReadFile returns a regular file's content: CodeTooLarge if it has more than maxBytes, CodeNotFound if it is missing
// and CodeInvalid if it is a folder, a FIFO or the like.
//
// In every file call a path is relative to Root, or absolute under Root or Home. One that leads elsewhere, by itself
// or through a link, is CodeOutside.
func (s *Sandbox) ReadFile(ctx context.Context, name string, maxBytes int64) ([]byte, error) {
	content := []byte{}
	_, err := s.download(ctx, wire.Request{Op: wire.OpRead, Path: []byte(name), Max: maxBytes}, func(c *call, data []byte) error {
		if int64(len(content)+len(data)) > maxBytes {
			return Errorf(CodeTooLarge, c.op, "%s has more than %d bytes", name, maxBytes)
		}
		content = append(content, data...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return content, nil
}

// WriteFile replaces a file in one step, making its parents. An existing file keeps its mode; a new one gets 0644.
func (s *Sandbox) WriteFile(ctx context.Context, name string, content []byte) error {
	return s.upload(ctx, wire.Request{Op: wire.OpWrite, Path: []byte(name)}, bytes.NewReader(content))
}

// Stat describes a file, without following a link at the end of the path.
func (s *Sandbox) Stat(ctx context.Context, name string) (FileInfo, error) {
	reply, err := s.ask(ctx, wire.Request{Op: wire.OpStat, Path: []byte(name)})
	if err != nil {
		return FileInfo{}, err
	}
	if len(reply.Entries) != 1 {
		return FileInfo{}, Errorf(CodeBroken, "stat", "the guest described %d files", len(reply.Entries))
	}
	return fileInfo(path.Base(name), reply.Entries[0]), nil
}

// List returns a folder's entries, ordered by name.
func (s *Sandbox) List(ctx context.Context, dir string) ([]FileInfo, error) {
	return s.list(ctx, dir, false)
}

// Walk returns everything under a folder, each folder before its content, without following links. More than
// 500,000 entries are CodeTooLarge.
func (s *Sandbox) Walk(ctx context.Context, dir string) ([]FileInfo, error) {
	return s.list(ctx, dir, true)
}

// Remove deletes a file, a link or a whole folder, but not Root or Home. A missing path is a success.
func (s *Sandbox) Remove(ctx context.Context, name string) error {
	_, err := s.ask(ctx, wire.Request{Op: wire.OpRemove, Path: []byte(name)})
	return err
}

func (s *Sandbox) list(ctx context.Context, dir string, recursive bool) ([]FileInfo, error) {
	c, err := s.begin(ctx, wire.Request{Op: wire.OpList, Path: []byte(dir), Recursive: recursive})
	if err != nil {
		return nil, err
	}
	defer c.end()
	var files []FileInfo
	for size := 0; ; {
		reply, err := c.reply()
		if err != nil {
			return nil, err
		}
		for _, entry := range reply.Entries {
			name := string(entry.Path)
			if !isBelow(name) {
				return nil, c.broken(fmt.Errorf("the guest listed the path %q", name))
			}
			size += len(name)
			if size > maxListingBytes || len(files) == maxEntries {
				return nil, Errorf(CodeTooLarge, c.op, "%s holds too many files to list", dir)
			}
			files = append(files, fileInfo(name, entry))
		}
		if !reply.More {
			return files, nil
		}
	}
}

// isBelow reports whether a caller can safely join the name to a folder. Names need not be UTF-8.
func isBelow(name string) bool {
	return name != "." && !strings.ContainsRune(name, 0) && fs.ValidPath(strings.ToValidUTF8(name, "_"))
}

func fileInfo(name string, entry wire.Entry) FileInfo {
	return FileInfo{Path: name, Size: entry.Size, Mode: entry.Mode, ModTime: time.Unix(0, entry.Modified)}
}
