package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/app/config"
)

// leastFreeBytes is about what one small job's clone, caches and builds take.
const leastFreeBytes = 1 << 30

// checkDisk does not make the data folder, which would then belong to whoever ran the check.
func checkDisk(cfg *config.Config, report Report) {
	dir := cfg.DataDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir = filepath.Dir(dir)
	}
	var disk unix.Statfs_t
	trial, err := os.MkdirTemp(dir, ".doctor-")
	if err == nil {
		err = errors.Join(os.Remove(trial), unix.Statfs(dir, &disk))
	}
	if err != nil {
		report.fail("disk", fmt.Sprintf("%s cannot be written: %v", cfg.DataDir, err),
			"run this as the user that Errand runs as, or set data_dir to a folder that this user can write")
		return
	}
	judgeSpace(cfg, disk.Bavail*uint64(disk.Bsize), report)
}

func judgeSpace(cfg *config.Config, free uint64, report Report) {
	detail := fmt.Sprintf("%s is free for %s", humanize.IBytes(free), cfg.DataDir)
	switch {
	case free < leastFreeBytes:
		report.fail("disk", detail, "free some space, or move data_dir to a larger disk")
	case free < uint64(cfg.Limits.SandboxDisk):
		report.warn("disk", fmt.Sprintf("%s, and one job may use %s", detail, cfg.Limits.SandboxDisk),
			"free some space, move data_dir, or lower limits.sandbox_disk")
	default:
		report.pass("disk", "%s", detail)
	}
}
