package agent

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxReadsAtOnce bounds the memory and the processes that one reply can take.
const maxReadsAtOnce = 8

// returned is what a call came to.
type returned struct {
	reply Reply
	err   error
}

// callNext carries out the first of the calls that are left. If it only reads, the reads that follow it run beside
// it, and what they return waits in ahead for their turn. A read never passes a call that may write.
func (r *run) callNext(ctx context.Context, left []*call, ahead map[*call]returned) (Reply, error) {
	next := left[0]
	if !r.tool(next.Name).reads {
		return r.call(ctx, next.Name, next.Args, r.cannotStop())
	}
	if _, done := ahead[next]; !done {
		reads := left
		if end := slices.IndexFunc(left, func(c *call) bool { return !r.tool(c.Name).reads }); end >= 0 {
			reads = left[:end]
		}
		results := make([]returned, len(reads))
		var group errgroup.Group
		group.SetLimit(maxReadsAtOnce)
		for i, c := range reads {
			group.Go(func() error {
				results[i].reply, results[i].err = r.call(ctx, c.Name, c.Args, nil)
				return nil
			})
		}
		_ = group.Wait() // each error is that call's own result
		for i, c := range reads {
			ahead[c] = results[i]
		}
	}
	return ahead[next].reply, ahead[next].err
}
