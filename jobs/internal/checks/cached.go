package checks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
)

// cached is a command's entry in the cache. A blob there is a JSON array of these, and then their logs in that order:
// one blob, so that it appears and goes as a whole, and the logs outside the JSON, so that they can be streamed.
type cached struct {
	Observed *observation `json:"observed"`
	LogBytes int64        `json:"logBytes"`
}

var errDamaged = errors.New("they are damaged")

func (c *checker) writeCached(ctx context.Context, observed map[string]*observation) error {
	var entries []cached
	var logs []io.Reader
	for _, o := range observed {
		log, err := o.log.open()
		if err != nil {
			return err
		}
		defer log.Close()
		entries, logs = append(entries, cached{o, o.log.size}), append(logs, log)
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	return c.Cache.Put(ctx, c.cacheKey, io.MultiReader(bytes.NewReader(header), io.MultiReader(logs...)))
}

func (c *checker) readCached(ctx context.Context) (map[string]*observation, error) {
	content, err := c.Cache.Open(ctx, c.cacheKey)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var entries []cached
	header := json.NewDecoder(content)
	if err := header.Decode(&entries); err != nil {
		return nil, err
	}
	logs, observed := io.MultiReader(header.Buffered(), content), map[string]*observation{}
	for _, entry := range entries {
		o := entry.Observed
		if o == nil || o.Outcome == nil {
			return nil, errDamaged
		}
		if o.log, err = c.spool.add(io.LimitReader(logs, entry.LogBytes)); err != nil {
			return nil, err
		}
		if o.log.size != entry.LogBytes {
			return nil, errDamaged
		}
		c.spool.attach(o.Outcome, o.log)
		observed[o.Run.Name] = o
	}
	return observed, nil
}
