package clustertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// The store's one bucket, and the only credentials that it accepts.
const (
	Bucket          = "errand"
	AccessKeyID     = "errand-test"
	SecretAccessKey = "the-test-store-accepts-this-alone"
)

// S3 starts SeaweedFS with one empty bucket, and returns its endpoint.
func S3(t testing.TB) string {
	t.Helper()
	dir, ports := t.TempDir(), freePorts(t, 8)
	identities := fmt.Sprintf(`{"identities": [{"name": "errand", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`, AccessKeyID, SecretAccessKey)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=10MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%s", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%s", part, ports[2*i+1]))
	}
	endpoint := "http://127.0.0.1:" + ports[0]
	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
	})
	serve(t, command(t, dir, "weed", args...), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
		// Only a write shows that all its parts have found each other, and it fails the first that come at once.
		var writes errgroup.Group
		for i := range 16 {
			writes.Go(func() error {
				key := aws.String(fmt.Sprint("ready-", i))
				_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(Bucket), Key: key, Body: strings.NewReader("yes")})
				_, deleteErr := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: aws.String(Bucket), Key: key})
				return errors.Join(err, deleteErr)
			})
		}
		return writes.Wait()
	})
	return endpoint
}
