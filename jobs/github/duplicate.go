package github

import (
	"context"
	"net/http"
	"time"
)

// settleTime is how long a post, and the search for a duplicate of it, go on after their caller has gone. GitHub itself
// gives up on a request after ten seconds.
const settleTime = 15 * time.Second

// postOnce posts something that the caller has looked for and not found. A server can stall between looking and posting
// while another takes its work over and posts the same. So postOnce calls find afterwards, which removes all copies but
// the oldest: both servers agree on that one.
func postOnce[Wire any, T comparable](
	ctx context.Context, r *Repo, req request, convert func(Wire) T, find func(context.Context) (T, error),
) (T, error) {
	post := func(ctx context.Context) (T, error) { return one(ctx, r.send, req, convert) }
	if r.app.config.MayWrite == nil || ctx.Err() != nil {
		return post(ctx)
	}
	posted, err := outlasting(ctx, post)
	if _, mayHaveLanded := Retry(err); err != nil && !mayHaveLanded && ctx.Err() == nil {
		return posted, err
	}
	var none T
	if oldest, _ := outlasting(ctx, find); oldest != none {
		return oldest, nil
	}
	return posted, err
}

// outlasting calls do with a context that ends some time after ctx.
func outlasting[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(settleTime, cancel) })()
	return do(longer)
}

// removeDuplicate deletes a comment, even for a worker that has lost its job. If it fails, the next search for the
// comment tries again.
func (r *Repo) removeDuplicate(ctx context.Context, path string) {
	_, _ = r.send(ctx, request{op: "remove a duplicate comment", needs: writeThreads, method: http.MethodDelete, path: path, anyWorker: true})
}
