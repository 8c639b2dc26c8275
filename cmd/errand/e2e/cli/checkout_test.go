//go:build slow

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
)

// checkout is a person's own clone of the sample.
type checkout struct {
	*e2e.World
	dir string
}

func clone(w *e2e.World, name string) checkout {
	c := checkout{w, filepath.Join(w.Dir, name)}
	checkout{w, w.Dir}.git("clone", "-q", "--no-hardlinks", w.Repo.Dir(), c.dir)
	return c
}

func (c checkout) git(args ...string) string {
	c.T.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}, args...)...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	require.NoError(c.T, err, "%s", output)
	return string(output)
}

func (c checkout) write(name, content string) {
	c.T.Helper()
	require.NoError(c.T, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600))
}

func (c checkout) run(input string, args ...string) e2e.Output {
	c.T.Helper()
	return c.Type(input, append([]string{"run", "-C", c.dir}, args...)...)
}

// paste runs a command that Errand suggested, as a person would in bash.
func (c checkout) paste(line string) string {
	c.T.Helper()
	require.NotEmpty(c.T, line)
	cmd := exec.Command("bash", "-c", `errand() { "$0" "$@"; }; `+line, e2e.Binary)
	cmd.Dir = c.dir
	cmd.Env = c.Command().Env
	output, err := cmd.CombinedOutput()
	require.NoError(c.T, err, "%s\n%s", line, output)
	return string(output)
}

func (c checkout) latest() jobs.Summary {
	c.T.Helper()
	var all []jobs.Summary
	require.NoError(c.T, json.Unmarshal([]byte(c.Must("jobs", "list", "--json")), &all))
	require.NotEmpty(c.T, all)
	return all[0]
}

// between returns the text after the last from, up to the next to.
func between(text, from, to string) string {
	i := strings.LastIndex(text, from)
	if i < 0 {
		return ""
	}
	found, _, _ := strings.Cut(text[i+len(from):], to)
	return found
}
