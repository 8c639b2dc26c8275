package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// maxArchiveOverhead is the room for an archive's names and modes, beside the content of its files.
const maxArchiveOverhead = 2 << 30

// Scope is the files that a snapshot is about. Its paths are absolute, and under Root or Home.
type Scope struct {
	// Folders that do not exist are passed over. One may lie inside a path that is excluded.
	Folders []string
	// Exclude are paths that a snapshot leaves out, and that a restore never writes.
	Exclude []string
	// Marks is the file in which [Sandbox.Mark] keeps its record.
	Marks string
	// MaxBytes bounds the content of a snapshot's files, of which the largest are left out first. Zero is no bound.
	MaxBytes int64
}

func (s Scope) request(op wire.Op) wire.Request {
	return wire.Request{Op: op, Folders: s.Folders, Exclude: s.Exclude, Path: []byte(s.Marks), Max: cmp.Or(s.MaxBytes, math.MaxInt64/2)}
}

// Archived sums up a snapshot, in the guest's words.
type Archived struct {
	// Entries counts the files, folders, links and deletions.
	Entries int
	// LeftOut counts what was too large or could not be read, and Examples names a few of those.
	LeftOut  int
	Examples []string
}

// Mark records the state of the files, so that later snapshots hold only what differs from it.
func (s *Sandbox) Mark(ctx context.Context, scope Scope) error {
	_, err := s.ask(ctx, scope.request(wire.OpMark))
	return err
}

// Snapshot writes an archive of what has changed since the mark, or of everything if there is none: content, modes,
// folders, symbolic links and deletions.
func (s *Sandbox) Snapshot(ctx context.Context, scope Scope, w io.Writer) (Archived, error) {
	request := scope.request(wire.OpSnapshot)
	room := request.Max + maxArchiveOverhead
	// Once a write has failed the rest is still read, so that the guest is not left blocked.
	var failed error
	reply, err := s.download(ctx, request, func(c *call, data []byte) error {
		room -= int64(len(data))
		if room < 0 {
			return c.broken(errors.New("the guest sent a snapshot that is over its limit"))
		}
		if failed == nil {
			_, failed = w.Write(data)
		}
		return nil
	})
	return Archived(reply.Archive), cmp.Or(failed, err)
}

// Restore applies a snapshot to files that are as they were at its mark. Whatever the archive holds, it follows no
// link and writes nothing outside the scope. One that is malformed is CodeInvalid, and may have been applied in part.
func (s *Sandbox) Restore(ctx context.Context, scope Scope, archive io.Reader) error {
	return s.upload(ctx, scope.request(wire.OpRestore), archive)
}
