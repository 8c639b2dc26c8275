// Package bucket keeps blobs in S3-compatible storage, which several servers can share. It needs a store that lists
// an object as soon as it is written. A missing object is fs.ErrNotExist, and any other failure of the storage is
// [blob.ErrUnavailable], which may pass.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/errand-bot/errand/jobs/internal/blob"
)

const (
	defaultRegion = "us-east-1"
	// replyTimeout keeps a store that has gone quiet from holding a job for ever.
	replyTimeout = time.Minute
)

// Config names a bucket that exists.
type Config struct {
	// URL is s3://BUCKET or s3://BUCKET/PREFIX.
	URL string
	// Endpoint is empty for AWS.
	Endpoint, Region string
	// With no AccessKeyID, credentials are looked for as AWS's own tools do.
	AccessKeyID, SecretAccessKey string
}

// Bucket is a [blob.Inventory]. A blob is a plain object at its key.
type Bucket struct {
	url, name string
	// prefix is empty, or ends in a slash.
	prefix  string
	client  *s3.Client
	uploads *transfermanager.Client
}

// Open makes no request.
func Open(ctx context.Context, config Config) (*Bucket, error) {
	settings, err := config.load(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings for %s: %w", config.URL, err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.DisableLogOutputChecksumValidationSkipped = true
		o.RetryMaxAttempts = cmp.Or(o.RetryMaxAttempts, 6) // the SDK's three are over in a fifth of a second
		if config.Endpoint != "" {
			// Other stores seldom have a host name for each bucket, and not all know AWS's newer checksums.
			o.BaseEndpoint = &config.Endpoint
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
	b := &Bucket{url: strings.TrimRight(config.URL, "/"), client: client}
	b.name, b.prefix, _ = strings.Cut(strings.TrimPrefix(b.url, "s3://"), "/")
	if b.prefix != "" {
		b.prefix += "/"
	}
	b.uploads = transfermanager.New(client, func(o *transfermanager.Options) {
		o.RequestChecksumCalculation = client.Options().RequestChecksumCalculation
		o.FailTimeout = replyTimeout // so that a cancelled upload's parts are still removed
	})
	return b, nil
}

func (c Config) load(ctx context.Context) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = replyTimeout })
	if c.AccessKeyID != "" {
		return aws.Config{
			Region: cmp.Or(c.Region, defaultRegion), HTTPClient: client,
			Credentials: credentials.NewStaticCredentialsProvider(c.AccessKeyID, c.SecretAccessKey, ""),
		}, nil
	}
	return awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(c.Region), awsconfig.WithDefaultRegion(defaultRegion), awsconfig.WithHTTPClient(client))
}

// Put implements [blob.Store].
func (b *Bucket) Put(ctx context.Context, key string, content io.Reader) error {
	if err := blob.CheckKey(key); err != nil {
		return err
	}
	source := &watched{Reader: content}
	_, err := b.uploads.UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: &b.name, Key: new(b.prefix + key), ContentType: new("application/octet-stream"), Body: source,
	})
	if source.err != nil {
		return fmt.Errorf("store %s: %w", key, source.err)
	} else if err != nil {
		return b.failed("store", key, err)
	}
	return nil
}

// watched tells a reader's own failure from the storage's.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// Open implements [blob.Store].
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := blob.CheckKey(key); err != nil {
		return nil, err
	}
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return nil, b.failed("read", key, err)
	}
	return object.Body, nil
}

// List implements [blob.Store].
func (b *Bucket) List(ctx context.Context, prefix string) ([]string, error) {
	if err := blob.CheckKey(prefix); err != nil {
		return nil, err
	}
	entries, err := b.Entries(ctx, prefix)
	var keys []string
	for _, entry := range entries {
		keys = append(keys, entry.Key)
	}
	slices.Sort(keys)
	return keys, err
}

// Entries implements [blob.Inventory].
func (b *Bucket) Entries(ctx context.Context, prefix string) ([]blob.Entry, error) {
	if prefix != "" {
		prefix += "/"
	}
	var entries []blob.Entry
	// XML cannot carry every character that a key may have.
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{
		Bucket: &b.name, Prefix: new(b.prefix + prefix), EncodingType: types.EncodingTypeUrl,
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.failed("list", prefix, err)
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, b.failed("list", prefix, err)
				}
			}
			// Some stores list an empty folder as an object.
			if !strings.HasSuffix(key, "/") {
				entries = append(entries, blob.Entry{
					Key: strings.TrimPrefix(key, b.prefix), Size: aws.ToInt64(object.Size), Written: aws.ToTime(object.LastModified).UTC(),
				})
			}
		}
	}
	return entries, nil
}

// Written implements [blob.Store].
func (b *Bucket) Written(ctx context.Context, key string) (time.Time, error) {
	if err := blob.CheckKey(key); err != nil {
		return time.Time{}, err
	}
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return time.Time{}, b.failed("look at", key, err)
	}
	return aws.ToTime(object.LastModified), nil
}

// Delete implements [blob.Store].
func (b *Bucket) Delete(ctx context.Context, key string) error {
	if err := blob.CheckKey(key); err != nil {
		return err
	}
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil && !isMissing(err) {
		return b.failed("delete", key, err)
	}
	return nil
}

// Locate implements [blob.Inventory].
func (b *Bucket) Locate(key string) string { return strings.TrimSuffix(b.url+"/"+key, "/") }

func isMissing(err error) bool {
	answer, answered := errors.AsType[smithy.APIError](err)
	// The reply to a HEAD has no body to say more than NotFound in.
	return answered && (answer.ErrorCode() == "NoSuchKey" || answer.ErrorCode() == "NotFound")
}

func (b *Bucket) failed(verb, key string, err error) error {
	if answer, answered := errors.AsType[smithy.APIError](err); isMissing(err) {
		err = fs.ErrNotExist
	} else if answered {
		err = fmt.Errorf("%w: %s (%s)", blob.ErrUnavailable, answer.ErrorMessage(), answer.ErrorCode())
	} else {
		err = fmt.Errorf("%w: %w", blob.ErrUnavailable, err)
	}
	return fmt.Errorf("%s %s: %w", verb, b.Locate(key), err)
}
