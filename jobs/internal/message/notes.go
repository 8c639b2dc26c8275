package message

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/templates/markdown"
)

// NoteLines are the list of what merging the pull request would have Errand remember about its repository.
func (p Proof) NoteLines() []string {
	if p.work.Target != 0 {
		return nil
	}
	var lines []string
	for _, note := range p.record.Thread.Notes {
		lines = append(lines, noteLine(note))
	}
	return lines
}

// noteLine shows a note as code, in which no markup can hide a part of it.
func noteLine(note string) string { return "- " + markdown.Code(note) }

// ShowsNote reports whether a pull request's description still lists a note.
func ShowsNote(body, note string) bool {
	return slices.ContainsFunc(strings.Split(body, "\n"), func(line string) bool { return strings.TrimSpace(line) == noteLine(note) })
}
