package message

import (
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/description"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

// maxPartBytes keeps any one part of a description from crowding out the others.
const maxPartBytes = 20_000

// roundKey is the key under which a round's account was offered. That of the first now holds the filled-in template alone.
func roundKey(round int) string { return fmt.Sprint("round ", round) }

// Sections renders what a pull request's description says outside Errand's block.
func (p Proof) Sections() ([]description.Section, error) {
	var failures []error
	render := func(part string) string {
		text, err := templates.Comment("pull_part", struct {
			Proof
			Part string
		}{p, part})
		failures = append(failures, err)
		return markdown.ClipDocument(maxPartBytes, text)
	}
	template := description.Section{Heading: render("template heading"), Parts: []description.Part{{Key: roundKey(0), Text: render("template")}}}
	// Without a word of the agent's it is only a form, which a person may still have to tick.
	var form description.Section
	if p.target().Unfilled {
		template.Parts = nil
		form.Parts = []description.Part{{Key: "form", Text: render("form")}}
	}
	notes := description.Section{Heading: render("notes heading"), List: true}
	for _, line := range p.NoteLines() {
		notes.Parts = append(notes.Parts, description.Part{Key: "note " + line, Text: line})
	}
	var links description.Section
	for _, kind := range []string{"origin", "siblings"} {
		links.Parts = append(links.Parts, description.Part{Key: kind, Text: render(kind)})
	}
	sections := []description.Section{template, form, notes, links}
	for i := range sections {
		sections[i].Parts = slices.DeleteFunc(sections[i].Parts, func(part description.Part) bool { return part.Text == "" })
	}
	return sections, errors.Join(failures...)
}

// OfferedBefore works out the parts that a thread's earlier jobs offered, for a pull request with no record of them.
func (p Proof) OfferedBefore(history job.History) (map[string]string, error) {
	thread, one := *p.record.Thread, p.record.Job
	thread.Notes = nil
	for _, earlier := range history.Jobs {
		if earlier.ID != one.ID && earlier.State == job.Succeeded {
			thread.Notes = append(thread.Notes, earlier.Claims.Notes...)
		}
	}
	if last := len(thread.Changes) - 1; last > 0 && p.work.Pushed != "" && (one.Kind.Reverts() || thread.Changes[last].Summary == one.Claims.Summary) {
		thread.Changes = thread.Changes[:last]
	}
	p.record = &job.Record{Thread: &thread, Job: one}
	sections, err := p.Sections()
	if err != nil {
		return nil, err
	}
	offered := description.Draft{Sections: sections}.Offered()
	for round, change := range thread.Changes {
		change.Description = p.Description()
		text, err := templates.Comment("pull_round", struct {
			job.Claims
			First bool
		}{change, round == 0})
		if err != nil {
			return nil, err
		}
		offered[roundKey(round)] = markdown.ClipDocument(maxPartBytes, text)
	}
	return offered, nil
}

// StaleBlock renders Errand's block for a target's pull request, whose head no proof covers.
func StaleBlock(commit string, thread *job.Thread, target job.Target) (string, error) {
	view := struct {
		Commit  string
		Account Account
	}{Commit: commit}
	// An older description has the account below the block, until its next verdict.
	if parts := target.PullRequest.Written.Parts; parts != nil && (parts[roundKey(0)] == "" || target.Description != "") {
		view.Account = accountOf(thread.Changes)
	}
	return templates.Comment("stale_block", view)
}
