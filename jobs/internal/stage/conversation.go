package stage

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
)

// ReadConversation returns the saved state of a role's conversation, or nil if it has yet to begin.
func (r *Run) ReadConversation(ctx context.Context, role job.Role) ([]byte, error) {
	key := r.Conversation(role)
	if key == "" {
		return nil, nil
	}
	return blob.Read(ctx, r.Blobs, key)
}

// SaveConversation stores a new state of a role's conversation. Commit must save the change that it is given, with
// whatever has to match that state after a restart. The earlier state is deleted only once it has.
func (r *Run) SaveConversation(ctx context.Context, role job.Role, state []byte, commit func(change func(*job.Record)) error) error {
	earlier := r.Conversation(role)
	key := "threads/" + r.Thread.ID + "/conversation-" + job.NewID()
	if err := blob.Write(ctx, r.Blobs, key, state); err != nil {
		return err
	}
	if err := commit(func(record *job.Record) { record.SetConversation(role, key) }); err != nil {
		return err
	}
	if earlier != "" {
		r.DeleteBlob(ctx, earlier)
	}
	return nil
}
