package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/sandbox"
)

func TestWhatFetchingToolchainsNeeds(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	check := func(fetch bool) string {
		cfg := &config.Config{Sandbox: config.Sandbox{FetchToolchains: fetch}}
		return findings(t, func(r Report) { checkFetching(t.Context(), cfg, leakyBox{}, sandbox.Traits{Name: "docker"}, r) })
	}
	install := func(help string) {
		require.NoError(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\necho "+help), 0o755))
	}
	assert.Contains(t, check(false), "ok toolchains: none is fetched")
	assert.Contains(t, check(true), "warn toolchains: micromamba is not on the server's PATH")
	install("--yes")
	assert.Contains(t, check(true), "micromamba self-update")
	install("--yes --skip-run-link-scripts")
	assert.Contains(t, check(true), "warn toolchains: a sandbox on docker shows no glibc")
}
