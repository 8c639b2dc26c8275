package workspace

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/stockservice"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

const readyInterval = 100 * time.Millisecond

func (c *Checkout) startServices(ctx, lifetime context.Context) error {
	for _, service := range c.source.Policy.Services {
		if err := c.startService(ctx, lifetime, service); err != nil {
			return err
		}
	}
	if len(c.source.Policy.Services) == 0 {
		return nil
	}
	// A service may keep its data in the worktree.
	return c.tree.IgnoreLeftovers(ctx, c.source.At, nil)
}

// startService runs a service, with no egress, for as long as the workspace is open, and waits until it is ready.
func (c *Checkout) startService(ctx, lifetime context.Context, service policy.Service) error {
	w, f := c.workspace, c.workspace.factory
	shown := service.Call()
	service = stockservice.Expand(service)
	f.say("$ %s  # service %s", strings.Join(shown, " "), service.Name)
	log := newOutput(f.log, min(f.config.MaxLogBytes, 1<<20))
	command := sandbox.Command{Args: service.Run, Dir: c.Dir(), Env: f.environment(nil, service.Env)}

	failed := make(chan string, 1)
	w.services.Go(func() {
		stream := f.config.Redactor.Writer(log)
		command := command
		command.Stdout = stream
		command.Stderr = stream
		result, err := w.box.Run(lifetime, command)
		stream.Close()
		switch {
		case isFatal(err): // The workspace is closing or broken, which its user sees anyway.
		case err != nil:
			failed <- "it could not start: " + err.Error()
		case result.ExitCode != 0: // A clean exit may have left a daemon behind.
			f.say("The service %s ended with exit code %d.", service.Name, result.ExitCode)
			failed <- fmt.Sprintf("exit code %d", result.ExitCode)
		}
	})
	if len(service.Ready) == 0 {
		return nil
	}

	failure := func(reason string) error {
		return &SetupError{
			Repository: c.Name(), Service: service.Name, Args: shown,
			Reason: w.withDisclosures(f.config.Redactor.String(reason)), Tail: lastLines(log.bytes()),
		}
	}
	probe := command
	probe.Args = service.Ready
	for deadline := time.Now().Add(f.config.ServiceTimeout); ; {
		probe.Timeout = max(time.Until(deadline), readyInterval)
		result, err := w.box.Run(ctx, probe)
		switch {
		case isFatal(err):
			return err
		case err != nil:
			return failure("its ready command could not start: " + err.Error())
		case result.ExitCode == 0:
			return nil
		case time.Now().After(deadline):
			return failure(fmt.Sprintf("it was not ready within %s", f.config.ServiceTimeout))
		}
		select {
		case reason := <-failed:
			return failure(reason)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(readyInterval):
		}
	}
}
