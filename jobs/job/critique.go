package job

import (
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/proof"
)

// Reviewer is the role that looks for faults in the author's change, and reads none of the author's conversation.
const Reviewer Role = "reviewer"

// InputFindings has the independent reviewer's findings, which go to the author once.
const InputFindings InputKind = "findings"

// Critique is the progress of a job's independent review. A job has at most one, and a retry begins it anew.
type Critique struct {
	// Trees has the tree that the reviewer is given of each piece of the job's work, and Files what it has made of that.
	Trees []string     `json:"trees"`
	Files []Checkpoint `json:"files,omitempty"`
	// Before and TimeBefore are what others had used of the job's budget. Used and TimeUsed are the reviewer's own.
	Before     proof.Model   `json:"before"`
	Used       proof.Model   `json:"used"`
	TimeBefore time.Duration `json:"time_before,omitempty"`
	TimeUsed   time.Duration `json:"time_used,omitempty"`

	// Ended is set once the reviewer has had its say. Unfinished is why it submitted nothing, if it did not.
	Ended      bool      `json:"ended,omitempty"`
	Unfinished string    `json:"unfinished,omitempty"`
	Findings   []Finding `json:"findings,omitempty"`
	// Omitted counts the findings for which there was no room.
	Omitted int `json:"omitted,omitempty"`
	// SentBack is set once the findings have gone to the author, and Answered once that has finished again.
	SentBack bool `json:"sent_back,omitempty"`
	Answered bool `json:"answered,omitempty"`
}

// Finding is one of the reviewer's.
type Finding struct {
	proof.ReviewFinding
	// Work is the index of the work that it is about.
	Work int `json:"work,omitempty"`
	// TriedOn is the last tree of that work on which its test was tried.
	TriedOn string `json:"tried_on,omitempty"`
}

// FindingID is the name by which the author replies to the ith finding.
func FindingID(i int) string { return fmt.Sprint("finding-", i+1) }

// AwaitsReplies reports whether the author has been sent findings, and has not finished since. A nil critique has not.
func (c *Critique) AwaitsReplies() bool { return c != nil && c.SentBack && !c.Answered }
