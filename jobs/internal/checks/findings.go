package checks

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/proof"
)

// addedFindings lists a scanner's findings on the head that the base does not have.
func (c *checker) addedFindings(command string) []proof.Finding {
	head, base := c.head.outcome(command).Scan, c.base.outcome(command).Scan
	if head == nil {
		return nil
	}
	if base == nil {
		return head.Findings
	}
	return newFindings(base.Findings, head.Findings, c.change.Diff)
}

// findingKey says what a finding is, and where in terms that are the same on both sides.
type findingKey struct {
	rule, level, message, file string
	// line is the line's number on the head. For a changed line it is 0, and one of the others is set.
	line, hunk int
	text       string
}

var number = regexp.MustCompile(`\d+`)

// newFindings matches each of the base's findings with at most one of the head's: first on the same line wherever the
// diff took it, then on a line of the same text that moved, then within the same edited hunk.
func newFindings(base, head []proof.Finding, diff []worktree.Change) []proof.Finding {
	byOld, byNew := map[string]worktree.Change{}, map[string]worktree.Change{}
	for _, file := range diff {
		byOld[cmp.Or(file.OldPath, file.Path)], byNew[file.Path] = file, file
	}
	head = slices.Clone(head)
	for _, byText := range []bool{true, false} {
		unmatched := map[findingKey][]proof.Finding{}
		for _, f := range base {
			key := keyOf(f, byOld[f.File], true, byText)
			unmatched[key] = append(unmatched[key], f)
		}
		head = slices.DeleteFunc(head, func(f proof.Finding) bool {
			key := keyOf(f, byNew[f.File], false, byText)
			queue := unmatched[key]
			if len(queue) > 0 {
				unmatched[key] = queue[1:]
			}
			return len(queue) > 0
		})
		base = slices.Concat(slices.Collect(maps.Values(unmatched))...) // The last round only counts them, so any order will do.
	}
	return head
}

func keyOf(f proof.Finding, file worktree.Change, onBase, byText bool) findingKey {
	// A message may quote a line number or a count.
	key := findingKey{
		rule: f.Rule, level: f.Level, message: number.ReplaceAllString(f.Message, ""),
		file: cmp.Or(file.Path, f.File), line: f.StartLine,
	}
	for i, h := range file.Hunks {
		start, lines := h.NewStart, h.Added
		if onBase {
			start, lines = h.OldStart, h.Removed
		}
		switch {
		case f.StartLine < start:
			return key
		case f.StartLine >= start+len(lines) && onBase:
			key.line += len(h.Added) - len(h.Removed)
		case f.StartLine >= start+len(lines):
		case byText:
			key.line = 0
			key.file = ""
			key.text = "\n" + strings.TrimSpace(lines[f.StartLine-start])
			return key
		default:
			key.line = 0
			key.hunk = i + 1
			return key
		}
	}
	return key
}
