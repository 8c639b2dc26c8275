package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/backup"
)

// Backup describes a backup that was written or restored.
type Backup = backup.Summary

// BackUp copies a data folder, whose server may be running, to a new file. It needs no [Service], because opening one
// would migrate the database that is to be kept as it was.
func BackUp(ctx context.Context, dataDir, file, version string) (Backup, error) {
	return backup.Create(ctx, dataDir, file, version)
}

// Restore fills an empty data folder from a backup.
func Restore(ctx context.Context, file, dataDir string) (Backup, error) {
	return backup.Restore(ctx, file, dataDir)
}
