// Package worktree is all of Errand's git: what a remote has published, what a job adds to it, and a sandbox's checkout.
//
//	remote ──fetch──► Mirror ◄──reads── Repo ──restore──► Worktree
//	   ▲                                 │ ▲                 │
//	   └──────────────push───────────────┘ └─────capture─────┘
//
// A [Mirror] is a cache of one remote that jobs share. A [Repo] is one job's disposable bare repository over a mirror.
// A [Worktree] is a checkout inside a sandbox, reached only through the guest. Its state at one moment is a
// [Checkpoint], which with its pack is all that a job must store. [Repo.Finalize] turns a checkpoint into commits.
//
// It guarantees that:
//
//   - The server's git never opens a folder that a sandbox could write, and runs no hook, filter or merge driver. Work
//     comes back as a pack, which is checked strictly.
//   - A sandbox is shown no other job's branch, and no commit that was force-pushed away.
//   - A file that nobody touched never enters a change, whatever the repository's attributes say.
//   - Only errand/… branches and proof refs are pushed, and only from the commit at which the caller expects them.
//
// Objects are read and compared in this process, with go-git. History, merges, packs and remotes are left to git itself.
// Commits, trees and blobs are named by their full SHA-1 in hex.
package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/errand-bot/errand/sandbox/capped"
)

const gitTimeout = time.Hour

// inherited are the only variables of the server that reach git.
var inherited = []string{
	"PATH", "TMPDIR",
	"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO",
}

type setting struct{ key, value string }

var serverSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"core.symlinks", "false"},
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
	{"fetch.unpackLimit", "1"},
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "300"},
}

// call is one run of the server's git.
type call struct {
	gitDir   string
	workDir  string
	args     []string
	env      []string
	settings []setting
	stdin    io.Reader
	// stdout receives the output in place of run's result.
	stdout io.Writer
	// lock is inherited by git, so that it stays held by a git that outlives a killed server.
	lock *os.File
	// secrets are removed from any error.
	secrets []string
	// invalid is why the call must not run.
	invalid error
}

// reading returns the call with a standard input.
func (c call) reading(stdin io.Reader) call {
	c.stdin = stdin
	return c
}

// naming returns the call with object ids as its next arguments. It will not run if they are anything else.
func (c call) naming(ids ...string) call {
	c.args = append(c.args, ids...)
	c.invalid = cmp.Or(c.invalid, checkIDs(ids...))
	return c
}

// walking returns the call with an input that names all that heads reach and the excluded do not.
func (c call) walking(heads, exclude []string) call {
	lines := slices.Clone(heads)
	for _, id := range exclude {
		lines = append(lines, "^"+id)
	}
	c.invalid = cmp.Or(c.invalid, checkIDs(heads...), checkIDs(exclude...))
	return c.reading(terminated(lines, "\n"))
}

// gitError is a run of git that ended with a status other than 0.
type gitError struct {
	command string
	code    int
	stderr  string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: exit status %d: %s", e.command, e.code, e.stderr)
}

func exitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.code == code
}

// run returns git's output without its last newline, also when git fails.
func (c call) run(ctx context.Context) (string, error) {
	if c.invalid != nil {
		return "", c.invalid
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()

	var stdout bytes.Buffer
	stderr := capped.Tail{Max: stderrBytes}
	cmd := exec.CommandContext(ctx, "git", c.args...)
	cmd.Dir = cmp.Or(c.workDir, "/")
	cmd.Env = c.environment()
	cmd.Stdin = c.stdin
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	if c.lock != nil {
		cmd.ExtraFiles = []*os.File{c.lock}
	}
	// A session of its own has no terminal to prompt on, and lets a cancel reach git's helpers.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 30 * time.Second

	err := cmd.Run()
	out := strings.TrimSuffix(stdout.String(), "\n")
	if err == nil {
		return out, nil
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("git %s: %w", c.args[0], ctx.Err())
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return c.scrub(out), &gitError{command: c.args[0], code: exit.ExitCode(), stderr: c.scrub(stderr.String())}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("install git 2.34 or later on the server: %w", err)
	}
	return "", fmt.Errorf("git %s: %w", c.args[0], err)
}

// pipe runs the call while read takes its output.
func (c call) pipe(ctx context.Context, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	c.stdout = writer
	ended := make(chan error, 1)
	go func() {
		_, err := c.run(ctx)
		writer.Close()
		ended <- err
	}()
	err := read(reader)
	reader.Close()
	return errors.Join(err, <-ended)
}

func (c call) scrub(text string) string {
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "[token]")
	}
	return text
}

// isolated cuts git off from the system's and the user's settings.
var isolated = []string{
	"HOME=" + os.DevNull, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
}

func (c call) environment() []string {
	env := append(slices.Clone(isolated), "GIT_ALLOW_PROTOCOL=https:http:file")
	// Where git is linked with GnuTLS it ignores OpenSSL's variable. The operator's own GIT_SSL_CAINFO comes later.
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		env = append(env, "GIT_SSL_CAINFO="+file)
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if c.gitDir != "" {
		env = append(env, "GIT_DIR="+c.gitDir)
	}
	return slices.Concat(env, settingsEnvironment(slices.Concat(serverSettings, c.settings)), c.env)
}

func settingsEnvironment(settings []setting) []string {
	env := []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return env
}

var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// checkIDs keeps options and revision expressions out of git's arguments.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !objectID.MatchString(id) {
			return fmt.Errorf("%.80q is not a full git object id", id)
		}
	}
	return nil
}

// terminated is a list as git reads it, with an ending after each item.
func terminated(items []string, ending string) io.Reader {
	return strings.NewReader(strings.Join(slices.Concat(items, []string{""}), ending))
}

func nulList(paths []string) io.Reader { return terminated(paths, "\x00") }

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// stderrBytes is how much of the end of git's complaints goes into an error.
const stderrBytes = 8 << 10
