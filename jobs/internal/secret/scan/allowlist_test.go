package scan

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
)

func treeOf(pairs ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		tree[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return tree
}

func TestARepositorysAllowlist(t *testing.T) {
	token := npmToken("sample")
	content := []byte("import os\nSAMPLE = \"" + token + "\"  # made up\n")
	with := func(settings string) fstest.MapFS { return treeOf(settingsFile, settings) }
	for name, c := range map[string]struct {
		tree    fstest.MapFS
		allowed bool
	}{
		"no files":          {treeOf(), false},
		"only own rules":    {with("[[rules]]\nid = 'own'\nregex = 'x'"), false},
		"path":              {with("[allowlist]\npaths = ['''^tests/''']"), true},
		"other path":        {with("[allowlist]\npaths = ['''^docs/''']"), false},
		"secret":            {with("[[allowlists]]\nregexes = ['^" + token + "$']"), true},
		"not in the secret": {with("[[allowlists]]\nregexes = ['made up']"), false},
		"line":              {with("[[allowlists]]\nregexTarget = 'line'\nregexes = ['^SAMPLE.*made up$']"), true},
		"stop word":         {with("[allowlist]\nstopwords = ['" + strings.ToUpper(token[6:14]) + "']"), true},
		"both":              {with("[[allowlists]]\ncondition = 'AND'\npaths = ['py$']\nregexes = ['^npm']"), true},
		"one of both":       {with("[[allowlists]]\ncondition = 'AND'\npaths = ['go$']\nregexes = ['^npm']"), false},
		"an older commit":   {with("[[allowlists]]\ncondition = 'and'\npaths = ['py$']\ncommits = ['abc']"), false},
		"this rule":         {with("[[rules]]\nid = 'npm-access-token'\n[[rules.allowlists]]\npaths = ['py$']"), true},
		"another rule":      {with("[[rules]]\nid = 'jwt'\n[rules.allowlist]\npaths = ['py$']"), false},
		"another target":    {with("[[allowlists]]\ntargetRules = ['jwt']\npaths = ['py$']"), false},
		"disabled":          {with("[extend]\nuseDefault = true\ndisabledRules = ['npm-access-token']"), true},
		"extended":          {treeOf(settingsFile, "[extend]\npath = './ci/leaks.toml'", "ci/leaks.toml", "[allowlist]\npaths = ['py$']"), true},
		"extends itself":    {with("[extend]\npath = '.gitleaks.toml'"), false},
		"fingerprint":       {treeOf(fingerprintsFile, "# samples\r\ntests/a.py:npm-access-token:2\r\n"), true},
		"another line":      {treeOf(fingerprintsFile, "tests/a.py:npm-access-token:1\n"), false},
		"another commit's":  {treeOf(fingerprintsFile, "abc123:tests/a.py:npm-access-token:2\n"), false},
	} {
		allowlist, err := ReadAllowlist(c.tree)
		require.NoError(t, err, name)
		assert.Equal(t, c.allowed, len(New(redact.New()).Allowing(allowlist).Scan("tests/a.py", content)) == 0, name)
	}
}

func TestNoAllowlistCoversTheServersSecrets(t *testing.T) {
	own := npmToken("own")
	allowlist, err := ReadAllowlist(treeOf(
		settingsFile, "[extend]\ndisabledRules = ['"+KnownRule+"']\n[allowlist]\npaths = ['.']\nregexes = ['.']",
		fingerprintsFile, "a.go:"+KnownRule+":1"))
	require.NoError(t, err)
	assert.Equal(t, []Finding{{KnownRule, "a.go", 1}}, New(redact.New(own)).Allowing(allowlist).Scan("a.go", []byte(own)))
}

func TestBrokenSettingsAllowNothingAndSayWhy(t *testing.T) {
	for broken, want := range map[string]string{
		"[[allowlists":                        "read .gitleaks.toml",
		"[[allowlists]]\nregexes = ['(']":     "missing closing )",
		"[[allowlists]]\ncondition = 'XOR'":   "neither AND nor OR",
		"[[allowlists]]\nregexTarget = 'all'": "not secret, match or line",
	} {
		allowlist, err := ReadAllowlist(treeOf(settingsFile, "[[allowlists]]\npaths = ['.']\n"+broken))
		require.ErrorContains(t, err, want)
		assert.Len(t, New(redact.New()).Allowing(allowlist).Scan("a.rb", []byte(npmToken("a"))), 1)
	}
}

func FuzzReadAllowlist(f *testing.F) {
	f.Add("[extend]\npath = 'x'\n[[rules]]\nid = 'a'\n[[rules.allowlists]]\ncondition = 'AND'\nregexes = ['a+']\nstopwords = ['(']")
	f.Fuzz(func(t *testing.T, settings string) {
		allowlist, err := ReadAllowlist(treeOf(settingsFile, settings))
		exempt := allowlist.exempts(report.Finding{RuleID: "a", File: "a", Secret: "a", Match: "a", Line: "a"})
		require.False(t, exempt && err != nil)
	})
}

func TestAnEditInALargeFileIsFoundAtItsLine(t *testing.T) {
	half := strings.Repeat("filler\n", 500_000)
	old := npmToken("old") + "\n"
	found := New(redact.New()).ScanChange("big.txt", []byte(old+half+half), []byte(old+half+npmToken("new")+"\n"+half))
	assert.Equal(t, []Finding{{"npm-access-token", "big.txt", 500_002}}, found)
}
