package modeltest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// The providers' published rules for their caches.
const (
	shortestCached = 1024 // tokens
	// Anthropic looks for an entry this many blocks back from each mark.
	lookBack = 20
	// OpenAI serves a prefix in steps of this many tokens.
	cacheStep = 128
)

// Cache works out how much of each request a provider would read from its prompt cache, at four bytes a token. Claude,
// also behind a router, keeps the prefixes that end at a mark. Other models keep every prefix. The zero value is empty.
type Cache struct {
	// Read and Total are the tokens of all requests so far.
	Read, Total int64

	entries map[string]bool
}

// Share is the part of all input that was read from the cache.
func (c *Cache) Share() float64 { return float64(c.Read) / float64(c.Total) }

// Expire empties the cache, as a wait for a person does.
func (c *Cache) Expire() { c.entries = nil }

// prefix is a request up to the end of one of its blocks.
type prefix struct {
	key    string
	tokens int64
	marked bool
}

// Serve counts a request, and keeps what the provider would keep of it.
func (c *Cache) Serve(r Request) {
	prefixes := prefixesOf(r.Body)
	onRequest := r.Format == Messages || strings.HasPrefix(r.Model, "anthropic/")
	var read int64
	for i, p := range prefixes {
		inReach := slices.ContainsFunc(prefixes[i:min(i+lookBack, len(prefixes))], func(later prefix) bool { return later.marked })
		if c.entries[p.key] && (inReach || !onRequest) {
			read = p.tokens
		}
	}
	if c.entries == nil {
		c.entries = map[string]bool{}
	}
	for _, p := range prefixes {
		if p.tokens >= shortestCached && (p.marked || !onRequest) {
			c.entries[p.key] = true
		}
	}
	if !onRequest {
		read -= read % cacheStep
	}
	c.Read += read
	c.Total += prefixes[len(prefixes)-1].tokens
}

// prefixesOf reads a request of any format in the order in which the model does.
func prefixesOf(body []byte) []prefix {
	var request map[string]any
	_ = json.Unmarshal(body, &request) // the server has checked it
	settings := encode([]any{request["model"], request["prompt_cache_key"], request["thinking"], request["output_config"], request["reasoning"]})
	prefixes := []prefix{{key: settings}}
	for _, field := range []string{"tools", "system", "instructions", "messages", "input"} {
		for _, block := range blocksOf(request[field]) {
			_, marked := block["cache_control"]
			delete(block, "cache_control")
			text, last := encode(block), prefixes[len(prefixes)-1]
			prefixes = append(prefixes, prefix{digest(last.key, text), last.tokens + int64(len(text)/4), marked})
		}
	}
	if request["cache_control"] != nil {
		prefixes[len(prefixes)-1].marked = true
	}
	return prefixes
}

// blocksOf flattens a text, a list of blocks or a list of messages. A message's other fields go with its first block.
func blocksOf(value any) []map[string]any {
	if text, ok := value.(string); ok {
		return []map[string]any{{"type": "text", "text": text}}
	}
	items, _ := value.([]any)
	var blocks []map[string]any
	for _, item := range items {
		fields, _ := item.(map[string]any)
		inner := blocksOf(fields["content"])
		if fields["role"] == nil || len(inner) == 0 {
			blocks = append(blocks, fields)
			continue
		}
		delete(fields, "content")
		maps.Copy(inner[0], fields)
		blocks = append(blocks, inner...)
	}
	return blocks
}
