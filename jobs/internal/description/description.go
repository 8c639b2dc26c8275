// Package description writes a pull request's description so that people can write in it too.
//
// Errand owns one block, between two marks, and replaces it whenever there is a new verdict. The rest is the people's.
// Errand offers each part of that once: the filled-in template, a note to remember, the line that closes the
// issue. A part that a person has changed or deleted is never put back.
//
// No line is removed unless Errand is known to have written it. So marks that were deleted, copied or forged lose
// nothing, and what a person wrote inside the block is moved to just below it. The one exception is a reworded
// headline, since a verdict that the proof does not give must not stand.
package description

import (
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// maxBytes is below GitHub's limit by enough for the marker that finds a pull request again.
const maxBytes = 64_800

// Draft is what Errand has to say.
type Draft struct {
	// Block starts with a heading of one line.
	Block    string
	Sections []Section
}

// Section is a run of parts outside the block.
type Section struct {
	// Heading, if there is one, is written with the first part that needs it.
	Heading string
	// List is set when no blank line goes between the parts.
	List  bool
	Parts []Part
}

// Part is a text that is offered once under its key.
type Part struct{ Key, Text string }

// Offered returns the draft's parts as [job.Written] keeps them.
func (d Draft) Offered() map[string]string {
	offered := map[string]string{}
	for _, section := range d.Sections {
		for _, part := range section.Parts {
			offered[part.Key] = part.Text
		}
	}
	return offered
}

// Rewrite brings a description up to date with a draft, and returns it with what to pass as last the next time.
func Rewrite(present string, last job.Written, draft Draft) (string, job.Written) {
	body, hadBlock := withoutBlock(present, last.Block)
	if last.Parts == nil && hadBlock {
		last.Parts = draft.Offered() // the pull request was opened with these, and GitHub's reply was lost
	}
	block := fit(draft.Block, maxBytes-body.size())
	parts := body.offer(draft.Sections, last.Parts, maxBytes-len(block))
	return body.with(block), job.Written{Block: block, Parts: parts}
}

// ReplaceBlock is [Rewrite] for the block alone.
func ReplaceBlock(present string, last job.Written, block string) (string, job.Written) {
	body, _ := withoutBlock(present, last.Block)
	last.Block = fit(block, maxBytes-body.size())
	return body.with(last.Block), last
}

// page is a description's lines, one of which is blockPlace.
type page []string

// blockPlace stands for the block. No line of a text can be equal to it.
const blockPlace = "\n"

// split also undoes the CRLF with which GitHub's editor saves.
func split(text string) []string { return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") }

func blank(line string) bool { return line != blockPlace && strings.TrimSpace(line) == "" }

func (p page) size() (bytes int) {
	for _, line := range p {
		bytes += len(line) + 1
	}
	return bytes
}

func (p page) with(block string) string {
	var text strings.Builder
	for _, line := range p {
		if line == blockPlace {
			line = block
		}
		text.WriteString(line + "\n")
	}
	return strings.Trim(text.String(), "\n")
}
