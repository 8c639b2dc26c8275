package other

import "github.com/errand-bot/errand/jobs/internal/ecosystem"

// workflows has the actions of no language that only wrap a command.
var workflows = ecosystem.CI{Actions: map[string]ecosystem.Action{
	"nick-fields/retry":      {Script: "{command}"},
	"nick-invision/retry":    {Script: "{command}"},
	"wandalen/wretry.action": {Script: "{command}"},
	"coactions/setup-xvfb":   {Script: "{run}"},
	"gabrielbb/xvfb-action":  {Script: "{run}"},
}}
