package bench

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

func (c *Checkout) prepare(ctx context.Context) error {
	at := c.source.At
	if !c.bench.forAgent {
		return c.install(ctx, at)
	}
	marker := fmt.Sprintf("%s/set-up/%s", stateDir, digest(c.Dir()))
	wanted := "1 " + digest(at.Start, c.source.Policy.Setup)
	done, err := c.bench.box.ReadFile(ctx, marker, 1024)
	if isFatal(err) {
		return err
	}
	// Set-up's work went with the folder if that has been emptied.
	entries, err := c.bench.box.List(ctx, c.Dir())
	if isFatal(err) {
		return err
	}
	if string(done) == wanted && len(entries) > 0 {
		if _, err := c.tree.Restore(ctx, at); err != nil {
			return err
		}
		return c.findTools(ctx, false)
	}

	start, err := c.source.Repo.At(at.Start)
	if err != nil {
		return err
	}
	if err := c.bench.box.Remove(ctx, marker); err != nil {
		return err
	}
	if err := c.install(ctx, start); err != nil {
		return err
	}
	if at != start {
		if _, err := c.tree.Restore(ctx, at); err != nil {
			return err
		}
	}
	return c.bench.box.WriteFile(ctx, marker, []byte(wanted))
}

func (c *Checkout) install(ctx context.Context, at worktree.Checkpoint) error {
	if _, err := c.tree.Restore(ctx, at); err != nil {
		return err
	}
	if err := c.setUp(ctx, at); err != nil {
		return err
	}
	return c.findTools(ctx, c.bench.forAgent)
}

func (c *Checkout) setUp(ctx context.Context, at worktree.Checkpoint) error {
	for _, step := range c.source.Policy.Setup {
		var err error
		if step.Egress, err = c.bench.factory.withGrants(step.Egress); err != nil {
			return err
		}
		result, err := c.run(ctx, "setup", step, Options{})
		switch {
		case err != nil:
			return err
		case result.missing != "":
			return &MissingToolError{Program: result.missing, For: "set-up"}
		case result.Status != Ran || result.ExitCode != 0:
			return &SetupError{
				Repository: c.Name(), Args: step.Run, Reason: result.ending(),
				Tail: lastLines(result.Log), Blocked: result.Blocked,
			}
		}
	}
	return c.tree.IgnoreLeftovers(ctx, at)
}

// findTools looks for the programs of services and required commands, after set-up, which may install them. The
// repository's own scripts count only when asked: elsewhere a missing one is a fault of the change, not of the server.
func (c *Checkout) findTools(ctx context.Context, scripts bool) error {
	find := func(user string, args []string, dir string, env map[string]string) error {
		if len(args) == 0 || (!scripts && strings.Contains(args[0], "/") && !path.IsAbs(args[0])) {
			return nil
		}
		result, err := c.bench.box.Run(ctx, sandbox.Command{
			Args: []string{"sh", "-c", findProgram, "errand", args[0], dir}, Dir: c.Dir(), Env: environment(nil, env),
		})
		if err == nil && result.ExitCode != 0 {
			return &MissingToolError{Program: args[0], For: user}
		}
		return err
	}
	for _, service := range c.source.Policy.Services {
		for _, args := range [][]string{service.Run, service.Ready} {
			if err := find("the service "+service.Name, args, "", service.Env); err != nil {
				return err
			}
		}
	}
	for _, command := range c.source.Policy.Commands {
		if !command.Required {
			continue
		}
		for _, args := range argumentLists(command) {
			if err := find("the command "+command.Name, args, command.Dir, command.Env); err != nil {
				return err
			}
		}
	}
	return nil
}

const findProgram = `cd "./$2" 2>/dev/null
case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v -- "$1" ;; esac`

func argumentLists(command policy.Command) [][]string {
	if len(command.Run) > 0 {
		return [][]string{command.Run}
	}
	var lists [][]string
	for _, step := range command.Steps {
		lists = append(lists, step.Run)
	}
	return lists
}

// digest names plain data.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(fmt.Sprintf("digest of data that is not plain: %v", err))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// isFatal tells a failure of the sandbox or the context from one that concerns a single file or program.
func isFatal(err error) bool {
	switch sandbox.CodeOf(err) {
	case sandbox.CodeNotFound, sandbox.CodeOutside, sandbox.CodeInvalid, sandbox.CodeTooLarge, sandbox.CodeNoProgram,
		sandbox.CodeFailed:
		return false
	}
	return err != nil
}
