package egress

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Environment is the server's variables, as NAME=value.
type Environment []string

// ErrNotInstalled marks a program that could not be asked because the server lacks it.
var ErrNotInstalled = errors.New("is not on the server's PATH")

// Get gives the value of the first of the names that is set.
func (e Environment) Get(names ...string) string {
	for _, name := range names {
		for _, pair := range slices.Backward(e) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok && value != "" {
				return value
			}
		}
	}
	return ""
}

// With returns a copy with further variables, which win.
func (e Environment) With(pairs ...string) Environment { return slices.Concat(e, pairs) }

// Ask runs a package manager on the server, away from any project whose settings it might pick up. Its error output
// is dropped, as it can quote a password.
func (e Environment) Ask(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	output, _, err := e.run(ctx, program, args)
	if err != nil {
		return "", err
	}
	return output, nil
}

// Run is [Environment.Ask] for a download, which has as long as the context gives it. It returns the output after a
// failure too, and its error ends with the program's complaints, so it is for a log, and never for publishing.
func (e Environment) Run(ctx context.Context, program string, args ...string) (string, error) {
	output, complaints, err := e.run(ctx, program, args)
	if err != nil && complaints != "" {
		complaints = urlSecret.ReplaceAllString(complaints, "//")
		err = fmt.Errorf("%w: %s", err, complaints[max(0, len(complaints)-2000):])
	}
	return output, err
}

var urlSecret = regexp.MustCompile(`//[^/\s]*@`)

func (e Environment) run(ctx context.Context, program string, args []string) (output, complaints string, err error) {
	path, err := e.lookPath(program)
	if err != nil {
		return "", "", err
	}
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, path, args...)
	command.Dir = "/"
	command.Env = e
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.WaitDelay = 5 * time.Second
	if err = command.Run(); err != nil {
		err = fmt.Errorf("run %s %s on the server: %w", program, args[0], err)
	}
	return strings.TrimSpace(stdout.String()), strings.TrimSpace(stderr.String()), err
}

func (e Environment) lookPath(program string) (string, error) {
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w", program, ErrNotInstalled)
}
