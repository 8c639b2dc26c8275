package job

import (
	"slices"
	"strings"
)

// Unread is a kind of thing that a person wrote and that the agent does not get. The kinds that package hidden finds
// are among its values.
type Unread string

// The kinds that GitHub does display.
const (
	UnreadMail      Unread = "mail"      // a signature, or the thread that an e-mail quotes
	UnreadAside     Unread = "aside"     // words beside a command that takes none
	UnreadCollapsed Unread = "collapsed" // a comment that was collapsed with "Hide"
	UnreadOld       Unread = "old"       // a comment for which a very long thread leaves no room
	UnreadEdited    Unread = "edited"    // a comment on a diff that was edited after the review
	UnreadEncoding  Unread = "encoding"  // the bytes of a file that are not UTF-8
	UnreadEnd       Unread = "end"       // the end of a very long file
	UnreadFiles     Unread = "files"     // instruction files, where there are too many to list
	UnreadDiff      Unread = "diff"      // that of a pull request, where GitHub does not give it
)

// Writing is a kind of text that people write for the agent.
type Writing string

// The kinds of writing.
const (
	InPost    Writing = "post" // the title and the body of an issue or a pull request
	InComment Writing = "comment"
	InReview  Writing = "review" // its body, and the threads that it adds to

	InLinked Writing = "linked" // an issue or a pull request that the agent looked up

	InInstructions Writing = "instructions" // a repository's AGENTS.md, or another such file
	InTemplate     Writing = "template"     // its pull request template
)

// Omission counts the texts of one kind that lost one kind of thing. It holds none of what they lost, so that telling
// the maintainer of it publishes nothing.
type Omission struct {
	What  Unread  `json:"what"`
	In    Writing `json:"in"`
	Count int     `json:"count"`
	// Quote has the words that the agent does get although GitHub does not display them, for the maintainer to read.
	// For instruction files it has their paths.
	Quote string `json:"quote,omitempty"`
}

// MaxQuoteBytes is the length beyond which an omission's quote takes in no further text.
const MaxQuoteBytes = 6000

// Omissions has one entry for each pair of kinds, so no thread can make it long.
type Omissions []Omission

// Add counts more omissions.
func (o *Omissions) Add(more ...Omission) {
	for _, omission := range more {
		i := slices.IndexFunc(*o, func(known Omission) bool { return known.What == omission.What && known.In == omission.In })
		if i < 0 {
			*o = append(*o, omission)
			continue
		}
		known := &(*o)[i]
		known.Count += omission.Count
		if len(known.Quote) <= MaxQuoteBytes && !strings.Contains(known.Quote, omission.Quote) {
			known.Quote = strings.TrimSpace(known.Quote + " " + omission.Quote)
		}
	}
}

// LeaveOut has the job's status comment say what the agent does not get.
func (r *Record) LeaveOut(omissions Omissions) {
	if len(omissions) > 0 {
		r.Job.LeftOut.Add(omissions...)
		r.ShowStatus()
	}
}
