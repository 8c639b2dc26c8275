//go:build slow

package knowledge

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestRowsReachTheModelAndNobodyElse(t *testing.T) {
	t.Parallel()
	const email = "ada.1815@example.com"
	query := func(text string) mt.Reply { return mt.Call("sql_query", mt.Args{"query": text}) }
	careless := mt.Finish("Fix the sum for "+email, "It broke for "+email+".")
	steps := mt.Steps(
		query("SELECT email FROM people").And(query("DELETE FROM people")),
		mt.Ask("Is "+email+" a customer?", "Yes."),
		e2e.Mend().And(mt.Bash("echo "+email+" >fixture.txt; git add -A; git commit -qm 'Add a fixture'")), careless,
		mt.Bash("echo someone@example.com >fixture.txt"), careless,
	)
	w := e2e.New(t, e2e.Options{Stopped: true, Settings: `
profiles: {default: {capabilities: [shell, database]}}
environments:
  staging: {repositories: [acme/widgets], sqlite: shop.db}
  production: {repositories: [acme/widgets], sqlite: absent.db, default: true}`,
		Script: func(c mt.Conversation) mt.Reply {
			if !c.Offers("sql_query") {
				return mt.Finish("Nothing to do", "There is no database.")
			}
			return steps(c)
		}})
	db, err := sql.Open("sqlite", filepath.Join(w.Dir, "shop.db"))
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE people (email text); INSERT INTO people VALUES ($1)", email)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	w.Start()

	issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody+"\n\n### Environment\n\nstaging")
	issue.Comment(w.Maintainer, "/errand fix it")
	w.AwaitComment(issue, "a customer?")
	require.Contains(t, lastRequest(w).Last(), email)
	require.Contains(t, lastRequest(w).Last(), "not authorized")
	w.Stop() // what was seen must outlive the server
	w.Start()
	issue.Comment(w.Maintainer, "Yes")
	w.AwaitComment(issue, "Values from the database are in `fixture.txt`")
	require.Empty(t, w.Repo.Pulls())
	issue.Comment(w.Maintainer, "/errand use a made-up address")
	id := w.AwaitJob(1, job.Succeeded).ID

	pull := w.Pull().View()
	require.Contains(t, pull.Body, "database value")
	statement, dir := w.Proof(w.Repo, pull.HeadSHA)
	require.Equal(t, 2, statement.Context.Queries)
	page, err := os.ReadFile(filepath.Join(dir, "proof.md"))
	require.NoError(t, err)
	require.Contains(t, string(page), "| Database | `staging`, read 2 times")
	events, err := w.Records().Events(t.Context(), id)
	require.NoError(t, err)
	require.Regexp(t, "maintainer queried staging: SELECT email FROM people.*queried staging: DELETE FROM people.*query refused", fmt.Sprint(events))
	conversation, err := w.Records().Conversation(t.Context(), id)
	require.NoError(t, err)
	shown := []any{jobLog(w, id), w.ServerLog(), events, conversation, *statement, string(page)}
	for _, request := range w.GitHub.Requests() {
		shown = append(shown, string(request.Body))
	}
	require.NotContains(t, fmt.Sprint(shown...), "ada.1815")
	require.NotContains(t, lastRequest(w).Text(), "shop.db")

	other := w.CreateRepo("acme/gadgets", githubtest.RepoOptions{Private: true})
	other.OpenIssue(w.Maintainer, e2e.IssueTitle, "### Environment\n\nstaging").Comment(w.Maintainer, "/errand fix it")
	require.Contains(t, jobLog(w, w.AwaitJob(2, job.Succeeded).ID), "there is no sql_query")
	require.False(t, lastRequest(w).Offers("sql_query"))

	doctor := w.Errand("doctor").Stdout
	require.Regexp(t, `ok +environment staging`, doctor)
	require.Regexp(t, `FAIL +environment production.*could not be opened`, doctor)
}

func TestAPublicRepositorysJobThatReadsPostgreSQLWaitsForApproval(t *testing.T) {
	t.Parallel()
	address := clustertest.Postgres(t).NewDatabase(t)
	admin, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), `CREATE ROLE reader LOGIN PASSWORD 'open-sesame';
		CREATE TABLE people AS SELECT 'ada.1815@example.com' AS email; GRANT SELECT ON people TO reader`)
	require.NoError(t, err)

	query := func(text string) mt.Reply { return mt.Call("sql_query", mt.Args{"query": text}) }
	w := e2e.New(t, e2e.Options{
		Public: true, Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "publish: auto\n"}},
		Env:      []string{"SHOP=" + strings.Replace(address, "errand:"+clustertest.PostgresPassword, "reader:open-sesame", 1)},
		Settings: `{profiles: {default: {capabilities: [shell, database]}}, environments: {shop: {repositories: [acme/widgets], postgres: {env: SHOP}}}}`,
		Script: mt.Steps(query("SELECT count(*) + 41 FROM people").And(query("SELECT email::int FROM people")).And(mt.Bash("env")),
			mt.Finish("Nothing to do", "It failed on ada.1815@example.com.")),
	})
	issue := w.Label()
	w.AwaitComment(issue, "The agent has read a database")
	told := lastRequest(w).Text()
	require.Regexp(t, `(?s)\["42"\].*code 22P02.*ada.1815`, told)
	require.NotContains(t, told, "open-sesame")

	issue.Comment(w.Maintainer, "/errand continue")
	id := w.AwaitJob(1, job.Succeeded).ID
	require.NotContains(t, w.AwaitComment(issue, "It failed on").Body+jobLog(w, id), "ada.1815")
}
