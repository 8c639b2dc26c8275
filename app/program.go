package app

import (
	"fmt"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
)

// program returns what a profile's engine runs in the sandbox.
func program(p config.Profile, secrets *secretReader) (settings.Program, error) {
	program := settings.Program{
		Run: p.Program.Run, Install: p.InstallCommand(), Env: p.Program.Env,
		State: p.Program.State, Mode: p.Program.Mode, Agent: p.Program.Agent,
	}
	if p.Program.Subscription == nil {
		return program, nil
	}
	token, err := secrets.read(*p.Program.Subscription)
	if err == nil && token.Value != "" {
		err = settings.CheckSubscription(token.Value)
	}
	if err != nil {
		return program, fmt.Errorf("program.subscription: %w", err)
	}
	program.Subscription = &token
	program.Model = p.Model.Name
	return program, nil
}
