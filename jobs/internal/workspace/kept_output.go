package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	"github.com/errand-bot/errand/sandbox"
)

const (
	// outputDir is in no checkpoint and no snapshot, and the file tools can read it with the shell off.
	outputDir = stateDir + "/output"
	// maxKeptOutput bounds the folder, which counts against the sandbox's disk. The newest file stays in any case.
	maxKeptOutput = 32 << 20
)

// KeepOutput saves output that is too long to show the agent, in place of the oldest if there is much, and returns
// the file's path. The same output gets the same path, so an agent that repeats itself is still seen to.
func (a *Agent) KeepOutput(ctx context.Context, output []byte) (string, error) {
	if err := a.Start(ctx); err != nil {
		return "", err
	}
	earlier, err := a.box.List(ctx, outputDir)
	if isFatal(err) {
		return "", err
	}
	slices.SortFunc(earlier, func(a, b sandbox.FileInfo) int { return b.ModTime.Compare(a.ModTime) })
	size := int64(len(output))
	for _, file := range earlier {
		size += file.Size
		if size <= a.roomForOutput() {
			continue
		}
		if err := a.box.Remove(ctx, path.Join(outputDir, file.Path)); err != nil {
			return "", err
		}
	}
	name := fmt.Sprintf("%s/%.5x.txt", outputDir, sha256.Sum256(output))
	return name, a.box.WriteFile(ctx, name, output)
}

// roomForOutput leaves most of a small disk to the work.
func (a *Agent) roomForOutput() int64 {
	if disk := a.factory.config.Limits.DiskBytes; disk > 0 {
		return min(maxKeptOutput, disk/16)
	}
	return maxKeptOutput
}
