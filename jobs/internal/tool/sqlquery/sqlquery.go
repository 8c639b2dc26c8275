// Package sqlquery lets the agent read an environment's database. The query runs on the server, so the credential
// never enters a sandbox. No query runs before it is on record, and no value is shown before it is stored among those
// that are kept out of all that Errand publishes.
package sqlquery

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
)

// Credential returns the present value of a credential.
type Credential func(context.Context, settings.Credential) (string, error)

// querying is the agent's use of an environment's database during one session.
type querying struct {
	run             *stage.Run
	credential      Credential
	jobID, threadID string // calls may run beside a save, which replaces the record
	environment     *settings.Environment
}

// Offer returns sql_query, or nothing to a job that may not read a database.
func Offer(r *stage.Run, credential Credential) []agent.Tool {
	if !r.Profile().Capabilities.Database {
		return nil
	}
	environment := r.Settings.EnvironmentFor(r.Thread.Repos(), r.Thread.Request.Environment)
	switch {
	case environment == nil:
		r.Logf("there is no sql_query: the request must name one of the environments that are granted to all its repositories")
		return nil
	case r.ForStranger():
		r.Logf("there is no sql_query for a pull request from a fork")
		return nil
	}
	q := querying{run: r, credential: credential, jobID: r.Job.ID, threadID: r.Thread.ID, environment: environment}
	dialect := "PostgreSQL database (see information_schema)"
	if environment.Postgres == nil {
		dialect = "SQLite database (see sqlite_schema)"
	}
	description := fmt.Sprintf("Run one SELECT, or EXPLAIN of one, on the %s of the environment %s. It is read-only, and "+
		"gives at most %d rows within %s. Every query is recorded. The rows are private, and all that you write may be "+
		"published: never copy a value into a file, a command, a question or your summary. Describe what you found, "+
		"prefer counts to rows, and make up the data for tests.", dialect, environment.Name, environment.QueryRows, environment.QueryTime)
	return []agent.Tool{agent.NewTool("sql_query", description, q.query)}
}

// LongestReply is the size of the longest reply of sql_query, with room for JSON's escapes. It is zero with no database.
func LongestReply(r *stage.Run) int64 {
	environment := r.Settings.EnvironmentFor(r.Thread.Repos(), r.Thread.Request.Environment)
	if environment == nil || !r.Profile().Capabilities.Database {
		return 0
	}
	return 2 * environment.QueryBytes
}

type queryArgs struct {
	Query string `json:"query" jsonschema:"The statement."`
}

func (q querying) query(ctx context.Context, args queryArgs) (_ agent.Reply, err error) {
	if q.run.Rows.Full() {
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
	if err := q.audit(ctx, "queried", fmt.Sprintf("%.*s", database.MaxQueryBytes, q.run.Rows.Mask(args.Query)), 1); err != nil {
		return agent.Reply{}, err
	}
	q.run.SawPrivateData.Store(true)

	var reply agent.Reply
	result, err := db.Query(ctx, args.Query)
	if objection, ok := errors.AsType[*database.QueryError](err); ok {
		q.run.Rows.AddError(args.Query, objection)
		heading := fmt.Sprintf("The database refused the query, with code %.5s.", objection.Code)
		reply = agent.Data(heading, objection.Message)
		reply.Public = heading
		err = q.audit(ctx, "query refused", heading, 0)
	} else if err != nil {
		return agent.Reply{}, errors.Join(&agent.RefusedError{Reason: err.Error()}, q.audit(ctx, "query failed", err.Error(), 0))
	} else {
		q.run.Rows.AddRows(args.Query, result)
		reply, err = showRows(result)
	}
	if err != nil {
		return agent.Reply{}, err
	}
	// Nor is any value shown that could be forgotten in a crash.
	return reply, blob.WriteJSON(ctx, q.run.Blobs, stage.RowsKey(q.threadID), &q.run.Rows)
}

func (q querying) audit(ctx context.Context, action, detail string, queries int) error {
	_, err := q.run.Store.Update(ctx, q.jobID, func(record *job.Record) error {
		record.Audit("", action, q.environment.Name+": "+q.run.Redactor.String(detail))
		record.Thread.Queried = true
		record.Job.Observed.Context.Environment = q.environment.Name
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
