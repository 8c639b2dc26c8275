package doctor

import (
	"context"
	"os"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
)

// checkCluster checks the database and the bucket of several servers. SQLite needs no check.
func checkCluster(ctx context.Context, cfg *config.Config, report Report) {
	if cfg.Database == "" {
		return
	}
	cluster, err := app.Cluster(cfg)
	if err != nil {
		report.failWith("database", err, "correct the settings")
		return
	}
	found, err := cluster.Database.Check(ctx)
	report.outcome("database", err, "check database", found)
	if _, err := os.Stat(cfg.CredentialsKeyFile); err != nil {
		report.warn("database", "there is no credentials_key_file, so the signing key is sealed with the App's private key",
			"before you replace the App's key, make a file (openssl rand -hex 32), name it there on every server, and restart them")
	}
	if cfg.Storage.URL == "" {
		report.warn("storage", "the blobs are in this server's data folder, so a second server will refuse to start",
			"set storage.url, and run `errand migrate`")
		return
	}
	report.outcome("storage", cluster.CheckStorage(ctx), "check the settings under storage",
		"an object in "+cfg.Storage.URL+" was written, listed, read and deleted")
}
