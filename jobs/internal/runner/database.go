package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// querying is the agent's use of an environment's database during one shift.
type querying struct {
	*shift
	jobID, threadID string // calls may run beside a save, which replaces the record
	environment     *job.Environment
}

func (s *shift) databaseTools(context.Context) ([]agent.Tool, error) {
	if !s.profile().Capabilities.Database {
		return nil, nil
	}
	environment := s.EnvironmentFor(s.Thread.Repos(), s.Thread.Request.Environment)
	switch {
	case environment == nil:
		s.logf("there is no sql_query: the request must name one of the environments that are granted to all its repositories")
		return nil, nil
	case s.Job.Work[0].Fork:
		s.logf("there is no sql_query for a pull request from a fork")
		return nil, nil
	}
	q, dialect := querying{s, s.Job.ID, s.Thread.ID, environment}, "PostgreSQL database (see information_schema)"
	if environment.Postgres == nil {
		dialect = "SQLite database (see sqlite_schema)"
	}
	return []agent.Tool{{
		Name: "sql_query", Call: agent.Typed(q.query),
		Description: fmt.Sprintf("Run one SELECT, or EXPLAIN of one, on the %s of the environment %s. It is read-only, and "+
			"gives at most %d rows within %s. Every query is recorded. The rows are private, and all that you write may be "+
			"published: never copy a value into a file, a command, a question or your summary. Describe what you found, "+
			"prefer counts to rows, and make up the data for tests.", dialect, environment.Name, environment.QueryRows, environment.QueryTime),
		Parameters: []agent.Parameter{{Name: "query", Description: "The statement."}},
	}}, nil
}

// longestRows is the size of the longest reply of sql_query, with room for JSON's escapes. It is zero with no database.
func (s *shift) longestRows() int64 {
	environment := s.EnvironmentFor(s.Thread.Repos(), s.Thread.Request.Environment)
	if environment == nil || !s.profile().Capabilities.Database {
		return 0
	}
	return 2 * environment.QueryBytes
}

func (q querying) query(ctx context.Context, args struct{ Query string }) (_ agent.Reply, err error) {
	if q.rows.Full() {
		return agent.Reply{}, &agent.RefusedError{Reason: "this conversation has read as much of the database as one may"}
	}
	e := q.environment
	db := database.Database{SQLite: e.SQLite, Limits: database.Limits{Rows: e.QueryRows, Bytes: e.QueryBytes, Time: e.QueryTime}}
	if e.Postgres != nil {
		if db.Postgres, err = q.credential(ctx, *e.Postgres); err != nil {
			return agent.Reply{}, &agent.RefusedError{Reason: "the database's credential is missing, which only the operator can put right"}
		}
	}
	// No query runs that is not on record.
	if err := q.audit(ctx, "queried", fmt.Sprintf("%.*s", database.MaxQueryBytes, q.rows.Mask(args.Query)), 1); err != nil {
		return agent.Reply{}, err
	}
	q.queried.Store(true)

	var reply agent.Reply
	result, err := db.Query(ctx, args.Query)
	if objection, ok := errors.AsType[*database.QueryError](err); ok {
		q.rows.AddError(args.Query, objection)
		heading := fmt.Sprintf("The database refused the query, with code %.5s.", objection.Code)
		reply = agent.Data(heading, objection.Message)
		reply.Public, err = heading, q.audit(ctx, "query refused", heading, 0)
	} else if err != nil {
		return agent.Reply{}, errors.Join(&agent.RefusedError{Reason: err.Error()}, q.audit(ctx, "query failed", err.Error(), 0))
	} else {
		q.rows.AddRows(args.Query, result)
		reply, err = showRows(result)
	}
	if err != nil {
		return agent.Reply{}, err
	}
	// Nor is any value shown that could be forgotten in a crash.
	return reply, blob.WriteJSON(ctx, q.Blobs, rowsKey(q.threadID), &q.rows)
}

func (q querying) audit(ctx context.Context, action, detail string, queries int) error {
	_, err := q.Store.Update(ctx, q.jobID, func(record *job.Record) error {
		record.Audit("", action, q.environment.Name+": "+q.Redactor.String(detail))
		record.Thread.Queried, record.Job.Observed.Context.Environment = true, q.environment.Name
		record.Job.Observed.Context.Queries += queries
		return nil
	})
	return err
}

func showRows(result *database.Result) (agent.Reply, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(result.Columns)
	for _, row := range result.Rows {
		err = errors.Join(err, encoder.Encode(row))
	}
	heading := fmt.Sprintf("Rows: %d.", len(result.Rows))
	if result.More {
		heading += " More were left out at the limit."
	}
	return agent.Reply{
		Text:   heading + " The first line names the columns.\n" + agent.Untrusted(lines.String()),
		Public: heading + " They are shown to the model alone.",
	}, err
}

// rowsKey is where the values that a thread's agent has seen are kept, for as long as its conversation is.
func rowsKey(threadID string) string { return "threads/" + threadID + "/database-values.json" }

// SeenRows reads the values from a database that a thread's agent has been shown.
func (r *Runner) SeenRows(ctx context.Context, thread *job.Thread, into *database.Seen) error {
	if !thread.Queried {
		return nil
	}
	if err := blob.ReadJSON(ctx, r.Blobs, rowsKey(thread.ID), into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// withoutRows masks a log. It sees one write at a time, which is whole for the agent's words and calls.
type withoutRows struct {
	io.WriteCloser
	rows *database.Seen
}

func (w withoutRows) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.WriteCloser, w.rows.Mask(string(text)))
	return len(text), err
}

// filesWithRows returns the files to which commits add a value that the agent saw in a database.
func (r *run) filesWithRows(ctx context.Context, s *site, commits []worktree.Commit) (files []string, err error) {
	if !r.Thread.Queried {
		return nil, nil
	}
	for _, commit := range commits {
		err := s.git.Added(ctx, commit, func(added worktree.Addition) error {
			if name := r.rows.Mask(added.Path); name != added.Path && added.Before == nil || r.rows.Brings(string(added.Before), string(added.Content)) {
				files = append(files, name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), nil
}
