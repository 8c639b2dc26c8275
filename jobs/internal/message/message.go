// Package message puts jobs into words: it gives each template in templates/comments the data that it needs.
//
// Its functions are pure, so the same record always gives the same text, and the outbox can tell that a comment needs
// no edit. What a message says of the checks comes from the signed proof alone. A template passes all that a person or a
// model wrote through package markdown, so those words stay text.
package message

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// jobView is the data of every message about a job. Job and Thread are nil in a notice where there is no job.
type jobView struct {
	job.Notice
	Job    *job.Job
	Thread *job.Thread
	// Progress is nil in a status that leaves out all which changes from minute to minute.
	Progress *Progress
	// onServer is set for words that are read on the server, and not posted.
	onServer bool
}

// Notice renders a comment that stands on its own. The record may be nil where there is no job.
func Notice(notice job.Notice, record *job.Record) (string, error) {
	return render(jobView{Notice: notice}, record)
}

// Awaited says what a job waits for, to someone who looks at it on the server and may read what is not posted.
func Awaited(record *job.Record) (string, error) {
	return render(jobView{Notice: job.Notice{Topic: job.AboutWait, Wait: record.Job.Wait}, onServer: true}, record)
}

func render(view jobView, record *job.Record) (string, error) {
	if record != nil {
		view.Job = record.Job
		view.Thread = record.Thread
	}
	if !job.IsPerson(view.To) {
		view.To = ""
	}
	return templates.Comment(string(view.Topic), view)
}

// Withdrawn renders a request for approval again, once the work that it was about has changed or gone.
func Withdrawn(notice job.Notice, record *job.Record) (string, error) {
	one := *record.Job
	one.Work = nil
	asked, err := Notice(notice, &job.Record{Thread: record.Thread, Job: &one})
	if err != nil {
		return "", err
	}
	return templates.Comment("withdrawn", asked)
}

// Status renders the comment that shows where a job stands, without its [Progress].
func Status(record *job.Record) (string, error) {
	return Notice(job.Notice{Topic: job.AboutStatus}, record)
}

// Review renders the body of a review job's review.
func Review(record *job.Record) (string, error) { return Notice(job.Notice{Topic: "review"}, record) }

// ReviewComment renders one of a review's inline comments.
func ReviewComment(comment job.ReviewComment) (string, error) {
	return templates.Comment("review_comment", comment.Body)
}

// ThreadReply renders the answer to a review thread. Commit is empty for a round that changed nothing there.
func ThreadReply(claims job.Claims, thread int64, commit string) (string, error) {
	view := struct{ Body, Commit string }{Commit: commit}
	if i := slices.IndexFunc(claims.Replies, func(reply job.Reply) bool { return reply.Thread == thread }); i >= 0 {
		view.Body = claims.Replies[i].Body
	}
	return templates.Comment("thread_reply", view)
}

// Stale renders the title and the summary of the check on a head that no proof covers.
func Stale(commit string) (title, summary string, err error) { return titled("stale", commit) }

// MergeGroup renders the title and the summary of the check on a merge group.
func MergeGroup() (title, summary string, err error) { return titled("merge_group", nil) }

func titled(name string, data any) (title, summary string, err error) {
	title, err = templates.Comment(name+"_title", data)
	if err != nil {
		return "", "", err
	}
	summary, err = templates.Comment(name, data)
	return title, summary, err
}

// NoDraft renders the warning that stands in for a draft where there are none.
func NoDraft() (string, error) { return templates.Comment("no_draft", nil) }

// Local reports whether the job runs in a terminal, with no GitHub.
func (v jobView) Local() bool { return v.Job.Place.Repo.Local() }

// Withheld reports whether what the agent asks must be left out, because it may be private and anyone could read it.
func (v jobView) Withheld() bool {
	return !v.onServer && v.Thread.UsedPrivateTool && v.Thread.Origin.Repo.Public()
}

// Round reports whether the job added to a pull request that an earlier one opened.
func (v jobView) Round() bool { return v.Job.Outcome == job.Changed && len(v.Thread.Changes) > 1 }

// Patches returns where the job's unpublished changes are, from the data folder.
func (v jobView) Patches() []string {
	var paths []string
	for _, key := range v.Job.Patches() {
		paths = append(paths, "blobs/"+key)
	}
	return paths
}

// Heard returns the reply that left the job waiting.
func (v jobView) Heard() *job.Remark {
	if v.Job.Wait == nil || v.Job.Wait.Heard == nil || v.Job.Wait.Heard.Text == "" {
		return nil
	}
	return v.Job.Wait.Heard
}

// Answer returns what settled the job's last question.
func (v jobView) Answer() *job.Input {
	if v.Job.WaitingFor(job.ForAnswer) {
		return nil
	}
	for _, in := range slices.Backward(v.Job.Inputs) {
		if in.Kind == job.InputAnswer || in.Kind == job.InputAssume {
			return &in
		}
	}
	return nil
}

type result struct {
	job.Checked
	URL string
}

// Results returns the pull requests that the job opened or added to.
func (v jobView) Results() []result {
	var results []result
	record := &job.Record{Thread: v.Thread, Job: v.Job}
	for _, work := range v.Job.Work {
		if pull := v.Thread.Targets[work.Target].PullRequest; work.Pushed != "" && pull != nil {
			results = append(results, result{*cmp.Or(record.Verdict(work), &job.Checked{}), pull.URL})
		}
	}
	return results
}
