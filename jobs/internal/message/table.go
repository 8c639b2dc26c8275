package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

// Row is a line of the table: a command, or one of its tests.
type Row struct {
	Name, Note, Base, Head string
	Test                   bool
	rank                   rank
}

// rank orders rows by how much a reviewer needs them. A test's command ranks above it, so it is never shown alone.
type rank int

const (
	decisiveCommand rank = iota // it does not pass, or has tests below it
	troubledTest
	firstProvingTest
	otherCommand
	otherTest
)

// maxRows is what a phone shows at a glance.
const maxRows = 6

// Table has the rows that a reviewer needs most, and the others, each in the order in which they ran.
type Table struct{ Shown, Folded []Row }

// Table returns the results of the commands, and of the tests that decide the verdict.
func (p Proof) Table() Table {
	rows := p.rows()
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rows[a].rank, rows[b].rank) })
	var table Table
	for i, row := range rows {
		if slices.Contains(order[:min(len(order), maxRows)], i) {
			table.Shown = append(table.Shown, row)
		} else {
			table.Folded = append(table.Folded, row)
		}
	}
	return table
}

var roleNotes = map[proof.Role]string{proof.Weakened: "weakened", proof.Flaky: "flaky"}

func (p Proof) rows() []Row {
	var rows []Row
	for _, run := range p.Runs {
		if run.Way != proof.OnHead || run.Rerun {
			continue
		}
		row := Row{Name: run.Name, Base: "–", Head: describeRun(run)}
		if run.Status == proof.Pass {
			row.rank = otherCommand
		}
		if !run.Required {
			row.Note = "optional"
		}
		onBase := func(r proof.Run) bool { return r.Name == run.Name && r.Way == proof.OnBase && !r.Rerun }
		if i := slices.IndexFunc(p.Runs, onBase); i >= 0 {
			row.Base = describeRun(p.Runs[i])
		}
		command := len(rows)
		rows = append(rows, row)
		for _, test := range p.Tests {
			if test.Command != run.Name || test.Role == proof.Skipped || test.Role == proof.AlreadyFailing {
				continue
			}
			before := test.Results[proof.OnBase]
			if test.Role != proof.Weakened {
				before = cmp.Or(test.Results[proof.OnHeadWithBaseCode], test.Results[proof.OnBaseWithHeadTests], before)
			}
			need := otherTest
			if test.Role != proof.Proves {
				need = troubledTest
			} else if len(rows) == command+1 {
				need = firstProvingTest
			}
			rows[command].rank = decisiveCommand
			rows = append(rows, Row{
				Name: test.Name, Test: true, Note: roleNotes[test.Role], Base: describe(before), Head: describe(test.Results[proof.OnHead]),
				rank: need,
			})
		}
	}
	return rows
}

func describeRun(run proof.Run) string {
	counts := run.Counts
	switch {
	case counts != nil && run.Status == proof.Pass && counts.Skipped > 0:
		return fmt.Sprintf("%d passed, %d skipped", counts.Passed, counts.Skipped)
	case counts != nil && run.Status == proof.Pass:
		return fmt.Sprintf("%d passed", counts.Passed)
	case counts != nil && run.Status == proof.Fail && counts.Failed > 0:
		return fmt.Sprintf("**%d failed**, %d passed", counts.Failed, counts.Passed)
	}
	return describe(run.Status)
}

func describe(status proof.Status) string {
	switch status {
	case "":
		return "–"
	case proof.Pass:
		return "pass"
	}
	return "**" + strings.ReplaceAll(string(status), "-", " ") + "**"
}
