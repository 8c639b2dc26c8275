package api

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"math"
	"net/http"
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
func User(c Call) error {
	return c.reply(http.StatusOK, struct {
		ID    int64  `json:"id"`
		Login string `json:"login"`
	}{c.client.Actor().ID(), c.client.Actor().Login()})
}

// Key serves the public keys that verify proofs. The retired ones are among them, as their proofs are still served.
func Key(c Call) error {
	keys, err := c.service.PublicKeys()
	if err != nil {
		return err
	}
	var pem []byte
	for _, key := range keys {
		pem = append(pem, key.PEM()...)
	}
	c.send(http.StatusOK, "text/plain; charset=utf-8", pem)
	return nil
}

// List serves a page of jobs.
func List(c Call) error {
	query := c.r.URL.Query()
	for name := range query {
		// A misspelt filter would otherwise choose every job.
		if !slices.Contains(listParameters, name) {
			return invalid("there is no parameter %.40q: use %v", name, listParameters)
		}
	}
	limit, err := c.number("limit", defaultPage, 1, maxPage)
	if err != nil {
		return err
	}
	filter := jobs.Filter{
		Kind: job.Kind(query.Get("kind")), Repository: query.Get("repository"), Requester: query.Get("requester"),
		Text: query.Get("q"), Cursor: query.Get("cursor"), Limit: limit,
	}
	for _, state := range query["state"] {
		filter.States = append(filter.States, job.State(state))
	}
	page, err := c.client.List(c.r.Context(), filter)
	if err != nil {
		return err
	}
	summaries := make([]jobs.Summary, len(page.Records))
	for i, record := range page.Records {
		summaries[i] = c.client.Brief(record)
	}
	if page.Next != "" {
		query.Set("cursor", page.Next)
		c.w.Header().Set("Link", fmt.Sprintf(`<?%s>; rel="next"`, query.Encode()))
	}
	return c.reply(http.StatusOK, struct {
		Jobs []jobs.Summary `json:"jobs"`
		Next string         `json:"next_cursor,omitempty"`
	}{summaries, page.Next})
}

// Get serves a job, if asked to only once it waits or has ended.
func Get(c Call) error {
	seconds, err := c.number("wait", 0, 0, maxWaitSeconds)
	if err != nil {
		return err
	}
	detail, err := c.client.Await(c.r.Context(), c.id(), time.Duration(seconds)*time.Second)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, detail)
}

// Events serves a job's audit trail.
func Events(c Call) error {
	events, err := c.client.Events(c.r.Context(), c.id())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, struct {
		Events []job.Event `json:"events"`
	}{append([]job.Event{}, events...)})
}

// Log serves a page of a job's log.
func Log(c Call) error {
	offset, err := c.number("offset", 0, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	page, err := c.client.Log(c.r.Context(), c.id(), offset)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, page)
}

// Patch serves a job's changes.
func Patch(c Call) error {
	patch, err := c.client.Patch(c.r.Context(), c.id(), c.r.URL.Query().Get("repository"))
	if err == nil {
		c.send(http.StatusOK, "text/plain; charset=utf-8", patch)
	}
	return err
}

// Proof serves the files of a job's proof as one archive.
func Proof(c Call) error {
	files, err := c.client.Proof(c.r.Context(), c.id(), c.r.URL.Query().Get("repository"))
	if err != nil {
		return err
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := file.Write(files[name]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	c.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="proof-%s.zip"`, c.id()))
	c.send(http.StatusOK, "application/zip", content.Bytes())
	return nil
}

func (c Call) id() string { return c.r.PathValue("id") }
