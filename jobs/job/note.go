package job

import (
	"strings"
	"time"
	"unicode"

	"github.com/errand-bot/errand/jobs/internal/invisible"
)

// The bounds of a repository's memory.
const (
	MaxNotes      = 50
	MaxNoteLength = 500 // characters
)

// The notices about memory.
const (
	AboutNotes      Topic = "memory"
	AboutRemembered Topic = "remembered"
	AboutForgotten  Topic = "forgotten"
	AboutNoNote     Topic = "no_note"
	AboutNotesFull  Topic = "memory_full"
)

// Note is something to know about a repository, kept for later jobs.
type Note struct {
	ID string `json:"id"`
	// Repo is the repository as it was when the note was kept.
	Repo Repo   `json:"repo"`
	Text string `json:"text"`
	// Merged is set if the agent wrote the note in a pull request, which By merged. Otherwise By wrote it.
	Merged bool   `json:"merged,omitempty"`
	By     string `json:"by"`
	// Number is that of the issue or the pull request that it comes from.
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
}

// HiddenIn reports whether the note was meant for fewer readers than its repository now has.
func (n Note) HiddenIn(now Repo) bool { return n.Repo.Private && !now.Private }

// NoteText makes a text one line, with nothing in it that its readers would not see.
func NoteText(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsGraphic(r) || invisible.Is(r):
			return r
		}
		return -1
	}, text)
	return strings.Join(strings.Fields(invisible.Remove(text)), " ")
}
