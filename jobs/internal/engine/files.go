package engine

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/sandbox"
)

const (
	maxConversationBytes = 128 << 20
	maxConversationFiles = 5000
	// Programs write their conversation a moment after they act on it: Claude Code every 100 ms.
	settleInterval = 150 * time.Millisecond
	settleLooks    = 10
)

var errTooLarge = errors.New("the conversation's files are too large")

// conversationFiles moves a program's own record of its conversation between the sandbox and the state.
type conversationFiles struct {
	sandbox Sandbox
	folders []string
	// seen and packed are the last reading, so that a file which has not changed is not read again.
	seen   map[string]stamp
	packed map[string][]byte
}

type stamp struct{ size, modified int64 }

// restore leaves the program nothing but the saved files, whatever the repository's code or another job put there.
func (c *conversationFiles) restore(ctx context.Context, files map[string][]byte) error {
	if err := c.sandbox.Remove(ctx, home); err != nil {
		return err
	}
	for _, folder := range c.folders {
		if err := c.sandbox.Remove(ctx, path.Join(sandbox.Home, folder)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := unpack(files[name])
		if err != nil {
			return &agent.Error{Cause: agent.CauseBadState}
		}
		if err := c.sandbox.WriteFile(ctx, path.Join(sandbox.Home, name), content); err != nil {
			return err
		}
	}
	return nil
}

// settle waits for a moment in which the program writes nothing, but not for long.
func (c *conversationFiles) settle(ctx context.Context) error {
	var before map[string]stamp
	for range settleLooks {
		now, err := c.list(ctx)
		if errors.Is(err, errTooLarge) || len(c.folders) == 0 || (before != nil && maps.Equal(before, now)) {
			break
		} else if err != nil {
			return err
		}
		before = now
		if err := agent.Pause(ctx, settleInterval); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversationFiles) list(ctx context.Context) (map[string]stamp, error) {
	stamps, total := map[string]stamp{}, int64(0)
	for _, folder := range c.folders {
		found, err := c.sandbox.Walk(ctx, path.Join(sandbox.Home, folder))
		if sandbox.IsCode(err, sandbox.CodeTooLarge) {
			return nil, errTooLarge
		} else if err != nil && !isGone(err) {
			return nil, err
		}
		for _, file := range found {
			if !file.Mode.IsRegular() {
				continue
			}
			stamps[path.Join(folder, file.Path)] = stamp{file.Size, file.ModTime.UnixNano()}
			total += min(max(file.Size, 0), maxConversationBytes+1)
			if total > maxConversationBytes || len(stamps) > maxConversationFiles {
				return nil, errTooLarge
			}
		}
	}
	return stamps, nil
}

func (c *conversationFiles) read(ctx context.Context) (map[string][]byte, error) {
	stamps, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	files, room := map[string][]byte{}, int64(maxConversationBytes)
	for name, now := range stamps {
		if packed, ok := c.packed[name]; ok && c.seen[name] == now {
			files[name] = packed
			continue
		}
		content, err := c.sandbox.ReadFile(ctx, path.Join(sandbox.Home, name), room)
		switch {
		case isGone(err):
			continue
		case sandbox.IsCode(err, sandbox.CodeTooLarge):
			return nil, errTooLarge
		case err != nil:
			return nil, err
		}
		files[name], room = pack(content), room-int64(len(content))
	}
	c.seen = stamps
	c.packed = files
	return files, nil
}

// isGone reports whether the program has not made a path yet, or has put something else in its place.
func isGone(err error) bool {
	return slices.Contains([]sandbox.Code{sandbox.CodeNotFound, sandbox.CodeInvalid, sandbox.CodeOutside}, sandbox.CodeOf(err))
}

func pack(content []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
