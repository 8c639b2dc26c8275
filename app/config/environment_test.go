package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
)

func TestEnvironments(t *testing.T) {
	dir := t.TempDir()
	load := func(environments string) (*config.Config, error) {
		file := filepath.Join(dir, "errand.yml")
		require.NoError(t, os.WriteFile(file, []byte("data_dir: data\nenvironments: {"+environments+"}\n"), 0o600))
		return config.Load(file)
	}
	cfg, err := load("a: {repositories: [acme/shop], sqlite: shop.db}, b: {repositories: [acme/shop], postgres: {file: url}, query_rows: 5}")
	require.NoError(t, err)
	require.Equal(t, 10*time.Second, cfg.Environments["a"].QueryTime)
	require.Equal(t, 5, cfg.Environments["b"].QueryRows)
	require.Subset(t, cfg.PrivatePaths(), []string{filepath.Join(dir, "shop.db"), filepath.Join(dir, "url")})

	const byDefault = "{repositories: [acme/shop], sqlite: x, default: true}"
	for environments, problem := range map[string]string{
		"a: {sqlite: x}":                                                       "granted to nobody",
		"a: {repositories: [acme/*], sqlite: x}":                               "each repository by name",
		"a: {repositories: [acme/shop]}":                                       "either postgres",
		"a: {repositories: [acme/shop], sqlite: data/errand.db}":               "is in data_dir",
		"a: {repositories: [acme/shop], sqlite: x, query_size: 1MiB}":          "at most 256KiB",
		"a: " + byDefault + ", b: " + byDefault:                                "already has the default",
		"a: {repositories: [acme/shop], postgres: 'postgres://u:hunter2@h/d'}": "environments.a.postgres",
	} {
		_, err := load(environments)
		require.ErrorContains(t, err, problem)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAGuardedCredentialCannotAlsoBeGranted(t *testing.T) {
	const (
		database = "environments: {a: {repositories: [acme/shop], postgres: {file: url}}}\n"
		seat     = "profiles:\n  seat: {engine: copilot, program: {subscription: {credential: seat}}}\n"
	)
	file := filepath.Join(t.TempDir(), "errand.yml")
	for _, c := range []struct{ text, problem string }{
		{database + "profiles: {b: {credentials: {DB: {file: ./url}}}}", "profiles.b.credentials.DB is the connection string"},
		{database + "secrets: {DB: {file: url, repositories: [acme/shop], commands: [test]}}", "secrets.DB is the connection string"},
		{seat + "  b: {credentials: {TOKEN: {credential: seat}}}", "profiles.b.credentials.TOKEN is the Copilot subscription"},
	} {
		require.NoError(t, os.WriteFile(file, []byte(c.text), 0o600))
		_, err := config.Load(file)
		require.ErrorContains(t, err, c.problem)
	}
}
