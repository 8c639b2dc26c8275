package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Run runs a command of the checkout's policy, or a copy of one that the checks have adjusted. The paths, which may
// come from the agent, are substituted once they are found to be listed files of the checkout.
//
// Reports and writes left from before are removed first. In the agent's workspace those that are part of its work stay,
// and count only if the command writes them again.
func (c *Checkout) Run(ctx context.Context, command policy.Command, paths ...string) (Result, error) {
	if err := c.workspace.Start(ctx); err != nil {
		return Result{}, err
	}
	if len(command.Requires.Secrets) > 0 {
		// What it fetched with a secret must not reach the agent through a cache.
		c.workspace.usedSecret.Store(true)
	}
	return c.run(ctx, command.Name, command, paths)
}

func (w *Workspace) refuse(name, reason string) Result {
	var result Result
	result.stop(Refused, "%s", reason)
	w.factory.say("Refused %s: %s", name, reason)
	return result
}

func (c *Checkout) run(ctx context.Context, purpose string, command policy.Command, paths []string) (Result, error) {
	w := c.workspace
	if reason := w.unmet(command); reason != "" {
		return w.refuse(command.Name, reason), nil
	}
	plan, err := c.plan(ctx, command, paths)
	if errors.Is(err, policy.ErrRefused) {
		return w.refuse(command.Name, err.Error()), nil
	} else if err != nil {
		return Result{}, err
	}
	e := execution{checkout: c, purpose: purpose, command: command}
	return e.run(ctx, plan)
}

// unmet says why a command's requirements do not hold, if they do not.
func (w *Workspace) unmet(command policy.Command) string {
	if off := w.gates.Unmet(command); len(off) > 0 {
		return fmt.Sprintf("it requires the gate %s, which is off", off[0])
	}
	for _, name := range command.Requires.Secrets {
		if w.factory.config.Secrets[name] == "" {
			return fmt.Sprintf("it requires the secret %s, which the operator has not granted", name)
		}
	}
	return ""
}

func (f *Factory) handOver(secrets []string) (env []string) {
	for _, name := range secrets {
		f.config.Redactor.Add(f.config.Secrets[name])
		env = append(env, name+"="+f.config.Secrets[name])
	}
	f.note(func(r *Record) { r.Secrets = append(r.Secrets, secrets...) })
	return env
}

func (c *Checkout) plan(ctx context.Context, command policy.Command, paths []string) ([]policy.Invocation, error) {
	view := policy.Workspace{Lstat: func(name string) (fs.FileMode, error) {
		info, err := c.workspace.box.Stat(ctx, path.Join(c.Dir(), name))
		if err != nil && !isFatal(err) {
			err = fs.ErrNotExist
		}
		return info.Mode, err
	}}
	if command.TakesPaths() || len(command.Reads) > 0 {
		var err error
		if view.Files, err = c.tree.Files(ctx); err != nil {
			return nil, err
		}
	}
	return command.Plan(paths, view)
}

// environment returns a command's variables: the defaults, then the declaration's, then its route's, then its own.
func (f *Factory) environment(route []string, own map[string]string) []string {
	values := map[string]string{"CI": "true", "GIT_TERMINAL_PROMPT": "0"}
	maps.Copy(values, known.Env)
	for _, pair := range slices.Concat(f.config.Declaration.Env, route) {
		if name, value, _ := strings.Cut(pair, "="); name != "PATH" { // which the guest has expanded
			values[name] = value
		}
	}
	maps.Copy(values, own)
	for name, flags := range known.FlagsFor(f.config.Limits.MemoryBytes) {
		values[name] = strings.TrimSpace(flags + " " + values[name])
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
