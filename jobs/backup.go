package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/backup"
	"github.com/errand-bot/errand/jobs/internal/installation"
)

// Backup describes a backup that was written or restored.
type Backup = backup.Summary

// BackUp copies an installation, whose servers may be running, to a new file. It needs no [Service], because opening one
// would migrate the database that is to be kept as it was.
func BackUp(ctx context.Context, dataDir string, cluster Cluster, file, version string) (Backup, error) {
	// An installation that has yet to be moved is still in its data folder.
	if cluster.Database.URL != "" && !installation.InFolder(dataDir) {
		return backup.CreateFromCluster(ctx, dataDir, cluster, file, version)
	}
	return backup.Create(ctx, dataDir, file, version)
}

// Restore fills an empty data folder from a backup.
func Restore(ctx context.Context, file, dataDir string) (Backup, error) {
	return backup.Restore(ctx, file, dataDir)
}
