package github

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"
	"unicode/utf8"

	gh "github.com/google/go-github/v66/github"
)

// GitHub takes 80 requests that create content in a minute, and 500 in an hour. So text travels inside a few requests
// for trees, and only the other files have a request each, at a pace that leaves room for comments.
const (
	// A request for a tree that is much larger than this times out.
	maxTreeEntries = 200
	maxTreeBytes   = 1 << 20
)

var uploadLimits = []struct {
	count  int
	period time.Duration
}{{70, time.Minute}, {420, time.Hour}}

// treeEntry deletes its path if it has neither a SHA nor content.
type treeEntry struct {
	Path    string   `json:"path"`
	Mode    Mode     `json:"mode"`
	Type    string   `json:"type"`
	SHA     **string `json:"sha,omitempty"` // null deletes, which leaving it out does not
	Content string   `json:"content,omitempty"`
}

// fitsInTree reports whether JSON can carry a file as it is. GitHub takes empty content for none.
func fitsInTree(content []byte) bool {
	return len(content) > 0 && len(content) <= maxTreeBytes && utf8.Valid(content) && !bytes.Contains(content, []byte{0})
}

// createTree applies the changes to the base tree. Called again after a failure that may pass, it goes on from the
// files that it has uploaded.
func (r *Repo) createTree(ctx context.Context, spec CommitSpec) (tree string, err error) {
	var uploaded []contentKey
	defer func() {
		if _, passes := Retry(err); !passes {
			for _, key := range uploaded {
				r.uploads.Delete(key)
			}
		}
	}()
	// Deletions go first, so that a file can take the place of a folder and the reverse.
	var deletions, entries []treeEntry
	for _, change := range spec.Changes {
		entry := treeEntry{Path: change.Path, Mode: change.Mode, Type: "blob", SHA: new(&change.SHA)}
		switch {
		case change.Deleted:
			deletions = append(deletions, treeEntry{Path: change.Path, Mode: ModeFile, Type: "blob", SHA: new(*string)})
			continue
		case change.Mode == ModeSubmodule:
			entry.Type = "commit"
		case change.SHA != "":
		case fitsInTree(change.Content):
			entry.SHA = nil
			entry.Content = string(change.Content)
		default:
			key := contentKey(sha256.Sum256(change.Content))
			sha, err := r.upload(ctx, key, change.Content)
			if err != nil {
				return "", err
			}
			uploaded = append(uploaded, key)
			entry.SHA = new(&sha)
		}
		entries = append(entries, entry)
	}
	tree = spec.BaseTree
	for _, batch := range batches(append(deletions, entries...)) {
		tree, err = one(ctx, r.sendWorkflows, gitData("trees", struct {
			BaseTree string      `json:"base_tree,omitempty"`
			Entries  []treeEntry `json:"tree"`
		}{tree, batch}), (*gh.Tree).GetSHA)
		if err != nil {
			return "", err
		}
	}
	return tree, nil
}

// batches parts entries into what one request each can take.
func batches(entries []treeEntry) (all [][]treeEntry) {
	start, size := 0, 0
	for i, entry := range entries {
		size += len(entry.Content)
		if i-start == maxTreeEntries || size > maxTreeBytes {
			all = append(all, entries[start:i])
			start, size = i, len(entry.Content)
		}
	}
	if start < len(entries) {
		all = append(all, entries[start:])
	}
	return all
}

// contentKey names a file's content among those that have been uploaded.
type contentKey [sha256.Size]byte

// upload returns the SHA of a blob. When it is too early for another, it fails with ErrRateLimited and sends nothing,
// which holds up no other call.
func (r *Repo) upload(ctx context.Context, key contentKey, content []byte) (string, error) {
	if sha, ok := r.uploads.Load(key); ok {
		return sha.(string), nil
	}
	installation := r.Ref().InstallationID
	r.app.mu.Lock()
	pace, notBefore := r.app.uploadPace[installation].admit(time.Now())
	r.app.uploadPace[installation] = pace
	r.app.mu.Unlock()
	if !notBefore.IsZero() {
		return "", &Error{Kind: ErrRateLimited, Op: commitOp, RetryAt: notBefore, Message: "GitHub takes only so many files at a time"}
	}
	blob := gh.Blob{Content: new(base64.StdEncoding.EncodeToString(content)), Encoding: new("base64")}
	sha, err := one(ctx, r.send, gitData("blobs", blob), (*gh.Blob).GetSHA)
	if err == nil {
		r.uploads.Store(key, sha)
	}
	return sha, err
}

// pace has the times of an installation's latest uploads, oldest first.
type pace []time.Time

// admit counts one more upload, or says when there is room for more: once all of the period's have aged, since each
// wait costs its job a new start of the step.
func (p pace) admit(now time.Time) (_ pace, notBefore time.Time) {
	for _, limit := range slices.Backward(uploadLimits) {
		if len(p) >= limit.count && now.Sub(p[len(p)-limit.count]) < limit.period {
			return p, p[len(p)-1].Add(limit.period)
		}
	}
	kept := uploadLimits[len(uploadLimits)-1].count
	return append(p[max(0, len(p)+1-kept):], now), time.Time{}
}
