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
