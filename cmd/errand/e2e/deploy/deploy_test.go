//go:build slow

// Package deploy checks the files in deploy/ with the tools that read them.
package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
)

const folder = "../../../../deploy/"

func TestMain(m *testing.M) { e2e.Main(m) }

// try runs a tool with no home, so that it knows of no cluster, engine or account. Leading NAME=VALUE are variables.
func try(t *testing.T, args ...string) (stdout, stderr string, err error) {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"}
	for strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	var out, complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = env
	cmd.Stdout = &out
	cmd.Stderr = &complaints
	err = cmd.Run()
	require.NotErrorIs(t, err, exec.ErrNotFound, "run .ci/install-tools.sh")
	return out.String(), complaints.String(), err
}

// must runs a tool that must succeed with no complaint.
func must(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, err := try(t, args...)
	require.NoError(t, err, stdout+stderr)
	require.Empty(t, stderr)
	return stdout
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// checked returns an operator's file that `errand config check` accepts, as if it stood where the image looks for it.
func checked(t *testing.T, text string) *config.Config {
	t.Helper()
	must(t, e2e.Binary, "config", "check", write(t, "errand.yml", text))
	cfg, err := config.Parse("/etc/errand/errand.yml", []byte(text), jobs.Presets()...)
	require.NoError(t, err)
	return cfg
}

func TestDockerfiles(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"server", "sandbox"} {
		assert.Empty(t, must(t, "dockerfile-utils", "lint", folder+"docker/"+name+".Dockerfile"))
	}
	_, _, err := try(t, "dockerfile-utils", "lint", write(t, "Dockerfile", "FROM scratch\nCOPPY a b\n"))
	assert.Error(t, err, "the linter can fail")
}

func TestCompose(t *testing.T) {
	t.Parallel()
	const file = folder + "compose/compose.yml"
	var project struct {
		Services map[string]struct {
			Image   string
			Build   struct{ Context, Dockerfile string }
			Secrets []struct{ Target string }
			Volumes []struct{ Target string }
		}
	}
	printed := must(t, "DOCKER_GID=999", "docker-compose", "-f", file, "--profile", "images", "config", "--format", "json")
	require.NoError(t, json.Unmarshal([]byte(printed), &project))
	require.Len(t, project.Services, 2)
	for _, service := range project.Services {
		assert.FileExists(t, filepath.Join(service.Build.Context, service.Build.Dockerfile))
	}

	settings, err := os.ReadFile(folder + "compose/errand.yml")
	require.NoError(t, err)
	cfg, server := checked(t, string(settings)), project.Services["errand"]
	assert.Equal(t, project.Services["sandbox"].Image, cfg.Sandbox.Image)
	assert.Equal(t, []struct{ Target string }{{cfg.GitHub.PrivateKeyFile}, {cfg.GitHub.WebhookSecretFile}}, server.Secrets)
	assert.Contains(t, server.Volumes, struct{ Target string }{filepath.Dir(cfg.DataDir)})

	_, complaint, _ := try(t, "docker-compose", "-f", file, "--env-file", os.DevNull, "config")
	assert.Contains(t, complaint, "the group of the Docker socket")
}

func TestBicep(t *testing.T) {
	t.Parallel()
	var template struct {
		Resources []struct {
			Type, Scope string
			Identity    json.RawMessage
		}
	}
	built := must(t, "bicep", "build", "--no-restore", "--stdout", folder+"azure/sandbox-group.bicep")
	require.NoError(t, json.Unmarshal([]byte(built), &template))
	require.Len(t, template.Resources, 2)
	group, role := template.Resources[0], template.Resources[1]
	assert.Equal(t, "Microsoft.App/sandboxGroups", group.Type)
	assert.Nil(t, group.Identity, "every sandbox could use it")
	assert.Contains(t, role.Scope, group.Type)
}
