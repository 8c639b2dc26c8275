package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestApplyKeepsAFileThatGitIgnores(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `git init -qb main; git config user.name a; git config user.email a@example.test
		echo .env >.gitignore; git add .; git commit -qm base
		git switch -qc errand/work; echo theirs >.env; git add -f .env; git commit -qm work
		git switch -q main; git commit -q --allow-empty -m later; echo mine >.env`)
	script.Dir = dir
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)

	_, err = checkout(dir).merge(t.Context(), "errand/work")
	require.ErrorContains(t, err, `would replace your own ".env"`)
	content, err := os.ReadFile(filepath.Join(dir, ".env"))
	require.NoError(t, err)
	assert.Equal(t, "mine\n", string(content))

	require.NoError(t, os.Remove(filepath.Join(dir, ".env")))
	_, err = checkout(dir).merge(t.Context(), "errand/work")
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, ".env"))
}
