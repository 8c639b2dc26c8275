package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// failedSteps lists the optional steps of set-up that failed. It is in the home folder, so a stored set-up has it too.
const failedSteps = `"$HOME/.errand-failed-steps"`

func (c *Checkout) noteFailedStep(ctx context.Context, step policy.Command) error {
	const add = `echo "$1 $2" >>` + failedSteps
	f := c.workspace.factory
	f.say("%s failed. It is not required, so set-up goes on.", step.Name)
	result, err := c.workspace.box.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", add, "errand", c.Dir(), step.Name}, Env: f.environment(nil, nil)})
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("note that %s failed: exit code %d", step.Name, result.ExitCode)
	}
	return err
}

// FailedSteps returns the optional steps of set-up that failed in this checkout.
func (c *Checkout) FailedSteps(ctx context.Context) ([]policy.Command, error) {
	optional := slices.DeleteFunc(slices.Clone(c.source.Policy.Setup), func(step policy.Command) bool { return step.Required })
	if len(optional) == 0 {
		return nil, nil
	}
	listed := &capped.Head{Max: 64 << 10}
	_, err := c.workspace.box.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", "cat " + failedSteps}, Env: c.workspace.factory.environment(nil, nil), Stdout: listed,
	})
	lines := strings.Split(listed.String(), "\n")
	return slices.DeleteFunc(optional, func(step policy.Command) bool { return !slices.Contains(lines, c.Dir()+" "+step.Name) }), err
}
