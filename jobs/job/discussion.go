package job

import (
	"cmp"
	"slices"
	"time"
)

// The notes with which a job catches up. Each is made afresh when a job is prepared.
const (
	// NoteDiscussion is what people have written that the agent has not read, with the open review threads.
	NoteDiscussion InputKind = "discussion"
	// NoteAttached is the text files that people attached.
	NoteAttached InputKind = "attached"
	// NoteAddressed names the open pull requests that already say that they work on the issue.
	NoteAddressed InputKind = "addressed"
)

// The notices with which Errand speaks unasked.
const (
	// AboutAddressed tells of open pull requests that already say that they work on the issue.
	AboutAddressed Topic = "addressed"
	// AboutUnstarted answers a remark that seems meant for Errand and is no command.
	AboutUnstarted Topic = "unstarted"
)

// Said is a comment, the body of a review or a comment on a diff.
type Said struct {
	Remark
	// ID is GitHub's.
	ID  int64     `json:"id"`
	At  time.Time `json:"at"`
	Bot bool      `json:"bot,omitempty"`
	// Own is set for Errand's own words.
	Own bool `json:"own,omitempty"`
	// Review is the state of the review whose body this is, such as "approved".
	Review string `json:"review,omitempty"`
}

// Discussion is what was written on an issue or a pull request.
type Discussion struct {
	Place Place `json:"place"`
	// Said is oldest first.
	Said    []Said         `json:"said,omitempty"`
	Threads []InlineThread `json:"threads,omitempty"`
	// Omitted counts the remarks for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

// InlineThread is a whole thread on a diff.
type InlineThread struct {
	// ID is that of its first comment.
	ID int64 `json:"id"`
	Lines
	Diff     string `json:"diff,omitempty"`
	Resolved bool   `json:"resolved,omitempty"`
	Said     []Said `json:"said"`
}

// Lines is the part of a diff that a thread is about.
type Lines struct {
	Path string `json:"path"`
	// Line is the last of them, or zero for a whole file. StartLine is set for a range.
	Line      int `json:"line,omitempty"`
	StartLine int `json:"start_line,omitempty"`
	// Removed is set if they are lines of the old version, and Outdated if they have changed since.
	Removed  bool `json:"removed,omitempty"`
	Outdated bool `json:"outdated,omitempty"`
}

// AttachedFile is a text file that someone attached, or as much of it as a prompt has room for.
type AttachedFile struct {
	URL  string `json:"url"`
	Text string `json:"text,omitempty"`
	// Unreadable is set if it could not be fetched, or is not text.
	Unreadable bool `json:"unreadable,omitempty"`
}

// All returns every remark of the discussion.
func (d Discussion) All() []Said {
	all := slices.Clone(d.Said)
	for _, thread := range d.Threads {
		all = append(all, thread.Said...)
	}
	return all
}

// WithoutOutsiders leaves out what people and bots without write access wrote, but for Errand itself.
func (d Discussion) WithoutOutsiders() Discussion {
	isOutsiders := func(said Said) bool { return !said.Trusted && !said.Own }
	d.Said = slices.DeleteFunc(slices.Clone(d.Said), isOutsiders)
	d.Threads = slices.Clone(d.Threads)
	for i, thread := range d.Threads {
		d.Threads[i].Said = slices.DeleteFunc(slices.Clone(thread.Said), isOutsiders)
	}
	d.Threads = slices.DeleteFunc(d.Threads, func(thread InlineThread) bool { return len(thread.Said) == 0 })
	return d
}

// AskedAt returns when a maintainer last gave the job its word. Nobody has vouched for what was written after that.
func (j *Job) AskedAt() time.Time { return cmp.Or(j.Ordered, j.Created) }

func (in Input) catchesUp() bool {
	return in.Kind == NoteDiscussion || in.Kind == NoteAttached || in.Kind == NoteAddressed
}

// IsAside reports whether the input was not addressed to the agent, so that alone it does not set one to work.
func (in Input) IsAside() bool { return in.overheard() || in.catchesUp() }

// brings returns GitHub's ids of the remarks that the input holds.
func (in Input) brings() []int64 {
	var ids []int64
	if in.Comment != 0 {
		ids = append(ids, in.Comment)
	}
	for _, thread := range in.Threads {
		ids = append(ids, thread.Comments...)
	}
	if in.Discussion != nil {
		for _, said := range in.Discussion.All() {
			ids = append(ids, said.ID)
		}
	}
	return ids
}

// Heard returns the ids of the remarks that the agent has read in this conversation, or that the job's inputs hold.
func (r *Record) Heard() map[int64]bool {
	heard := map[int64]bool{}
	if r.Thread.Conversation != "" {
		for _, id := range r.Thread.Heard {
			heard[id] = true
		}
	}
	for _, in := range r.Job.Inputs {
		for _, id := range in.brings() {
			heard[id] = true
		}
	}
	return heard
}

// hear notes that an input has become part of the conversation. Maintainers' words in a discussion join the proof's request.
func (t *Thread) hear(in Input) {
	if in.Discussion != nil {
		for _, said := range in.Discussion.All() {
			if _, known := slices.BinarySearch(t.Heard, said.ID); said.Trusted && !known {
				t.FollowUps = append(t.FollowUps, said.Remark)
			}
		}
	}
	t.Heard = slices.Compact(slices.Sorted(slices.Values(append(in.brings(), t.Heard...))))
}

// CatchUp leaves notes for the agent in place of those of an earlier preparation. A comment that was overheard and is
// in a discussion too is read there, in its order.
func (r *Record) CatchUp(notes ...Input) {
	r.Thread.PendingNotes = slices.DeleteFunc(r.Thread.PendingNotes, Input.catchesUp)
	for _, note := range notes {
		for _, id := range note.brings() {
			r.Thread.ForgetOverheard(id)
		}
		r.Note(note)
	}
}

// maxUnreadable bounds a list that the agent can add to.
const maxUnreadable = 20

// NoteReading keeps the list of what could not be read: something that has now been read leaves it.
func (r *Record) NoteReading(name string, read bool) {
	list := &r.Thread.Request.Unreadable
	switch listed := slices.Contains(*list, name); {
	case read && listed:
		*list = slices.DeleteFunc(*list, func(other string) bool { return other == name })
	case !read && !listed && len(*list) < maxUnreadable:
		*list = append(*list, name)
	default:
		return
	}
	r.ShowStatus()
}
