package blob

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"
)

// WriteFrom stores what write writes or, if that fails, nothing.
func WriteFrom(ctx context.Context, s Store, key string, write func(io.Writer) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		writer.CloseWithError(err)
		written <- err
	}()
	err := s.Put(ctx, key, reader)
	reader.CloseWithError(err)
	return cmp.Or(<-written, err)
}

// SortNewestFirst orders keys by when their blobs were written. One that has gone sorts last.
func SortNewestFirst(ctx context.Context, s Store, keys []string) {
	if len(keys) < 2 {
		return
	}
	written := map[string]time.Time{}
	for _, key := range keys {
		written[key], _ = s.Written(ctx, key)
	}
	slices.SortFunc(keys, func(a, b string) int { return written[b].Compare(written[a]) })
}
