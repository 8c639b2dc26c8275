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

func anyProfile(cfg *config.Config, matches func(config.Profile) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(cfg.AllProfiles())), matches)
}

func checkBrowser(ctx context.Context, cfg *config.Config, box *sandbox.Sandbox, report Report) {
	const subject = "browser"
	browsesHere := func(p config.Profile) bool {
		return p.Can(config.CapabilityBrowser) && p.Sandbox.Backend == box.Traits().Name
	}
	if !anyProfile(cfg, browsesHere) {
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
	switch capable := anyProfile(cfg, func(p config.Profile) bool { return p.Can(config.CapabilityDatabase) }); {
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
		report.outcome("environment "+name, err, "check its settings",
			"its database answers a read-only query, for "+strings.Join(e.Repositories, ", "))
	}
}
