package installation

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/blob/bucket"
	"github.com/errand-bot/errand/jobs/job"
)

// CheckStorage writes, lists, reads and deletes one small object in the bucket.
func (c Cluster) CheckStorage(ctx context.Context) error {
	blobs, err := bucket.Open(ctx, c.Storage)
	if err != nil {
		return err
	}
	prefix := "doctor-" + job.NewID()
	if err := blob.Write(ctx, blobs, prefix+"/trial", []byte(prefix)); err != nil {
		return storageFault(err)
	}
	files, err := blob.ReadFolder(ctx, blobs, prefix)
	if err == nil && string(files["trial"]) != prefix {
		err = fmt.Errorf("%s does not list an object that was just written; use a store with strong consistency", c.Storage.URL)
	}
	return storageFault(errors.Join(err, blobs.Delete(ctx, prefix+"/trial")))
}
