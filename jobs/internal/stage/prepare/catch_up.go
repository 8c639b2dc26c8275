package prepare

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/attachment"
	"github.com/errand-bot/errand/jobs/internal/discussion"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// The first few attached files go into the prompt, and the agent's tool gives the rest.
const (
	shownFiles     = 5
	shownFileBytes = 12_000
)

// news is what the agent is yet to read of the thread. Events tell only of some of it, and may be lost, so each job
// asks GitHub itself.
type news struct {
	discussions []job.Discussion
	files       []job.AttachedFile
	leftOut     job.Omissions
	// read says of each discussion and each file, by its name, whether it could be read.
	read []reading
}

type reading struct {
	name string
	ok   bool
}

// catchUp reads the news. What cannot be read stops no job, and people are told of it.
func catchUp(ctx context.Context, r *stage.Run) (*news, error) {
	n := &news{}
	if !r.Job.Kind.HasAgent() || !r.Forge().HasPullRequests() {
		return n, nil
	}
	trusts := r.Forges.Writers(r.Thread.Repos())
	for _, place := range r.Thread.Places() {
		if i := r.Thread.TargetAt(place); place.Number == 0 || i >= 0 && r.Thread.Targets[i].PullRequest.Closed {
			continue
		}
		reader := discussion.Reader{Source: r.Forges.Pages(place.Repo), At: r.Job.AskedAt(), Trusts: trusts}
		found, err := reader.Since(ctx, place, knownAt(r.Record, place))
		if err := n.note(ctx, r, "the discussion of "+place.String(), err); err != nil {
			return nil, err
		}
		if r.Job.Automation != nil && !r.Job.ForOutsider() {
			found = found.WithoutOutsiders()
		}
		if err == nil && (len(found.Said) > 0 || len(found.Threads) > 0) {
			n.discussions = append(n.discussions, found)
		}
		n.leftOut.Add(reader.LeftOut...)
	}
	return n, n.fetchFiles(ctx, r)
}

// note records how a reading went. It returns the error if the stage should be tried again for it.
func (n *news) note(ctx context.Context, r *stage.Run, name string, err error) error {
	if _, passes := github.Retry(err); err != nil && (ctx.Err() != nil || passes && r.Job.Attempts < failure.FewAttempts) {
		return err
	} else if err != nil {
		r.Logf("%s goes unread: %v", name, err)
	}
	n.read = append(n.read, reading{name, err == nil})
	return nil
}

// hasFreshRequest reports whether the thread's request was read for this very job.
func hasFreshRequest(j *job.Job) bool {
	return j.RetryOf == "" && slices.ContainsFunc(j.Inputs, func(in job.Input) bool { return in.Kind == job.InputRequest && !in.Taken })
}

// knownAt returns what the agent has of a place already, or has no use for.
func knownAt(record *job.Record, place job.Place) discussion.Known {
	heard := record.Heard()
	known := discussion.Known{Remark: func(id int64, text string) bool { return heard[id] || intake.SaysNothing(text) }}
	if place.Key() == record.Thread.Origin.Key() {
		known.Comments = hasFreshRequest(record.Job)
		known.Through = record.Thread.Request.Through
	}
	for _, in := range record.Job.Inputs {
		for _, thread := range in.Threads {
			known.Threads = append(known.Threads, thread.ID)
		}
	}
	return known
}

// unreadWords returns all that people wrote and that the agent is about to read for the first time.
func (n *news) unreadWords(record *job.Record) string {
	var texts []string
	if request := record.Thread.Request; record.Thread.Conversation == "" || hasFreshRequest(record.Job) {
		texts = append(texts, request.Instruction)
		for _, remark := range request.Remarks() {
			texts = append(texts, remark.Text)
		}
	}
	for _, in := range record.Job.Inputs {
		if in.Taken || in.By == "" {
			continue
		}
		texts = append(texts, in.Text)
		for _, thread := range in.Threads {
			texts = append(texts, thread.Text)
		}
	}
	heard := record.Heard()
	for _, found := range n.discussions {
		for _, said := range found.All() {
			if !heard[said.ID] && !said.Bot {
				texts = append(texts, said.Text)
			}
		}
	}
	return strings.Join(texts, "\n")
}

func (n *news) fetchFiles(ctx context.Context, r *stage.Run) error {
	pages := r.Forges.Pages(r.Thread.Origin.Repo)
	for i, address := range attachment.FileURLs(pages, n.unreadWords(r.Record)) {
		if i >= shownFiles {
			n.read = append(n.read, reading{name: attachment.FileName(address)})
			continue
		}
		text, err := attachment.ReadFile(ctx, pages, address)
		if err := n.note(ctx, r, attachment.FileName(address), err); err != nil {
			return err
		}
		n.files = append(n.files, job.AttachedFile{URL: address, Text: plaintext.ClipMiddle(text, shownFileBytes), Unreadable: err != nil})
	}
	return nil
}

// tell leaves the news, and any further notes, for the agent.
func (n *news) tell(record *job.Record, notes ...job.Input) {
	for _, found := range n.discussions {
		notes = append(notes, job.Input{Kind: job.NoteDiscussion, Discussion: &found})
		record.Thread.NoteOutsiders(discussion.Outsiders(found.All(), found.Place.Repo)...)
		for _, said := range found.All() {
			if !said.Bot {
				record.Thread.Request.AddImages(said.ID, intake.ImageURLs(said.Text))
			}
		}
	}
	if len(n.files) > 0 {
		notes = append(notes, job.Input{Kind: job.NoteAttached, Files: n.files})
	}
	record.CatchUp(notes...)
	record.LeaveOut(n.leftOut)
	for _, one := range n.read {
		record.NoteReading(one.name, one.ok)
	}
}
