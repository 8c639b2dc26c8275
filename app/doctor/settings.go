package doctor

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
)

func checkSettings(ctx context.Context, cfg *config.Config, report Report) {
	if _, err := app.Ceiling(cfg); err != nil {
		report.failWith("settings", err, "correct the egress section")
	} else if cfg.File == "" {
		report.fail("settings", "there is no errand.yml here", "run `errand setup`, or name the file with --config")
	} else {
		report.pass("settings", "%s is valid", cfg.File)
	}
	sources := cfg.Sources()
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		if _, err := app.ReadSecret(ctx, cfg, sources[key]); err != nil {
			report.failWith(key, err, "correct that entry")
		}
	}
	for _, path := range cfg.PrivatePaths() {
		if info, err := os.Stat(path); err == nil && path != cfg.File && info.Mode().Perm()&0o004 != 0 {
			report.warn("secrets", "every user of this machine may read "+path, "run chmod go-rwx on it")
		}
	}
}
