package job

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ActivityKind is a sort of thing that happens on GitHub.
type ActivityKind string

// The kinds of activity.
const (
	Labelled   ActivityKind = "labelled"
	Unlabelled ActivityKind = "unlabelled"
	// Closed covers an issue or a pull request that was closed, deleted or moved to another repository.
	Closed        ActivityKind = "closed"
	Commented     ActivityKind = "commented"
	ReviewWritten ActivityKind = "reviewed"
	// PullChanged hints that a pull request's head, CI results or mergeability may have changed.
	PullChanged ActivityKind = "pull-changed"
	// RepoChanged is the same hint for the pull requests with a given head commit or base branch.
	RepoChanged ActivityKind = "repo-changed"
	// RerunAsked is a press of "Re-run" on Errand's check of a commit. Its place may be the repository alone.
	RerunAsked ActivityKind = "rerun"
	// GroupQueued is a commit on which a merge queue waits for the required checks. Its place is the repository alone.
	GroupQueued ActivityKind = "merge-group"
	// DeadlinePassed follows, in the inbox, every reply that was written before a question's deadline.
	DeadlinePassed ActivityKind = "deadline"
	// WaitResumed has the replies read again that came while a job was briefly not waiting.
	WaitResumed ActivityKind = "wait-resumed"
)

// Activity is something that happened on GitHub, as a webhook or a poll reported it.
type Activity struct {
	// Key is the same however often, and by whichever way, the activity is seen. A webhook about a label adds its
	// delivery's id.
	Key    string       `json:"key"`
	Kind   ActivityKind `json:"kind"`
	Place  Place        `json:"place"`
	Sender Sender       `json:"sender,omitzero"`
	// At is by GitHub's clock.
	At time.Time `json:"at,omitzero"`
	// Due holds the activity back until then.
	Due time.Time `json:"due,omitzero"`
	// Tries counts the earlier looks that found GitHub still working out an answer.
	Tries int `json:"tries,omitempty"`

	// Issue is the opening post at the time of the activity. A poll cannot know that, and leaves it out.
	Issue *Post  `json:"issue,omitempty"`
	Label string `json:"label,omitempty"`
	// ID and Text are those of the comment or the review.
	ID   int64  `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
	// ChangesRequested is set for a review with that verdict.
	ChangesRequested bool   `json:"changes_requested,omitempty"`
	Commit           string `json:"commit,omitempty"`
	Branch           string `json:"branch,omitempty"`
	// Wait is the key of the wait whose deadline has passed, or that was resumed.
	Wait string `json:"wait,omitempty"`
	// Automation names the one that the activity is about.
	Automation string `json:"automation,omitempty"`
}

// Keyed returns the activity with the key that it has whether a webhook or a poll reported it.
func (a Activity) Keyed() Activity {
	a.Key = fmt.Sprintf("%s %s %d", a.Kind, a.Place.Key(), a.ID)
	if a.ID == 0 {
		a.Key = fmt.Sprintf("%s %s %s %d %s", a.Kind, a.Place.Key(), a.Sender.Login, a.At.Unix(), a.Label)
	}
	return a
}

// Sender is who did something.
type Sender struct {
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Post is the title and text of an issue or a pull request.
type Post struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

const labelName = "errand"

// ParseLabel reports whether a label asks for work, and of which kind. The plain label leaves the kind empty.
func ParseLabel(label string) (Kind, bool) {
	name, kind, hasKind := strings.Cut(strings.ToLower(label), ":")
	if name != labelName {
		return "", false
	}
	if kind := Kind(strings.TrimSpace(kind)); slices.Contains(Kinds(), kind) && kind.HasAgent() {
		return kind, true
	}
	return "", !hasKind
}

// IsOwnLabel reports whether a label is one with which people ask Errand for work, or Errand shows a job's state.
func IsOwnLabel(label string) bool {
	name, _, _ := strings.Cut(label, ":")
	return strings.EqualFold(name, labelName)
}

const profileLabel = labelName + ":profile:"

// ProfileLabels returns the profiles that labels such as errand:profile:fast name. Those ask for no work themselves.
func ProfileLabels(labels []string) []string {
	var names []string
	for _, label := range labels {
		if name, ok := strings.CutPrefix(strings.ToLower(label), profileLabel); ok {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

// Label returns the label that shows a state, or "" for a state that has none. None of them asks for work.
func (s State) Label() string {
	switch s {
	case Queued, Running:
		return labelName + ":working"
	case Waiting:
		return labelName + ":waiting"
	case Succeeded:
		return labelName + ":done"
	case Failed:
		return labelName + ":failed"
	}
	return ""
}
