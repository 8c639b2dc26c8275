package config

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckServe(t *testing.T) {
	c, err := Default(t.TempDir())
	require.NoError(t, err)
	err = c.CheckServe()
	assert.ErrorContains(t, err, "github.app_id is missing")
	assert.ErrorContains(t, err, "github.private_key_file: open "+c.GitHub.PrivateKeyFile)

	c.GitHub.AppID = 1
	require.NoError(t, os.WriteFile(c.GitHub.PrivateKeyFile, []byte("client secret"), 0o600))
	assert.ErrorContains(t, c.CheckServe(), "is not an RSA private key")

	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	require.NoError(t, os.WriteFile(c.GitHub.PrivateKeyFile, append([]byte("\uFEFF"), text...), 0o600))
	require.NoError(t, c.CheckServe())
	got, err := c.GitHub.PrivateKey()
	require.NoError(t, err)
	assert.Equal(t, text, got)
}

func TestWebhookSecret(t *testing.T) {
	g := GitHub{WebhookSecretFile: filepath.Join(t.TempDir(), "secret")}
	got, err := g.WebhookSecret()
	require.NoError(t, err)
	assert.Empty(t, got)
	for content, want := range map[string]string{"a b\n": "a b", "a \r\n \r\n": "a", "": "", " \n": "", "\xff\xfea\x00\r\x00\n\x00": "a"} {
		require.NoError(t, os.WriteFile(g.WebhookSecretFile, []byte(content), 0o600))
		got, err := g.WebhookSecret()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	require.NoError(t, os.WriteFile(g.WebhookSecretFile, []byte("a\x00b\x00"), 0o600))
	_, err = g.WebhookSecret()
	assert.ErrorContains(t, err, "line 1 is not UTF-8 text")

	_, err = GitHub{WebhookSecretFile: t.TempDir()}.WebhookSecret()
	assert.ErrorContains(t, err, "github.webhook_secret_file")
}

func TestModelKey(t *testing.T) {
	m := Model{Provider: ProviderOpenAI, APIKeyEnv: "SAMPLE_MODEL_KEY"}
	t.Setenv(m.APIKeyEnv, " value\n")
	key, err := m.Key()
	require.NoError(t, err)
	assert.Equal(t, "value", key)

	t.Setenv(m.APIKeyEnv, "")
	_, err = m.Key()
	assert.ErrorContains(t, err, "the variable SAMPLE_MODEL_KEY is not set")
	m.Provider = ProviderCompatible
	_, err = m.Key()
	assert.NoError(t, err)
}

func TestSourceRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	for content, want := range map[string]string{"one\ntwo\n": "one\ntwo", "\n": ""} {
		t.Setenv("SAMPLE_TOKEN", content)
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		for _, source := range []Source{{Env: "SAMPLE_TOKEN"}, {File: file}} {
			got, err := source.Read()
			assert.Equal(t, want, got)
			assert.Equal(t, want == "", err != nil)
		}
	}
}

func TestSecretsFor(t *testing.T) {
	t.Setenv("HOME", "/home/operator")
	c := parse(t, fullExample)
	assert.Equal(t, map[string][]string{"setup": {"DEPLOY", "MIRROR"}, "test": {"DEPLOY", "MIRROR"}},
		c.SecretsFor("owner/NAME"))
	assert.Equal(t, map[string][]string{"setup": {"MIRROR"}, "test": {"MIRROR"}}, c.SecretsFor("owner/other"))
	for _, repository := range []string{"stranger/name", "owner2/name", "owner", ""} {
		assert.Empty(t, c.SecretsFor(repository))
	}
}

func TestSandboxIDs(t *testing.T) {
	for user, want := range map[string][2]int{"": {0, 0}, "1500": {1500, 1500}, "1500:20": {1500, 20}} {
		uid, gid, err := Sandbox{User: user}.IDs()
		require.NoError(t, err)
		assert.Equal(t, want, [2]int{uid, gid})
	}
	for _, user := range []string{"root", "1500:0", "no-such-user"} {
		_, _, err := Sandbox{User: user}.IDs()
		assert.ErrorContains(t, err, "sandbox.user")
	}
}
