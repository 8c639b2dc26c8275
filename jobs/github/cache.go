package github

import (
	"bytes"
	"encoding/json"
	"sync"
)

const maxCacheBytes = 64 << 20

type reply struct {
	etag string
	next string // the query of the next page
	body []byte
}

// mayOverflow reports whether this is a full last page: a new item would start another page and leave this one's
// ETag as it is.
func (r reply) mayOverflow() bool {
	var items []json.RawMessage
	return r.next == "" && bytes.HasPrefix(r.body, []byte("[")) && json.Unmarshal(r.body, &items) == nil &&
		len(items) >= pageSize
}

type cacheKey struct {
	installation int64
	address      string
}

// replyCache keeps the replies to polled requests. They are only ever used after GitHub confirms them.
type replyCache struct {
	mu      sync.Mutex
	replies map[cacheKey]reply
	bytes   int
}

func (c *replyCache) get(key cacheKey) reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replies[key]
}

func (c *replyCache) put(key cacheKey, fresh reply) {
	keep := fresh.etag != "" && !fresh.mayOverflow()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	if !keep {
		return
	}
	for other := range c.replies { // in no order: a wrong choice costs one full read
		if c.bytes+len(fresh.body) <= maxCacheBytes {
			break
		}
		c.remove(other)
	}
	if c.replies == nil {
		c.replies = map[cacheKey]reply{}
	}
	c.replies[key] = fresh
	c.bytes += len(fresh.body)
}

func (c *replyCache) remove(key cacheKey) {
	c.bytes -= len(c.replies[key].body)
	delete(c.replies, key)
}
