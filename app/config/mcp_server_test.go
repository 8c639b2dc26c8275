package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
)

func TestMCPServers(t *testing.T) {
	dir := t.TempDir()
	load := func(servers string) (*config.Config, error) {
		file := filepath.Join(dir, "errand.yml")
		text := "data_dir: data\nprofiles:\n  granting: {credentials: {A: {env: GRANTED}}}\n  default: {mcp_servers: {" + servers + "}}\n"
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return config.Load(file)
	}
	cfg, err := load(`a: {url: "https://example.com/mcp?readonly=1", token: {file: token}, headers: {X-Team: {credential: team}}, tools: [get]},
    b: {run: [tracker, --stdio], credentials: {KEY: {file: key}}, tools: [get], timeout: 5s}`)
	require.NoError(t, err)
	assert.Equal(t, time.Minute, cfg.Profiles["default"].MCPServers["a"].Timeout)
	assert.Equal(t, 5*time.Second, cfg.Profiles["default"].MCPServers["b"].Timeout)
	assert.Subset(t, cfg.PrivatePaths(), []string{filepath.Join(dir, "token"), filepath.Join(dir, "key")})
	assert.Equal(t, []string{"profiles.default.mcp_servers.a.headers.X-Team"}, cfg.UsesOf("team"))

	for problem, servers := range map[string]string{
		"either url":           "a: {tools: [get]}",
		"gives the agent no":   "a: {run: [x]}",
		"no patterns":          `a: {run: [x], tools: ["*"]}`,
		"second tool called":   "a: {run: [x], tools: [b.c, b_c]}",
		"48 characters":        "a: {run: [x], tools: [" + strings.Repeat("x", 48) + "]}",
		"starts with a letter": "1a: {run: [x], tools: [get]}",
		"absolute path":        "a: {run: [bin/x], tools: [get]}",
		"where a job can":      "a: {run: [node, " + dir + "/data/workspaces/x.js], tools: [get]}",
		"use credentials":      "a: {run: [x], token: {env: T}, tools: [get]}",
		"use token or headers": "a: {url: 'https://example.com', env: {A: b}, tools: [get]}",
		"a password":           "a: {url: 'https://u:hunter2@example.com', tools: [get]}",
		"a.token":              "a: {url: 'https://example.com', token: hunter2, tools: [get]}",
		"Errand's own keys":    "a: {url: 'https://example.com', token: {env: ANTHROPIC_API_KEY}, tools: [get]}",
		"never enters":         "a: {url: 'https://example.com', token: {env: GRANTED}, tools: [get]}",
	} {
		_, err := load(servers)
		require.ErrorContains(t, err, problem)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
