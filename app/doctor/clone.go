package doctor

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/plaintext"
)

const gitTime = 5 * time.Minute

// clone is a throwaway copy of the head of the scratch repository.
type clone struct {
	dir, url, token string
	blob            string // of the trial's file
	name, email     string // of the author of its commits
}

// run gives git the token through its environment alone, and none of the operator's own settings.
func (c *clone) run(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	basic := base64.StdEncoding.EncodeToString([]byte(github.GitUser + ":" + c.token))
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") || strings.HasPrefix(variable, "GIT_SSL_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env,
		"GIT_DIR="+c.dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=http."+c.url+".extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic "+basic,
		"GIT_CONFIG_KEY_1=user.name", "GIT_CONFIG_VALUE_1="+c.name, "GIT_CONFIG_KEY_2=user.email", "GIT_CONFIG_VALUE_2="+c.email,
	)
	output, err := cmd.Output()
	if err != nil {
		said := strings.NewReplacer(basic, "[token]", c.token, "[token]").Replace(stderr.String())
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, plaintext.OneLine(said))
	}
	return strings.TrimSpace(string(output)), nil
}

// addFile fetches a branch, and describes a commit on it that adds the trial's file.
func (c *clone) addFile(ctx context.Context, branch, name string) (change github.CommitSpec, err error) {
	git := func(input string, args ...string) (output string) {
		if err == nil {
			output, err = c.run(ctx, input, args...)
		}
		return output
	}
	git("", "init", "--quiet", "--bare")
	git("", "fetch", "--quiet", "--depth=1", "--", c.url, "refs/heads/"+branch)
	c.blob = git(trialFile, "hash-object", "-w", "--stdin")
	git("", "read-tree", "FETCH_HEAD")
	git("", "update-index", "--add", "--cacheinfo", "100644", c.blob, name)
	change = github.CommitSpec{
		Message: trialMessage, Parents: []string{git("", "rev-parse", "FETCH_HEAD")},
		BaseTree: git("", "rev-parse", "FETCH_HEAD^{tree}"), Tree: git("", "write-tree"),
		Changes: []github.TreeChange{{Path: name, Mode: github.ModeFile, Content: []byte(trialFile)}},
	}
	return change, err
}

func (c *clone) commit(ctx context.Context, tree string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return c.run(ctx, trialMessage, args...)
}

func (c *clone) push(ctx context.Context, ref, commit string) error {
	_, err := c.run(ctx, "", "push", "--quiet", "--", c.url, commit+":"+ref)
	return err
}

func (c *clone) pushCommit(ctx context.Context, ref, tree string, parents ...string) (string, error) {
	commit, err := c.commit(ctx, tree, parents...)
	if err == nil {
		err = c.push(ctx, ref, commit)
	}
	return commit, err
}

// deleteRef succeeds for a ref that was never made.
func (c *clone) deleteRef(ctx context.Context, ref string) error {
	listed, err := c.run(ctx, "", "ls-remote", "--", c.url, ref)
	if listed != "" {
		err = c.push(ctx, ref, "")
	}
	return err
}
