// Package bucket keeps blobs in S3-compatible storage, which several servers can share.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	cloud "gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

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
	url     string
	objects *cloud.Bucket
}

// Open makes no request.
func Open(ctx context.Context, config Config) (*Bucket, error) {
	settings, err := config.load(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings for %s: %w", config.URL, err)
	}
	var options s3blob.Options
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.DisableLogOutputChecksumValidationSkipped = true
		if config.Endpoint != "" {
			// Other stores seldom have a host name for each bucket, and not all know AWS's newer checksums.
			o.BaseEndpoint, o.UsePathStyle = &config.Endpoint, true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
			options.RequestChecksumCalculation = o.RequestChecksumCalculation
		}
	})
	url := strings.TrimRight(config.URL, "/")
	name, prefix, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	objects, err := s3blob.OpenBucket(ctx, client, name, &options)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", url, err)
	}
	if prefix != "" {
		objects = cloud.PrefixedBucket(objects, prefix+"/")
	}
	return &Bucket{url: url, objects: objects}, nil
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
	// Ending its context is the only way to keep a writer from storing what it has so far.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	w, err := b.objects.NewWriter(ctx, key, &cloud.WriterOptions{ContentType: "application/octet-stream"})
	if err != nil {
		return b.failed("store", key, err)
	}
	source := &watched{Reader: content}
	if _, err = io.Copy(struct{ io.Writer }{w}, source); err != nil {
		abandon()
	}
	if closed := w.Close(); source.err != nil {
		return fmt.Errorf("store %s: %w", key, source.err)
	} else if err = cmp.Or(err, closed); err != nil {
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
	r, err := b.objects.NewReader(ctx, key, nil)
	if err != nil {
		return nil, b.failed("read", key, err)
	}
	return r, nil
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
	for objects := b.objects.List(&cloud.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped one is a connection that broke
			return entries, nil
		} else if err != nil {
			return nil, b.failed("list", prefix, err)
		}
		// Some stores list an empty folder as an object.
		if !strings.HasSuffix(object.Key, "/") {
			entries = append(entries, blob.Entry{Key: object.Key, Size: object.Size, Written: object.ModTime.UTC()})
		}
	}
}

// Written implements [blob.Store].
func (b *Bucket) Written(ctx context.Context, key string) (time.Time, error) {
	if err := blob.CheckKey(key); err != nil {
		return time.Time{}, err
	}
	attributes, err := b.objects.Attributes(ctx, key)
	if err != nil {
		return time.Time{}, b.failed("look at", key, err)
	}
	return attributes.ModTime, nil
}

// Delete implements [blob.Store].
func (b *Bucket) Delete(ctx context.Context, key string) error {
	if err := blob.CheckKey(key); err != nil {
		return err
	}
	if err := b.objects.Delete(ctx, key); err != nil && !isMissing(err) {
		return b.failed("delete", key, err)
	}
	return nil
}

// Locate implements [blob.Inventory].
func (b *Bucket) Locate(key string) string { return strings.TrimSuffix(b.url+"/"+key, "/") }

func isMissing(err error) bool {
	answer, answered := errors.AsType[smithy.APIError](err)
	return gcerrors.Code(err) == gcerrors.NotFound && (!answered || answer.ErrorCode() != "NoSuchBucket")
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
