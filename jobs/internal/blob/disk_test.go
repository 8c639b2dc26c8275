package blob_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/blob/blobtest"
)

func TestDisk(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) blob.Inventory {
		disk, err := blob.OpenDisk(t.TempDir())
		require.NoError(t, err)
		return disk
	})
}
