package config

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// resolvePaths makes every path on the host absolute.
func (c *Config) resolvePaths(dir string, r *report) {
	resolve := func(key string, path *string) {
		if *path == "" {
			return
		}
		expanded, err := expandHome(*path)
		if err != nil {
			r.at(key, "starts with ~, but %v; write the full path", err)
		} else if filepath.IsAbs(expanded) {
			*path = filepath.Clean(expanded)
		} else {
			*path = filepath.Join(dir, expanded)
		}
	}
	resolve("data_dir", &c.DataDir)
	c.resolveEnvironments(resolve)
	resolve("credentials_key_file", &c.CredentialsKeyFile)
	resolve("database_password_file", &c.DatabasePasswordFile)
	resolve("storage.secret_access_key_file", &c.Storage.SecretAccessKeyFile)
	resolve("github.private_key_file", &c.GitHub.PrivateKeyFile)
	resolve("github.webhook_secret_file", &c.GitHub.WebhookSecretFile)
	resolve("github.client_secret_file", &c.GitHub.ClientSecretFile)
	resolve("sandbox.docker.cert_dir", &c.Sandbox.Docker.CertDir)
	resolve("sandbox.kubernetes.kubeconfig", &c.Sandbox.Kubernetes.Kubeconfig)
	resolve("sandbox.ssh.key_file", &c.Sandbox.SSH.KeyFile)
	for i := range c.Sandbox.Toolchains {
		resolve(yamlfile.Item("sandbox.toolchains", i), &c.Sandbox.Toolchains[i])
	}
	for i := range c.Egress.Registries {
		resolve(yamlfile.Item("egress.registries", i)+".file", &c.Egress.Registries[i].File)
	}
	for name, secret := range c.Secrets {
		resolve("secrets."+name+".file", &secret.File)
		c.Secrets[name] = secret
	}
	for name, profile := range c.Profiles {
		profile.Workspace.resolve("profiles."+name+".workspace", resolve)
		if token := profile.Program.Subscription; token != nil {
			resolve("profiles."+name+".program.subscription.file", &token.File)
		}
		for variable, source := range profile.Credentials {
			resolve("profiles."+name+".credentials."+variable+".file", &source.File)
			profile.Credentials[variable] = source
		}
	}
}

func expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok {
		return path, nil
	}
	name, rest, _ := strings.Cut(rest, "/")
	if name == "" {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	account, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return filepath.Join(account.HomeDir, rest), nil
}
