package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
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

// Listing chooses jobs. A field that is left empty chooses all.
type Listing struct {
	Scope                       Scope
	States                      []job.State
	Kind                        job.Kind
	Repository, Requester, Text string
	// After is the last job of the page before.
	After Position
	Limit int
}

// Position is a job's place in the order of a listing.
type Position struct {
	CreatedMicros int64
	ID            string
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// List returns jobs with their threads, newest first.
func (s *Store) List(ctx context.Context, l Listing) ([]*job.Record, error) {
	var args []any
	arg := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	where := []string{l.Scope.covers("j.thread_id")}
	if len(l.States) > 0 {
		states := make([]string, len(l.States))
		for i, state := range l.States {
			states[i] = arg(state)
		}
		where = append(where, `j.state IN (`+strings.Join(states, ",")+`)`)
	}
	if l.Kind != "" {
		where = append(where, `j.kind = `+arg(l.Kind))
	}
	if l.Requester != "" {
		where = append(where, `j.requester = `+arg(folded(l.Requester)))
	}
	if l.Repository != "" {
		where = append(where, `j.thread_id IN (SELECT thread_id FROM thread_repos WHERE name = `+arg(folded(l.Repository))+`)`)
	}
	for word := range strings.FieldsSeq(folded(l.Text)) {
		where = append(where, `j.search LIKE `+arg("%"+likeEscaper.Replace(word)+"%")+` ESCAPE '\'`)
	}
	if l.After.ID != "" {
		where = append(where, `(j.created_us, j.id) < (`+arg(l.After.CreatedMicros)+`, `+arg(l.After.ID)+`)`)
	}
	const newestFirst = ` ORDER BY j.created_us DESC, j.id DESC`
	chosen := strings.Join(where, " AND ")
	if l.Limit > 0 {
		// The page is chosen first, or the bodies of all that match would be read only to be sorted.
		chosen = `j.id IN (SELECT j.id FROM jobs j WHERE ` + chosen + newestFirst + ` LIMIT ` + arg(l.Limit) + `)`
	}
	return query(ctx, s.db, scanRecords, selectRecord+`WHERE `+chosen+newestFirst, args...)
}

// Repos returns the repositories on GitHub that have had a job.
func (s *Store) Repos(ctx context.Context) ([]job.Repo, error) {
	return query(ctx, s.db, func(rows *sql.Rows) (repo job.Repo, err error) {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return repo, err
		}
		return repo, json.Unmarshal(body, &repo)
	}, `SELECT body FROM repos WHERE id <> 0`)
}

// index stores what listings choose by, for a record whose jobs have been saved.
func (tx *Tx) index(record *job.Record) error {
	thread := record.Thread
	for _, repo := range thread.Repos() {
		body, err := json.Marshal(repo)
		if err != nil {
			return err
		}
		// An upsert would lock the row even to leave it alone, and so make all of a repository's jobs take turns.
		if err := tx.exec(`INSERT INTO repos (id, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, repo.ID, string(body)); err != nil {
			return err
		}
		if err := tx.exec(`UPDATE repos SET body = $2 WHERE id = $1 AND body <> $2`, repo.ID, string(body)); err != nil {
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
	}
	return nil
}

// folded is text as it is compared: in lower case, and with nothing that a database's text cannot hold.
func folded(text string) string { return strings.ToLower(strings.ReplaceAll(text, "\x00", "\uFFFD")) }
