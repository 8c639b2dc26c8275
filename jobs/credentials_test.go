package jobs

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
)

func openWith(t *testing.T, config Config) (*Service, *Client) {
	config.Log = slog.New(slog.DiscardHandler)
	service, err := Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, service.Close()) })
	return service, service.As(command.Operator())
}

func TestACredentialIsEncryptedSharedAndBackedUp(t *testing.T) {
	const first, second = "the-first-value", "the-second-value"
	ctx, dir := t.Context(), t.TempDir()
	server, _ := openWith(t, Config{DataDir: dir})
	_, commandLine := openWith(t, Config{DataDir: dir})
	require.NoError(t, commandLine.AddCredential(ctx, "token", first))
	require.True(t, command.Refused(commandLine.AddCredential(ctx, "token", second), command.Conflict))
	require.NoError(t, commandLine.RotateCredential(ctx, "token", second))

	value, err := server.CredentialValue(ctx, "token")
	require.NoError(t, err)
	require.Equal(t, second, value)
	require.Equal(t, "[redacted]", server.Redact(second))
	files, err := filepath.Glob(filepath.Join(dir, "errand.db*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		require.False(t, strings.Contains(string(content), first) || strings.Contains(string(content), second), file)
	}

	archive, elsewhere := filepath.Join(t.TempDir(), "backup.tar.gz"), t.TempDir()
	_, err = BackUp(ctx, dir, Cluster{}, archive, "test")
	require.NoError(t, err)
	_, err = Restore(ctx, archive, elsewhere)
	require.NoError(t, err)
	restored, _ := openWith(t, Config{DataDir: elsewhere})
	value, err = restored.CredentialValue(ctx, "token")
	require.NoError(t, err)
	require.Equal(t, second, value)

	require.NoError(t, commandLine.RemoveCredential(ctx, "token"))
	_, err = server.CredentialValue(ctx, "token")
	require.ErrorContains(t, err, "errand credentials add token")
}

func TestACredentialOpensOnlyWithItsKeyAndName(t *testing.T) {
	ctx, dir, otherKey := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "key")
	service, client := openWith(t, Config{DataDir: dir})
	require.NoError(t, client.AddCredential(ctx, "model", "a-model-key"))

	other, otherClient := openWith(t, Config{DataDir: dir, CredentialsKeyFile: otherKey})
	_, err := other.CredentialValue(ctx, "model")
	require.ErrorContains(t, err, "a key that this server lacks")
	require.NoError(t, os.WriteFile(otherKey, []byte(strings.Repeat("ab", 32)), 0o600))
	require.ErrorContains(t, otherClient.AddCredential(ctx, "second", "value"), "another key than this server's")

	sealed, err := service.store.Credential(ctx, "model")
	require.NoError(t, err)
	require.NoError(t, service.store.Do(ctx, func(tx *store.Tx) error { return tx.AddCredential("granted", sealed.Sealed) }))
	_, err = service.CredentialValue(ctx, "granted")
	require.ErrorContains(t, err, "is damaged")
}

func TestBadCredentialsAreRefused(t *testing.T) {
	ctx := t.Context()
	service, client := openWith(t, Config{DataDir: t.TempDir()})
	for name, value := range map[string]string{"Pasted_SECRET": "x", "a": " \n", "b": "\x00", "c": strings.Repeat("x", MaxCredentialBytes+1)} {
		err := client.AddCredential(ctx, name, value)
		require.True(t, command.Refused(err, command.Invalid), name)
		require.NotContains(t, err.Error(), "Pasted")
	}
	require.True(t, command.Refused(client.RotateCredential(ctx, "absent", "x"), command.NotFound))
	require.True(t, command.Refused(service.As(command.User(1, "maintainer")).AddCredential(ctx, "a", "x"), command.Forbidden))
}
