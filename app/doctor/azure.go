package doctor

import (
	"strings"

	"github.com/errand-bot/errand/app/config"
)

// checkAzure warns before any sandbox is tried, since a failure there may be the fault of this untried backend.
func checkAzure(cfg *config.Config, report Report) {
	if !anyProfile(cfg, func(p config.Profile) bool { return p.Sandbox.Backend == config.BackendAzure }) {
		return
	}
	report.warn("azure", "this backend has not been run on Azure by Errand's developers, only against a fake of its preview API",
		"run the live test in docs/azure.md on your group before you rely on it")
	if hosts := cfg.Sandbox.Azure.Hosts; len(hosts) > 0 {
		report.warn("azure", "every command can reach "+strings.Join(hosts, ", ")+" past Errand's proxy, with the group's credentials",
			"remove sandbox.azure.hosts unless commands need those credentials")
	}
}
