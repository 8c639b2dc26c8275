package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/golang-jwt/jwt/v4"

	"github.com/errand-bot/errand/jobs/repopattern"
	"github.com/errand-bot/errand/jobs/textfile"
)

// CheckServe reports all that `errand serve` needs of GitHub's settings and lacks. No other command needs them.
func (c *Config) CheckServe() error {
	var idErr error
	if c.GitHub.AppID == 0 {
		idErr = errors.New("github.app_id is missing; copy the App ID from the App's settings page")
	}
	_, keyErr := c.GitHub.PrivateKey()
	_, webhookErr := c.GitHub.WebhookSecret()
	_, clientErr := c.GitHub.ClientSecret()
	missing := []error{idErr, keyErr, webhookErr, clientErr}
	for i, err := range missing {
		if err != nil {
			missing[i] = fmt.Errorf("%s: %w", cmp.Or(c.File, "no errand.yml"), err)
		}
	}
	return errors.Join(missing...)
}

// PrivateKey reads the App's key as PEM, having checked that it is one.
func (g GitHub) PrivateKey() ([]byte, error) {
	const fix = "generate a private key on the App's settings page and save it there"
	if g.PrivateKeyFile == "" {
		return nil, errors.New("github.private_key_file is empty; name a file, " + fix)
	}
	text, err := readSecretFile(g.PrivateKeyFile)
	if err != nil {
		return nil, fmt.Errorf("github.private_key_file: %w; %s", err, fix)
	}
	key := []byte(text + "\n")
	if _, err := jwt.ParseRSAPrivateKeyFromPEM(key); err != nil {
		return nil, fmt.Errorf("github.private_key_file: %s is not an RSA private key in PEM; %s", g.PrivateKeyFile, fix)
	}
	return key, nil
}

// WebhookSecret returns "" if the file is absent or blank. The webhook route must then be closed.
func (g GitHub) WebhookSecret() (string, error) {
	return readOptionalSecret("github.webhook_secret_file", g.WebhookSecretFile)
}

// ClientSecret returns "" if the file is absent or blank. Nobody can then sign in with GitHub.
func (g GitHub) ClientSecret() (string, error) {
	return readOptionalSecret("github.client_secret_file", g.ClientSecretFile)
}

func readOptionalSecret(key, path string) (string, error) {
	secret, err := readSecretFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w; make it a file that Errand's user can read", key, err)
	}
	return secret, nil
}

// Key reads the model's key from its variable. For a compatible server it may be "".
func (m Model) Key() (string, error) {
	key := strings.TrimSpace(os.Getenv(m.APIKeyEnv))
	if key == "" && m.Provider != ProviderCompatible {
		return "", fmt.Errorf("the variable %s is not set; put the model's API key in it, or name another "+
			"variable in model.api_key_env", m.APIKeyEnv)
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", fmt.Errorf("the variable %s has more than one line; put only the model's API key in it", m.APIKeyEnv)
	}
	return key, nil
}

// Read returns a credential that is in a variable or a file. It is never empty.
func (s Source) Read() (string, error) {
	if s.Env != "" {
		value := strings.TrimRight(os.Getenv(s.Env), "\r\n")
		if value == "" {
			return "", fmt.Errorf("the variable %s is not set; put the credential in it", s.Env)
		}
		return value, nil
	}
	value, err := readSecretFile(s.File)
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", s.File)
	}
	if err != nil {
		return "", fmt.Errorf("%w; put the credential in that file", err)
	}
	return value, nil
}

// SecretsFor maps each command of the repository "owner/name" to the names of the secrets granted to it.
func (c *Config) SecretsFor(repository string) map[string][]string {
	granted := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		if secret := c.Secrets[name]; repopattern.MatchAny(secret.Repositories, repository) {
			for _, command := range secret.Commands {
				granted[command] = append(granted[command], name)
			}
		}
	}
	return granted
}

// readSecretFile drops what editors and shells add: a byte order mark, UTF-16 and white space at the end.
func readSecretFile(path string) (string, error) {
	data, err := readCapped(path)
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("%s is larger than 256 KB", path)
	}
	text, err := textfile.Read(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.TrimRightFunc(text, unicode.IsSpace), nil
}

// PrivatePaths lists what no sandbox may see: the data folder, this file, and every file that holds a secret.
func (c *Config) PrivatePaths() []string {
	paths := append(c.ownSecretFiles(), c.DataDir, c.File)
	paths = append(paths, c.Sandbox.Docker.CertDir, c.Sandbox.Kubernetes.Kubeconfig, c.Sandbox.SSH.KeyFile)
	for _, source := range c.Sources() {
		paths = append(paths, source.File)
	}
	for _, e := range c.Environments {
		if e.SQLite != "" {
			paths = append(paths, e.SQLite, e.SQLite+"-wal")
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}
