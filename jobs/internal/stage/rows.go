package stage

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
)

// RowsKey is where the values that a thread's agent has seen are kept, for as long as its conversation is.
func RowsKey(threadID string) string { return "threads/" + threadID + "/database-values.json" }

// SeenRows reads the values from a database that a thread's agent has been shown.
func SeenRows(ctx context.Context, blobs blob.Store, thread *job.Thread, into *database.Seen) error {
	if !thread.Queried {
		return nil
	}
	if err := blob.ReadJSON(ctx, blobs, RowsKey(thread.ID), into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// withoutRows masks a log. It sees one write at a time, which is whole for the agent's words and calls.
type withoutRows struct {
	io.WriteCloser
	rows *database.Seen
}

func (w withoutRows) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.WriteCloser, w.rows.Mask(string(text)))
	return len(text), err
}
