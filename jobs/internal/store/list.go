package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// Scope is the threads that someone may see: all, or those whose repositories are all among Repos. The zero value
// holds none.
type Scope struct {
	All   bool
	Repos []int64
}

// covers returns an SQL condition on a column that holds a thread's id.
func (s Scope) covers(column string) string {
	if s.All {
		return "TRUE"
	}
	if len(s.Repos) == 0 {
		return "FALSE"
	}
	// The ids are written out, since there can be more of them than a statement has parameters.
	ids := make([]string, len(s.Repos))
	for i, id := range s.Repos {
		ids[i] = strconv.FormatInt(id, 10)
	}
	return `NOT EXISTS (SELECT 1 FROM thread_repos hidden WHERE hidden.thread_id = ` + column +
		` AND hidden.repo_id NOT IN (` + strings.Join(ids, ",") + `))`
}

// Filter chooses jobs. A field that is left empty chooses all.
type Filter struct {
	States []job.State
	Kind   job.Kind
	// Repository is "owner/name", and may be any of a job's.
	Repository string
	Requester  string
	// Text is words that must all be in the job's title, id, place or requester, or name a pull request of its thread's.
	Text string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// Page is a part of a listing. Jobs that start meanwhile do not shift the pages after it.
type Page struct {
	Records []*job.Record
	// Next is the cursor of the following page, or empty on the last.
	Next string
}

// ErrCursor means that a cursor is not the Next of any page.
var ErrCursor = errors.New("the cursor is not one that Errand gave: pass the last page's, or none")

// List returns jobs with their threads, newest first.
func (s *Store) List(ctx context.Context, scope Scope, f Filter) (Page, error) {
	var args []any
	arg := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	where := []string{scope.covers("j.thread_id")}
	if len(f.States) > 0 {
		var states []string
		for _, state := range slices.Compact(slices.Sorted(slices.Values(f.States))) {
			states = append(states, arg(state))
		}
		where = append(where, `j.state IN (`+strings.Join(states, ",")+`)`)
	}
	if f.Kind != "" {
		where = append(where, `j.kind = `+arg(f.Kind))
	}
	if f.Requester != "" {
		where = append(where, `j.requester = `+arg(actor(f.Requester)))
	}
	if f.Repository != "" {
		where = append(where, `j.thread_id IN (SELECT thread_id FROM thread_repos WHERE name = `+arg(folded(f.Repository))+`)`)
	}
	for word := range strings.FieldsSeq(folded(f.Text)) {
		where = append(where, matching(word, arg))
	}
	if f.Cursor != "" {
		created, id, _ := strings.Cut(f.Cursor, "-")
		micros, err := strconv.ParseInt(created, 10, 64)
		if err != nil || id == "" {
			return Page{}, ErrCursor
		}
		where = append(where, `(j.created_us, j.id) < (`+arg(micros)+`, `+arg(id)+`)`)
	}
	const newestFirst = ` ORDER BY j.created_us DESC, j.id DESC`
	chosen := strings.Join(where, " AND ")
	if f.Limit > 0 {
		// The page is chosen first, or the bodies of all that match would be read only to be sorted. One more
		// than the limit shows whether a page follows.
		chosen = `j.id IN (SELECT j.id FROM jobs j WHERE ` + chosen + newestFirst + ` LIMIT ` + arg(f.Limit+1) + `)`
	}
	records, err := query(ctx, s.db, recordFields, selectRecord+`WHERE `+chosen+newestFirst, args...)
	if f.Limit == 0 || len(records) <= f.Limit {
		return Page{Records: records}, err
	}
	last := records[f.Limit-1].Job
	return Page{Records: records[:f.Limit], Next: fmt.Sprintf("%d-%s", last.Created.UnixMicro(), last.ID)}, nil
}

// Repos returns the repositories on GitHub that have had a job.
func (s *Store) Repos(ctx context.Context) ([]job.Repo, error) {
	return query(ctx, s.db, decoded[job.Repo], `SELECT body FROM repos WHERE id <> 0`)
}

// index stores what listings choose by, for a record whose jobs have been saved.
func (tx *Tx) index(record *job.Record) error {
	thread := record.Thread
	for _, repo := range thread.Repos() {
		// An upsert would lock the row even to leave it alone, and so make all of a repository's jobs take turns.
		if err := tx.exec(`INSERT INTO repos (id, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, repo.ID, document{repo}); err != nil {
			return err
		}
		if err := tx.exec(`UPDATE repos SET body = $2 WHERE id = $1 AND body <> $2`, repo.ID, document{repo}); err != nil {
			return err
		}
		if err := tx.exec(`INSERT INTO thread_repos (thread_id, repo_id, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			thread.ID, repo.ID, folded(repo.String())); err != nil {
			return err
		}
	}
	for _, one := range append([]*job.Job{record.Job}, record.Earlier...) {
		search := folded(fmt.Sprint(one.ID, " ", one.Place, " ", thread.Origin, " ", thread.Request.Title))
		if err := tx.exec(`UPDATE jobs SET kind = $2, requester = $3, search = $4 WHERE id = $1`,
			one.ID, one.Kind, folded(one.Requester), search); err != nil {
			return err
		}
		if err := tx.indexRun(one); err != nil {
			return err
		}
	}
	return nil
}

// folded is text as it is compared: in lower case, and with nothing that a database's text cannot hold.
func folded(text string) string { return strings.ToLower(strings.ReplaceAll(text, "\x00", "\uFFFD")) }
