package stage_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestEachRoleKeepsItsOwnConversation(t *testing.T) {
	const other job.Role = "other"
	j, ctx := stagetest.New(t, job.Fix, nil), t.Context()
	commit := func(change func(*job.Record)) error { j.Change(change); return nil }
	read := func(role job.Role) string {
		state, err := j.ReadConversation(ctx, role)
		require.NoError(t, err)
		return string(state)
	}
	require.NoError(t, j.SaveConversation(ctx, job.Author, []byte("the author's"), commit))
	assert.Empty(t, read(other))
	require.NoError(t, j.SaveConversation(ctx, other, []byte("first"), commit))
	first := j.Conversation(other)

	refused := errors.New("the lease is lost")
	require.ErrorIs(t, j.SaveConversation(ctx, other, []byte("unsaved"), func(func(*job.Record)) error { return refused }), refused)
	assert.Equal(t, "first", read(other))

	require.NoError(t, j.SaveConversation(ctx, other, []byte("second"), commit))
	assert.Equal(t, "second", read(other))
	assert.True(t, blob.Missing(ctx, j.Blobs, first))

	j.Change(func(record *job.Record) { require.NoError(t, record.Cancel(job.Stop{Reason: job.CancelAsked})) })
	j.Change(func(record *job.Record) { require.NoError(t, record.Retry(job.Operator, "")) })
	assert.Equal(t, "the author's", read(job.Author))
	assert.Empty(t, read(other))
}
