//go:build slow

package installation

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/proof"
)

func keyFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, []byte(rand.Text()+rand.Text()), 0o600))
	return path
}

func TestTheSigningKeyIsSealedInTheDatabase(t *testing.T) {
	ctx, dir, url := t.Context(), t.TempDir(), clustertest.Postgres(t).NewDatabase(t)
	with := func(files ...string) Keys {
		p, err := Open(ctx, dir, Cluster{Database: store.Postgres{URL: url}, Sealing: files}, func(...string) {})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, p.Store.Close()) })
		return p.Keys
	}
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer conn.Close(ctx)
	requireSealed := func() {
		t.Helper()
		var row string
		require.NoError(t, conn.QueryRow(ctx, `SELECT i::text FROM installation i`).Scan(&row))
		require.NotContains(t, row, "PRIVATE KEY")
	}
	newest := func(keys Keys) proof.PublicKey {
		all, err := keys.All()
		require.NoError(t, err)
		return all[0]
	}
	requireSigns := func(keys Keys, want proof.PublicKey) {
		t.Helper()
		require.NoError(t, keys.Ready(ctx))
		signer, err := keys.Signer()
		require.NoError(t, err)
		require.Equal(t, want.ID(), signer.Public().ID())
		requireSealed()
	}

	_, err = Open(ctx, dir, Cluster{Database: store.Postgres{URL: url}}, func(...string) {})
	require.ErrorIs(t, err, vault.ErrNoKey)
	appKey, ownKey := keyFile(t), keyFile(t)
	with(appKey)
	requireSealed()

	// This is the row of format 9, as the migrations leave it.
	pem, err := proof.NewKeyPEM()
	require.NoError(t, err)
	old, _ := proof.ParseKey(pem)
	_, err = conn.Exec(ctx, `UPDATE installation SET signing_key = $1, public_key = ''`, string(pem))
	require.NoError(t, err)
	require.Equal(t, old.Public().ID(), newest(with()).ID())
	requireSigns(with(filepath.Join(dir, "absent"), appKey), old.Public())

	// A file of the operator's own takes over from the App's key.
	requireSigns(with(ownKey, appKey), old.Public())
	requireSigns(with(ownKey), old.Public())
	lacking := with(appKey)
	require.ErrorIs(t, lacking.Ready(ctx), vault.ErrOtherKey)
	require.Equal(t, old.Public().ID(), newest(lacking).ID())

	next, err := lacking.Rotate()
	require.NoError(t, err)
	requireSigns(lacking, next)
	all, err := lacking.All()
	require.NoError(t, err)
	require.Equal(t, []proof.PublicKey{next, old.Public()}, all)
}
