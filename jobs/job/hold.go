package job

import (
	"fmt"
	"slices"
	"strings"
)

// AboutDiff is a comment with one part of a held change's diff. AboutUnread answers an approval that cannot be of it.
const (
	AboutDiff   Topic = "diff"
	AboutUnread Topic = "unread"
)

// Hold says why a change is kept from the repository's CI until a maintainer has read it.
type Hold struct {
	// Change is [Job.Change] as it was shown.
	Change    string   `json:"change"`
	Outsiders []string `json:"outsiders"`
	// Exposures are sentences, each about a way in which CI would give the change a secret.
	Exposures []string `json:"exposures"`
	// Diff is the key of the diff's parts, which are posted before the wait is announced. It is empty for a diff that
	// is too long for that.
	Diff string `json:"diff,omitempty"`
	// Binary are the files whose content the diff leaves out.
	Binary []string `json:"binary,omitempty"`
}

// DiffPart is as much of a held change's diff as fits in a comment.
type DiffPart struct {
	Repository string `json:"repository"`
	Base       string `json:"base"`
	Head       string `json:"head"`
	Text       string `json:"text"`
}

// Change identifies what the job would push.
func (j *Job) Change() string {
	var spans []string
	for _, work := range j.Work {
		if work.Changed {
			spans = append(spans, fmt.Sprintf("%d:%s..%s", work.Target, work.Base, work.Head))
		}
	}
	return strings.Join(spans, " ")
}

// DiffApproved reports whether a person has allowed the job to publish after being shown the change as it is now.
func (j *Job) DiffApproved() bool {
	return slices.ContainsFunc(j.Grants, func(g Grant) bool { return g.Change != "" && g.Change == j.Change() })
}

// NoteOutsiders remembers people without write access whose words are passed to the agent. They are never forgotten,
// since their words live on in the conversation, the branch and the workspace.
func (t *Thread) NoteOutsiders(logins ...string) {
	t.Outsiders = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Outsiders, logins))))
}

// Steerers returns the outsiders that have been noted, with those of the present request.
func (t *Thread) Steerers() []string {
	logins := slices.Clone(t.Outsiders)
	for _, remark := range t.Request.Remarks() {
		if !remark.Trusted && remark != (Remark{}) {
			logins = append(logins, remark.Author)
		}
	}
	slices.Sort(logins)
	return slices.Compact(logins)
}

// Remarks returns the opening post and the comments.
func (r Request) Remarks() []Remark { return append([]Remark{r.Issue}, r.Comments...) }
