//go:build slow && linux

package faults

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

// traps hold the server in the middle of a transaction, once on each side of every change of a job's state or step:
// "before" the change is committed, and "after" it, at the next write to the job. To tell the test, a trap writes its
// name until the uncommitted pages spill from SQLite's cache into the log file. It then never ends.
const traps = `
CREATE TABLE sprung (name TEXT PRIMARY KEY);
CREATE TABLE bell (sound TEXT);
CREATE VIEW for_ever AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT i FROM n;
CREATE VIEW moments AS SELECT '' AS name;
CREATE TRIGGER trap INSTEAD OF INSERT ON moments WHEN new.name NOT IN sprung BEGIN
	INSERT INTO bell SELECT replace(hex(zeroblob(3000000 / length(new.name))), '00', '<<' || new.name || '>>');
	SELECT count(*) FROM for_ever;
END;
CREATE TRIGGER at_creation AFTER INSERT ON jobs BEGIN
	INSERT INTO moments VALUES (json_extract(new.body, '$.kind') || ' before none/none to queued/' || json_extract(new.body, '$.step'));
END;
CREATE TRIGGER at_change AFTER UPDATE OF body ON jobs BEGIN
	INSERT INTO moments
	SELECT round || side FROM (
		SELECT json_extract(old.body, '$.kind') || iif(json_extract(old.body, '$.asked') IS NULL, '', '-resumed') AS round
	), (
		SELECT ' after ' || old.state || '/' || json_extract(old.body, '$.step') AS side
		UNION ALL
		SELECT ' before ' || old.state || '/' || json_extract(old.body, '$.step') || ' to ' || new.state || '/' || json_extract(new.body, '$.step')
		WHERE old.state <> new.state OR json_extract(old.body, '$.step') <> json_extract(new.body, '$.step')
	);
END;`

var bell = regexp.MustCompile(`<<([a-z-]+ (?:before|after) [a-z/ -]+)>>`)

func TestAKillOnEachSideOfEveryBoundary(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Records()
	s.sql(traps)
	s.Start()

	var hit []string
	killAtEachTrap := func() bool {
		if name := s.ringing(); name != "" && !slices.Contains(hit, name) {
			records := s.crash()
			if at := strings.Fields(name)[2]; at != "none/none" {
				require.Equal(t, at, position(records[len(records)-1].Job), "killed %s", name)
			}
			hit = append(hit, name)
			s.sql(`INSERT INTO sprung VALUES ($1)`, name)
			s.sql(`PRAGMA wal_checkpoint(TRUNCATE)`)
			s.Start()
		}
		return s.done()
	}
	task := s.request()
	s.until("the job to succeed", killAtEachTrap)
	task.Comment(s.Maintainer, "/errand undo junk.txt")
	task.undone = true
	s.until("the undo to succeed", killAtEachTrap)
	s.finish()

	t.Logf("%d kills:\n%s", len(hit), strings.Join(hit, "\n"))
	var log strings.Builder
	for _, record := range s.records() {
		require.NoError(t, s.Records().CopyLog(t.Context(), record.Job.ID, false, &log))
	}
	for _, step := range productSteps(t) {
		for _, side := range []string{` before running/` + step + ` to `, ` after running/` + step + `$`} {
			assert.True(t, slices.ContainsFunc(hit, regexp.MustCompile(side).MatchString), "no kill came%s", side)
		}
		if step != string(job.Delivering) {
			// Once before its kill and once after. A log's last letters may have been held back as the start of a secret.
			starts := regexp.MustCompile(`(?m)^== \S+ `+step[:3]).FindAllString(log.String(), -1)
			assert.GreaterOrEqual(t, len(starts), 2, "the log has lost a start of %s", step)
		}
	}
}

// ringing returns the name of the trap that holds the server, if one does.
func (s *scene) ringing() string {
	const window = 1 << 14
	log, _ := os.ReadFile(s.databaseFile() + "-wal")
	// Pages of a sprung trap's name are the last in the file, for as long as the server is held.
	at := bytes.LastIndex(log, []byte(">><<"))
	if match := bell.FindSubmatch(log[max(at-window, 0):max(at, 0)]); match != nil {
		return string(match[1])
	}
	return ""
}

// productSteps reads the constants of the type job.Step from the source, so that no list has to be kept up.
func productSteps(t *testing.T) (steps []string) {
	files, err := filepath.Glob("../../../../jobs/job/*.go")
	require.NoError(t, err)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, _ := node.(*ast.ValueSpec)
			if spec == nil || len(spec.Values) != 1 {
				continue
			}
			kind, _ := spec.Type.(*ast.Ident)
			if value, ok := spec.Values[0].(*ast.BasicLit); ok && kind != nil && kind.Name == "Step" {
				step, err := strconv.Unquote(value.Value)
				require.NoError(t, err)
				steps = append(steps, step)
			}
		}
	}
	require.Subset(t, steps, []string{string(job.Prepare), string(job.Delivering)})
	return steps
}
