package codegraph

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/sandbox"
)

// Prefix is the folder of the stored indexes. Below it are the format's version, a folder for each repository, and a
// blob for each commit. Any of them may be deleted at any time.
const Prefix = "graphs"

const (
	maxIndexBytes = 1 << 30
	// keptIndexes is how many of a repository's indexes are kept. A job may have just chosen the one before the newest.
	keptIndexes = 2
	indexLife   = 30 * 24 * time.Hour
	copyTime    = 10 * time.Minute
)

var versionFolder = fmt.Sprintf("%s/%d/", Prefix, index.Version)

// stored returns the keys of a repository's indexes, the newest first.
func stored(ctx context.Context, blobs blob.Store, repo string) ([]string, error) {
	keys, err := blobs.List(ctx, versionFolder+repo)
	blob.SortNewestFirst(ctx, blobs, keys)
	return keys, err
}

// seed gives a sandbox a repository's newest index, and reports whether there was one.
func seed(ctx context.Context, blobs blob.Store, repo string, run RunErrand) (bool, error) {
	keys, err := stored(ctx, blobs, repo)
	if err != nil || len(keys) == 0 {
		return false, err
	}
	content, err := blobs.Open(ctx, keys[0])
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer content.Close()
	return true, run.verb(ctx, index.Seed, sandbox.Command{Stdin: content, Timeout: copyTime})
}

// Prune deletes the indexes of other formats, and those of repositories in which nothing has happened for a month.
func Prune(ctx context.Context, blobs blob.Store) error {
	keys, err := blobs.List(ctx, Prefix)
	failures := []error{err}
	for _, key := range keys {
		written, err := blobs.Written(ctx, key)
		if !strings.HasPrefix(key, versionFolder) || err == nil && time.Since(written) > indexLife {
			failures = append(failures, blobs.Delete(ctx, key))
		}
	}
	return errors.Join(failures...)
}
