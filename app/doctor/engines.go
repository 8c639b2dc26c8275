package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// checkEngines looks for the program of each profile that has one, in that profile's sandbox. It calls no model.
func checkEngines(ctx context.Context, cfg *config.Config, sandboxes *app.Sandboxes, report Report) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		profile := cfg.Profiles[name]
		if !cfg.Gates.AllowAgent || profile.Engine == settings.EngineBuiltin {
			continue
		}
		if err := sandbox.Try(ctx, sandboxes.BackendOf(name), sandbox.Spec{Limits: sandboxes.Limits}, func(box *sandbox.Sandbox) error {
			checkEngine(ctx, name, profile, box, report)
			return nil
		}); err != nil {
			report.skip("engine", "the sandbox of the profile "+name+" does not start: "+err.Error(), "put the sandbox right first")
		}
	}
}

func checkEngine(ctx context.Context, name string, profile config.Profile, box *sandbox.Sandbox, report Report) {
	const subject, where = "engine", " on the server's PATH, in a folder of sandbox.toolchains or in the sandbox's image"
	run, install := profile.Program.Run, "install it"
	if command := profile.InstallCommand(); command != "" {
		install += " (`" + command + "`)"
	}
	found, err := box.LookPath(ctx, run[0])
	if err != nil {
		report.fail(subject, fmt.Sprintf("the profile %s needs %s, which is not in a sandbox", name, run[0]), install+where)
		return
	}
	if profile.Engine == settings.EngineACP {
		// ACP has no flag that every agent takes.
		report.pass(subject, "the profile %s has %s", name, found)
		return
	}
	printed, err := versionInside(ctx, box, slices.Concat(run, []string{"--version"})...)
	version, _, _ := strings.Cut(printed, "\n")
	if err != nil {
		report.fail(subject, fmt.Sprintf("the profile %s needs %s, which does not run in a sandbox: %v", name, run[0], err),
			install+", with Node.js,"+where)
		return
	}
	report.pass(subject, "the profile %s has %s", name, version)
}

func checkSubscription(ctx context.Context, cfg *config.Config, source config.Source, subject string, report Report) {
	token, err := app.ReadSecret(ctx, cfg, source)
	if err != nil {
		return // the check of the settings has reported it
	}
	if err := settings.CheckSubscription(token); err != nil {
		report.failWith(subject, err, "replace the token")
		return
	}
	report.skip(subject, "its token is a fine-grained one, but Copilot signs in only in a job", "give the profile a small task")
}
