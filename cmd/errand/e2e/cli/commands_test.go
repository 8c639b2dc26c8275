//go:build slow

package cli

import (
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestCommandsThatStartTogetherShareOneNewDataFolder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	outputs := make([]e2e.Output, 6)
	var all sync.WaitGroup
	for i := range outputs {
		all.Go(func() { outputs[i] = w.Errand("key") })
	}
	all.Wait()
	key := w.Must("key")
	assert.Contains(t, key, "-----BEGIN PUBLIC KEY-----")
	for _, output := range outputs {
		assert.Equal(t, e2e.Output{Stdout: key}, output)
	}
	assert.JSONEq(t, "[]", w.Must("jobs", "list", "--json"))
}

func TestConfigCheckTakesEitherKindOfFile(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	home := checkout{w, w.Dir}
	assert.Contains(t, w.Must("config", "check", w.ConfigFile), "workers: 4")
	home.write("policy.yml", e2e.Policy)
	assert.Contains(t, w.Must("config", "check", "policy.yml"), "run-tests.sh")

	for content, says := range map[string]string{
		"data_dir: data\nworkers: many\n":              `bad\.yml:2.*workers`,
		"data_dir: data\nmodel: {provider: acme}":      `bad\.yml:2.*anthropic`,
		e2e.Policy + "  lint: {run: [x], reprot: tap}": `bad\.yml:3.*report`,
	} {
		home.write("bad.yml", content)
		output := w.Errand("config", "check", "bad.yml")
		assert.Equal(t, 1, output.Code)
		assert.Regexp(t, says, output.Stderr)
	}
}

func TestSettingsThatCameWithACheckoutAreNotReadUnasked(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	inFolder := func(program string, args ...string) (string, error) {
		cmd := exec.Command(program, args...)
		cmd.Dir = w.Dir
		cmd.Env = w.Command().Env
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	_, err := inFolder(e2e.Binary, "key")
	require.NoError(t, err)
	_, err = inFolder("sh", "-c", "git init -q && git add errand.yml")
	require.NoError(t, err)

	output, err := inFolder(e2e.Binary, "key")
	require.Error(t, err)
	require.Contains(t, output, "--config errand.yml")
	w.Must("key")
}
