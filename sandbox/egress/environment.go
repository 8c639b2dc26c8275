package egress

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// environment is the server's variables, as NAME=value.
type environment []string

var errNotInstalled = errors.New("is not on the server's PATH")

// get gives the value of the first of the names that is set.
func (e environment) get(names ...string) string {
	for _, name := range names {
		for _, pair := range slices.Backward(e) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok && value != "" {
				return value
			}
		}
	}
	return ""
}

func (e environment) with(pairs ...string) environment { return slices.Concat(e, pairs) }

// ask runs a package manager on the server, away from any project whose settings it might pick up. Its error output
// is dropped, as it can quote a password.
func (e environment) ask(ctx context.Context, program string, args ...string) (string, error) {
	path, err := e.lookPath(program)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, path, args...)
	command.Dir = "/"
	command.Env = e
	command.WaitDelay = 5 * time.Second
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("run %s %s on the server: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

func (e environment) lookPath(program string) (string, error) {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w", program, errNotInstalled)
}
