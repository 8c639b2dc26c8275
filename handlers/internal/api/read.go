package api

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	defaultPage, maxPage = 30, 100
	// maxWaitSeconds is below the minute after which proxies commonly give up.
	maxWaitSeconds = 50
)

var listParameters = []string{"state", "kind", "repository", "requester", "q", "cursor", "limit"}

// User says whose the token is.
func User(c Call) (any, error) {
	return map[string]any{"id": c.client.Actor().ID(), "login": c.client.Actor().Login()}, nil
}

// Key serves the public keys that verify proofs. The retired ones are among them, as their proofs are still served.
func Key(c Call) (any, error) {
	keys, err := c.service.PublicKeys()
	var pem []byte
	for _, key := range keys {
		pem = append(pem, key.PEM()...)
	}
	return file{plainText, pem}, err
}

// List serves a page of jobs.
func List(c Call) (any, error) {
	query := c.URL.Query()
	for name := range query {
		// A misspelt filter would otherwise choose every job.
		if !slices.Contains(listParameters, name) {
			return nil, invalid("there is no parameter %.40q: use %v", name, listParameters)
		}
	}
	limit, err := c.number("limit", defaultPage, 1, maxPage)
	if err != nil {
		return nil, err
	}
	filter := jobs.Filter{
		Kind: job.Kind(query.Get("kind")), Repository: query.Get("repository"), Requester: query.Get("requester"),
		Text: query.Get("q"), Cursor: query.Get("cursor"), Limit: limit,
	}
	for _, state := range query["state"] {
		filter.States = append(filter.States, job.State(state))
	}
	summaries, next, err := c.client.Summaries(c.Context(), filter)
	page := map[string]any{"jobs": summaries}
	if next != "" {
		page["next_cursor"] = next
		query.Set("cursor", next)
		c.replyHeader.Set("Link", fmt.Sprintf(`<?%s>; rel="next"`, query.Encode()))
	}
	return page, err
}

// Get serves a job, if asked to only once it waits or has ended.
func Get(c Call) (any, error) {
	seconds, err := c.number("wait", 0, 0, maxWaitSeconds)
	if err != nil {
		return nil, err
	}
	return c.client.Await(c.Context(), c.id(), time.Duration(seconds)*time.Second)
}

// Events serves a job's audit trail.
func Events(c Call) (any, error) {
	events, err := c.client.Events(c.Context(), c.id())
	return map[string]any{"events": append([]job.Event{}, events...)}, err
}

// Log serves a page of a job's log.
func Log(c Call) (any, error) {
	offset, err := c.number("offset", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return c.client.Log(c.Context(), c.id(), offset)
}

// Patch serves a job's changes.
func Patch(c Call) (any, error) {
	patch, err := c.client.Patch(c.Context(), c.id(), c.URL.Query().Get("repository"))
	return file{plainText, patch}, err
}

// Proof serves the files of a job's proof as one archive.
func Proof(c Call) (any, error) {
	files, err := c.client.Proof(c.Context(), c.id(), c.URL.Query().Get("repository"))
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	c.replyHeader.Set("Content-Disposition", fmt.Sprintf(`attachment; filename="proof-%s.zip"`, c.id()))
	return file{"application/zip", content.Bytes()}, nil
}
