package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/browser"
)

// profilesWith returns those that have a capability.
func profilesWith(cfg *config.Config, capability string) []config.Profile {
	return slices.DeleteFunc(slices.Collect(maps.Values(cfg.AllProfiles())), func(p config.Profile) bool {
		return !slices.Contains(p.Capabilities, capability)
	})
}

func checkBrowser(ctx context.Context, cfg *config.Config, box *sandbox.Sandbox, report Report) {
	const subject = "browser"
	runsHere := func(p config.Profile) bool { return p.Sandbox.Backend == box.Traits().Name }
	if !slices.ContainsFunc(profilesWith(cfg, config.CapabilityBrowser), runsHere) {
		return
	}
	chromium, err := browser.Start(ctx, box, nil)
	if err == nil {
		defer chromium.Close()
		_, err = chromium.Screenshot(ctx, false)
	}
	switch {
	case errors.Is(err, browser.ErrMissing):
		report.fail(subject, "a profile has the capability browser, and a sandbox has no Chromium",
			"install it with `apt-get install chromium fonts-liberation`, in the image if the backend has one")
	case err != nil:
		report.fail(subject, plaintext.OneLine(err.Error()),
			"use a Chromium that is not a snap, and add its folder to sandbox.toolchains if it is outside /usr")
	default:
		report.pass(subject, "%s starts in a sandbox, and takes a screenshot", chromium.Version)
	}
}

func checkEnvironments(ctx context.Context, cfg *config.Config, report Report) {
	switch capable := len(profilesWith(cfg, config.CapabilityDatabase)) > 0; {
	case capable && len(cfg.Environments) == 0:
		report.warn("environments", "a profile has the capability database, and there is none to query", "add one under environments")
	case !capable && len(cfg.Environments) > 0:
		report.warn("environments", "no job can query them", "add database to the capabilities of a profile")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Environments)) {
		e := cfg.Environments[name]
		db := database.Database{SQLite: e.SQLite, Limits: database.Limits{Rows: e.QueryRows, Bytes: int64(e.QuerySize), Time: e.QueryTime}}
		var err error
		if e.Postgres != nil {
			db.Postgres, err = app.ReadSecret(ctx, cfg, *e.Postgres)
		}
		if err == nil {
			err = db.Check(ctx)
		}
		if err != nil {
			report.failWith("environment "+name, err, "check its settings")
		} else {
			report.pass("environment "+name, "its database answers a read-only query, for %s", strings.Join(e.Repositories, ", "))
		}
	}
}
