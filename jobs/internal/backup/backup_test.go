package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

type dataFolder struct {
	dir   string
	store *store.Store
	blobs *blob.Disk
}

func open(t *testing.T, dir string) dataFolder {
	_, err := keyring.Open(dir, func(...string) {})
	require.NoError(t, err)
	blobs, err := blob.OpenDisk(filepath.Join(dir, "blobs"))
	require.NoError(t, err)
	db, err := store.Open(t.Context(), filepath.Join(dir, database))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return dataFolder{dir, db, blobs}
}

// converse replaces the job's conversation, in the order that a running job does.
func (in dataFolder) converse(ctx context.Context, id string) error {
	earlier, key := "", "threads/one/conversation-"+job.NewID()
	if err := blob.Write(ctx, in.blobs, key, []byte(key)); err != nil {
		return err
	}
	_, err := in.store.Update(ctx, id, func(record *job.Record) error {
		earlier = record.Thread.Conversation
		record.Thread.Conversation = key
		return nil
	})
	if err != nil || earlier == "" {
		return err
	}
	return in.blobs.Delete(ctx, earlier)
}

func TestABackupOfABusyServerHasTheBlobsThatItsDatabaseNames(t *testing.T) {
	t.Parallel()
	live := open(t, t.TempDir())
	place := job.Place{Repo: job.Repo{Name: "widgets", Folder: "/widgets"}}
	record := job.NewThread(place, time.Now())
	require.NoError(t, record.Start(job.Order{Kind: job.Fix, Requester: job.Operator, Place: place}))
	require.NoError(t, live.store.Do(t.Context(), func(tx *store.Tx) error { return tx.Save(record) }))
	require.NoError(t, live.converse(t.Context(), record.Job.ID))

	busy, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	defer func() { stop(); <-stopped }()
	go func() {
		defer close(stopped)
		for busy.Err() == nil && assert.NoError(t, live.converse(t.Context(), record.Job.ID)) {
			time.Sleep(time.Millisecond)
		}
	}()
	for range 5 {
		file, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
		_, err := Create(t.Context(), live.dir, file, "test")
		require.NoError(t, err)
		_, err = Restore(t.Context(), file, dir)
		require.NoError(t, err)
		restored := open(t, dir)
		saved, err := restored.store.Job(t.Context(), record.Job.ID)
		require.NoError(t, err)
		content, err := blob.Read(t.Context(), restored.blobs, saved.Thread.Conversation)
		require.NoError(t, err)
		require.Equal(t, saved.Thread.Conversation, string(content))
	}
}

func TestARestoreRevivesNoTokenAndNoSession(t *testing.T) {
	t.Parallel()
	live, ctx := open(t, t.TempDir()), t.Context()
	file, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
	require.NoError(t, live.store.Do(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.AddToken(store.Token{ID: "leaked", Login: "maintainer"}, "hash of leaked"),
			tx.AddToken(store.Token{ID: "expired", Login: "maintainer", Expires: time.Now().Add(-time.Hour)}, "hash of expired"),
			tx.AddSession(store.BrowserSession, "hash of cookie", store.Holder{Login: "maintainer"}, time.Hour),
		)
	}))
	_, err := Create(ctx, live.dir, file, "test")
	require.NoError(t, err)

	summary, err := Restore(ctx, file, dir)
	require.NoError(t, err)
	assert.EqualValues(t, 1, summary.Revoked)
	restored := open(t, dir).store
	token, err := restored.TokenWithHash(ctx, "hash of leaked")
	require.NoError(t, err)
	assert.NotZero(t, token.Revoked)
	_, err = restored.Session(ctx, store.BrowserSession, "hash of cookie")
	require.ErrorIs(t, err, store.ErrNotFound)
	events, err := restored.Events(ctx, "")
	require.NoError(t, err)
	require.Len(t, events, 1)
	assert.Equal(t, "all 1, because a backup was restored", events[0].Detail)

	token, err = live.store.TokenWithHash(ctx, "hash of leaked")
	require.NoError(t, err)
	assert.Zero(t, token.Revoked, "making a backup revokes nothing")
}

func TestAnInterruptedBackupLeavesNoFile(t *testing.T) {
	t.Parallel()
	live, out := open(t, t.TempDir()), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Create(ctx, live.dir, filepath.Join(out, "backup"), "test")
	require.ErrorIs(t, err, context.Canceled)
	_, err = Create(t.Context(), t.TempDir(), filepath.Join(out, "backup"), "test")
	require.ErrorContains(t, err, "nothing to back up")
	left, err := os.ReadDir(out)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// rewrite returns an archive with one entry changed, or dropped if edit gives it no name.
func rewrite(t *testing.T, good []byte, name string, edit func(*tar.Header, []byte) []byte) []byte {
	in, err := gzip.NewReader(bytes.NewReader(good))
	require.NoError(t, err)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	from, to := tar.NewReader(in), tar.NewWriter(zipped)
	for header, err := from.Next(); err == nil; header, err = from.Next() {
		content, err := io.ReadAll(from)
		require.NoError(t, err)
		if header.Name == name {
			content = edit(header, content)
		}
		header.Size = int64(len(content))
		if header.Name != "" {
			require.NoError(t, to.WriteHeader(header))
			_, err = to.Write(content)
			require.NoError(t, err)
		}
	}
	require.NoError(t, to.Close())
	require.NoError(t, zipped.Close())
	return out.Bytes()
}

func TestABadBackupRestoresNothing(t *testing.T) {
	t.Parallel()
	const patch = "blobs/jobs/one/changes.patch"
	live, file := open(t, t.TempDir()), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, blob.Write(t.Context(), live.blobs, "jobs/one/changes.patch", []byte("a patch")))
	_, err := Create(t.Context(), live.dir, file, "test")
	require.NoError(t, err)
	good, err := os.ReadFile(file)
	require.NoError(t, err)
	replaced := func(name, content string) []byte {
		return rewrite(t, good, name, func(*tar.Header, []byte) []byte { return []byte(content) })
	}
	renamed := func(name string) []byte {
		return rewrite(t, good, patch, func(h *tar.Header, content []byte) []byte { h.Name = name; return content })
	}
	linked := rewrite(t, good, patch, func(h *tar.Header, _ []byte) []byte {
		h.Typeflag = tar.TypeSymlink
		h.Linkname = ".."
		return nil
	})

	for name, bad := range map[string]struct {
		content []byte
		message string
	}{
		"not an archive": {[]byte("data_dir: ./data"), "not a file that `errand backup` wrote"},
		"half of it":     {good[:len(good)/2], "cut short"},
		"no trailer":     {good[:len(good)-4], "cut short"},
		"newer":          {replaced(headerName, `{"format": 2, "errand_version": "v9"}`), `Errand "v9" or later`},
		"altered":        {replaced(patch, "another"), "does not match its checksum"},
		"a file missing": {renamed(""), "is missing"},
		"a way out":      {renamed("blobs/jobs/../../../../outside"), "which no backup does"},
		"a link":         {linked, "which no backup does"},
	} {
		t.Run(name, func(t *testing.T) {
			file, parent := filepath.Join(t.TempDir(), "backup"), t.TempDir()
			require.NoError(t, os.WriteFile(file, bad.content, 0o600))
			_, err := Restore(t.Context(), file, filepath.Join(parent, "data"))
			require.ErrorContains(t, err, bad.message)
			assert.NoFileExists(t, filepath.Join(parent, "outside"))
			left, err := os.ReadDir(filepath.Join(parent, "data"))
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}
