//go:build slow

package bucket

import (
	"crypto/rand"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/blob/blobtest"
)

func TestOnSeaweedFS(t *testing.T) {
	endpoint := clustertest.S3(t)
	open := func(t *testing.T, url, secret string) *Bucket {
		b, err := Open(t.Context(), Config{URL: url, Endpoint: endpoint, AccessKeyID: clustertest.AccessKeyID, SecretAccessKey: secret})
		require.NoError(t, err)
		return b
	}
	blobtest.Run(t, func(t *testing.T) blob.Inventory {
		return open(t, "s3://"+clustertest.Bucket+"/"+rand.Text()+"/", clustertest.SecretAccessKey)
	})

	b, odd := open(t, "s3://"+clustertest.Bucket+"/"+rand.Text(), clustertest.SecretAccessKey), "a/not\x01XML../b"
	require.NoError(t, blob.Write(t.Context(), b, odd, nil))
	keys, err := b.List(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, []string{odd}, keys)

	// Neither may pass for a blob that is missing.
	for reason, b := range map[string]*Bucket{
		"NoSuchBucket":          open(t, "s3://misspelt", clustertest.SecretAccessKey),
		"SignatureDoesNotMatch": open(t, "s3://"+clustertest.Bucket, "wrong"),
	} {
		_, err := b.Open(t.Context(), "a")
		require.ErrorIs(t, err, blob.ErrUnavailable)
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, reason)
	}
}

func TestAWriteOutlastsAStoresShortFailure(t *testing.T) {
	var requests atomic.Int64
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 4 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer store.Close()
	b, err := Open(t.Context(), Config{URL: "s3://errand", Endpoint: store.URL, AccessKeyID: "id", SecretAccessKey: "secret"})
	require.NoError(t, err)
	require.NoError(t, b.Put(t.Context(), "key", strings.NewReader("content")))
}
