package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/errand-bot/errand/jobs/policy"
)

const testFile = "/etc/errand/errand.yml"

const fullExample = `data_dir: ../state   # a comment, café
listen: ":0"
workers: 2
github: {app_id: 1234, web_url: "https://git.example/", mode: poll, poll_interval: 1m30s}
model:
  provider: openai-compatible
  name: 1.10
  base_url: http://127.0.0.1:8000/v1/
  prices: {input: 0, output: $2.50, cache_read: 0.000001}
sandbox:
  toolchains: [~/sdk, /opt/node/]
  mounts: false
  workspace: shared
limits:
  job_usd: 250
  unpriced_tokens: 5_000_000
  repair_rounds: 0
  sandbox_memory: 1.5 GiB
  sandbox_cpus: 0.5
  change_size: 10MB
  question_timeout: 20d 12h
gates: {allow_create: false}
egress:
  presets: []
  builtin_hosts: false
  hosts: ["*.example.com", "example.com:8443", "[::1]:80"]
  private_addresses: [10.0.0.0/8, mirror.internal]
  registries:
    - {url: "https://mirror.example/npm", username: errand, file: npm-password}
secrets:
  DEPLOY: {env: DEPLOY_TOKEN, repositories: [Owner/name], commands: &both [setup, test]}
  MIRROR:
    file: mirror-token
    repositories: [owner/*]
    commands: *both
protected_paths: []
publish: approve
`

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse(testFile, []byte(text), presets...)
	require.NoError(t, err)
	return c
}

func TestEmptyMeansDefault(t *testing.T) {
	want, err := Default("/etc/errand", presets...)
	require.NoError(t, err)
	assert.Empty(t, want.File)
	assert.Equal(t, "/etc/errand/data", want.DataDir)
	assert.Equal(t, policy.Gates{AllowCreate: true, DeleteAfterRun: true, RequireVerifiedEgress: true, AllowAgent: true}, want.Gates)
	want.File = testFile
	for _, text := range []string{
		"", "# nothing\n", "---\n", "{}", "%YAML 1.2\n---\nworkers: 4\n", "github:\nworkers:\negress:\n  presets:\n",
		`database: ""`,
	} {
		assert.Equal(t, want, parse(t, text), "%q", text)
	}
}

func TestFullExample(t *testing.T) {
	t.Setenv("HOME", "/home/operator")
	c := parse(t, fullExample)
	assert.Equal(t, "/etc/state", c.DataDir)
	assert.Equal(t, 90*time.Second, c.GitHub.PollInterval)
	assert.Equal(t, Model{
		Provider: ProviderCompatible, Name: "1.10", BaseURL: "http://127.0.0.1:8000/v1",
		Prices: &Prices{Output: 2.5, CacheRead: 0.000001},
	}, c.Model)
	sandbox := defaultSandbox("linux")
	sandbox.Toolchains = []string{"/home/operator/sdk", "/opt/node"}
	sandbox.Workspace = "shared"
	sandbox.Mounts = false
	assert.Equal(t, sandbox, c.Sandbox)

	limits := fixedDefaults().Limits
	limits.JobUSD = 250
	limits.MaxBudgetUSD = 250
	limits.UnpricedTokens = 5e6
	limits.RepairRounds = 0
	limits.SandboxMemory = 3 << 29
	limits.SandboxCPUs = 0.5
	limits.ChangeSize = 1e7
	limits.QuestionTimeout = 492 * time.Hour
	limits.MaxQuestionTimeout = 492 * time.Hour
	assert.Equal(t, limits, c.Limits)

	assert.Equal(t, policy.Gates{DeleteAfterRun: true, RequireVerifiedEgress: true, AllowAgent: true}, c.Gates)
	assert.Empty(t, c.Egress.Presets)
	assert.False(t, c.Egress.BuiltinHosts)
	assert.Empty(t, c.ProtectedPaths)
	assert.Equal(t, []string{
		"/etc/errand/app.pem", "/etc/errand/client-secret", testFile, "/etc/errand/mirror-token", "/etc/errand/npm-password",
		"/etc/errand/webhook-secret", "/etc/state",
	}, c.PrivatePaths())
}

func TestPrintedSettingsReadBack(t *testing.T) {
	t.Setenv("HOME", "/home/operator")
	t.Setenv("DEPLOY_TOKEN", "the-value")
	for _, text := range []string{"", fullExample, "egress: {max_mode: closed}", "limits: {revert_time: 0s}"} {
		c := parse(t, text)
		printed, err := c.YAML()
		require.NoError(t, err)
		assert.Equal(t, c, parse(t, string(printed)))
		assert.Contains(t, string(printed), "\n  sandbox_disk: 20GiB\n")
		assert.Contains(t, string(printed), "\n  keep_workspaces: 14d\n")
		assert.NotContains(t, string(printed), "the-value")
	}
}

func TestEncodingsReadTheSame(t *testing.T) {
	t.Setenv("HOME", "/home/operator")
	crlf := strings.ReplaceAll(fullExample, "\n", "\r\n")
	texts := []string{crlf, strings.ReplaceAll(fullExample, "\n", "\r"), "\uFEFF" + fullExample}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		texts = append(texts, text)

		_, err = Parse(testFile, []byte(text[2:]), presets...)
		assert.ErrorContains(t, err, "save the file as UTF-8", "with no mark, nothing is guessed")
	}
	for _, text := range texts {
		assert.Equal(t, parse(t, fullExample), parse(t, text))
	}
}

func TestAddressesFollowOneAnother(t *testing.T) {
	public := []string{"https://api.github.com", "https://github.com", "https://api.github.com/graphql"}
	server := []string{"https://git.example/api/v3", "https://git.example", "https://git.example/api/graphql"}
	cloud := []string{"https://api.acme.ghe.com", "https://acme.ghe.com", "https://api.acme.ghe.com/graphql"}
	for settings, want := range map[string][]string{
		"mode: poll":                           public,
		"api_url: https://api.github.com/":     public,
		"api_url: https://git.example/api/v3/": server,
		"web_url: https://git.example":         server,
		"api_url: https://api.acme.ghe.com":    cloud,
		"web_url: https://acme.ghe.com":        cloud,
		"api_url: http://127.0.0.1:9":          {"http://127.0.0.1:9", "http://127.0.0.1:9", "http://127.0.0.1:9/graphql"},
		"graphql_url: https://git.example/q":   {public[0], public[1], "https://git.example/q"},
	} {
		g := parse(t, "github:\n  "+settings).GitHub
		assert.Equal(t, want, []string{g.APIURL, g.WebURL, g.GraphQLURL}, settings)
	}
	m := parse(t, "model: {provider: openai}").Model
	assert.Equal(t, []string{"https://api.openai.com/v1", "OPENAI_API_KEY"}, []string{m.BaseURL, m.APIKeyEnv})
}

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Load("conf/errand.yml")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.Mkdir("conf", 0o755))
	require.NoError(t, os.WriteFile("conf/errand.yml", []byte("#"+strings.Repeat("x", MaxFileSize-1)), 0o644))
	c, err := Load("conf/errand.yml")
	require.NoError(t, err)
	want, err := filepath.Abs("conf/data")
	require.NoError(t, err)
	assert.Equal(t, want, c.DataDir)

	require.NoError(t, os.Truncate("conf/errand.yml", 1<<30))
	_, err = Load("conf/errand.yml")
	assert.ErrorContains(t, err, "conf/errand.yml: the file is larger than 256 KB")
}

func TestIsOperatorFile(t *testing.T) {
	for text, want := range map[string]bool{
		fullExample: true, "wrokers: 4": true, "{listen: x}": true, "model: [": true, "gates: {}\nshell: true": true,
		"base: dev": false, "comands: {}": false, "setup: [\npublish: auto": false, "\uFEFFtest_files: []\r\n": false,
	} {
		assert.Equal(t, want, IsOperatorFile("errand.yml", []byte(text)), text)
		assert.False(t, IsOperatorFile(".github/errand.yml", []byte(text)), text)
	}
	assert.True(t, IsOperatorFile("errand.yml", []byte("publish: auto")))
	assert.False(t, IsOperatorFile("x/.github/errand.yml", []byte("publish: auto")))
}

func TestManualHasEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	var check func(section reflect.Type)
	check = func(section reflect.Type) {
		for _, s := range settingsOf(section) {
			assert.Regexp(t, "[`.]"+s.name+"[`.]", string(manual))
			inner := s.Type
			if kind := inner.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
				inner = inner.Elem()
			}
			if inner.Kind() == reflect.Struct {
				check(inner)
			}
		}
	}
	check(reflect.TypeFor[Config]())

	documented := "limits:\n"
	for _, name := range namesOf(reflect.TypeFor[Limits]()) {
		_, row, _ := strings.Cut(string(manual), "| `"+name+"` | `")
		value, _, _ := strings.Cut(row, "`")
		require.NotEmpty(t, value, name)
		documented += "  " + name + ": " + value + "\n"
	}
	assert.Equal(t, fixedDefaults().Limits, parse(t, documented).Limits)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullExample, "a: &a [*a]", "? [a]\n: b", "workers: !!int 4", "model: |\n  x\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		IsOperatorFile(testFile, data)
		if _, err := Parse(testFile, data); err != nil {
			require.True(t, strings.HasPrefix(err.Error(), testFile+":"), err)
		}
	})
}

var presets = []string{"go", "npm", "pypi", "cargo"}
