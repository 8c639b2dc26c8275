package store

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readsAll matches a step of a plan that goes through a table which grows with the jobs, or through a whole kind of its rows.
var readsAll = regexp.MustCompile(`SCAN (j|jobs|t|threads|p|places|thread_repos|events|spend|history|pulls|mail|l|lanes|removals)\b` +
	`|SEARCH (mail|lanes) .*\((box|kind)=\?\)`)

// mayReadAll has what runs now and then, and not for each job or event.
var mayReadAll = regexp.MustCompile(strings.Join([]string{
	`^SELECT COUNT\(\*\) FROM \w+( WHERE (kind|box) = '\w+')?$`, `^UPDATE lanes SET heartbeat = 1$`, // the tests' own
	`^INSERT INTO daily_spend .* FROM spend GROUP`,   // a migration
	`^SELECT state, COUNT\(\*\) FROM jobs`,           // the metrics, from an index
	`FROM mail WHERE done_at IS NULL AND due_at <= `, // likewise, and only what is pending
	`FROM lanes l LEFT JOIN river_job`,               // the search for lost work
	`^SELECT EXISTS \(SELECT 1 FROM lanes`,           // whether a server may exit
}, "|"))

// checkPlans holds every statement that a test has run against SQLite's plan for it.
func checkPlans(t *testing.T, s *Store) {
	ctx, statements := t.Context(), []string{}
	conn := must(s.db.Conn(ctx))(t)
	defer conn.Close()
	require.NoError(t, conn.Raw(func(raw any) error {
		statements = slices.Collect(maps.Keys(raw.(*keepingConn).idle))
		return nil
	}))
	require.NotEmpty(t, statements)
	for _, statement := range statements {
		statement = strings.Join(strings.Fields(statement), " ")
		if verb, _, _ := strings.Cut(statement, " "); !slices.Contains([]string{"SELECT", "INSERT", "UPDATE", "DELETE", "WITH"}, verb) ||
			strings.Contains(statement, "--") || strings.Contains(statement, "river_") && !strings.Contains(statement, "lanes") || mayReadAll.MatchString(statement) {
			continue
		}
		plan := must(query(ctx, conn, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
			`EXPLAIN QUERY PLAN `+statement, make([]any, 20)...))(t)
		assert.NotRegexp(t, readsAll, strings.Join(plan, "\n"), statement)
	}
}
