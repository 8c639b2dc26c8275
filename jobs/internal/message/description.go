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

// partView is the data of the template pull_part.
type partView struct {
	Proof
	Part   string
	Change job.Claims
}

// Sections renders what a pull request's description says outside Errand's block.
func (p Proof) Sections() ([]description.Section, error) {
	var failures []error
	render := func(part string, change job.Claims) string {
		text, err := templates.Comment("pull_part", partView{p, part, change})
		failures = append(failures, err)
		return markdown.ClipDocument(maxPartBytes, text)
	}
	account := description.Section{Heading: render("account heading", job.Claims{})}
	changes := p.Changes()
	for i, change := range changes {
		kind, round := "later round", len(p.record.Thread.Changes)-len(changes)+i
		if i == 0 {
			kind, round = "first round", 0
		}
		account.Parts = append(account.Parts, description.Part{Key: fmt.Sprint("round ", round), Text: render(kind, change)})
	}
	notes := description.Section{Heading: render("notes heading", job.Claims{}), List: true}
	for _, line := range p.NoteLines() {
		notes.Parts = append(notes.Parts, description.Part{Key: "note " + line, Text: line})
	}
	var links description.Section
	for _, kind := range []string{"origin", "siblings"} {
		links.Parts = append(links.Parts, description.Part{Key: kind, Text: render(kind, job.Claims{})})
	}
	sections := []description.Section{account, notes, links}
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
	return description.Draft{Sections: sections}.Offered(), err
}

// StaleBlock renders Errand's block for a pull request whose head no proof covers.
func StaleBlock(commit string) (string, error) { return templates.Comment("stale_block", commit) }
