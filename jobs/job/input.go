package job

import (
	"fmt"
	"slices"
	"strings"
)

// InputKind says what an input is, and so how it is put to the agent.
type InputKind string

// The kinds of input.
const (
	InputRequest     InputKind = "request"     // the thread's request
	InputInstruction InputKind = "instruction" // a maintainer's words
	InputQuestion    InputKind = "question"    // a maintainer's, which asks for no change
	InputAnswer      InputKind = "answer"
	InputAssume      InputKind = "assume" // go on with the stated assumption
	InputReview      InputKind = "review"
	InputDiff        InputKind = "diff"       // the change that a review job is to read
	InputRepair      InputKind = "repair"     // Errand's checks failed
	InputWeakTests   InputKind = "weak_tests" // the checks pass, but mutants or controls show that the tests ask too little
	InputCI          InputKind = "ci"         // the repository's own CI failed
	InputConflict    InputKind = "conflict"   // a merge needs resolving
	InputHost        InputKind = "host"       // a host was allowed, or refused if there is no text
	InputRefused     InputKind = "refused"    // the change could not be published as it stood
)

// Input is something for the agent to read at its next turn.
type Input struct {
	ID   string    `json:"id"`
	Kind InputKind `json:"kind"`
	By   string    `json:"by,omitempty"`
	Text string    `json:"text,omitempty"`
	// Author wrote the text, when that is someone without write access whose words By accepted.
	Author string `json:"author,omitempty"`
	// Place is the pull request that a review or a CI result is about.
	Place   *Place         `json:"place,omitempty"`
	Threads []ReviewThread `json:"threads,omitempty"`
	// Discussion and Files are those of a note with which a job catches up.
	Discussion *Discussion    `json:"discussion,omitempty"`
	Files      []AttachedFile `json:"files,omitempty"`
	// Reasons are those of the faults that a refusal lists.
	Reasons []Reason `json:"reasons,omitempty"`
	// Comment is GitHub's id for the comment or the review that brought it.
	Comment int64 `json:"comment,omitempty"`
	// Taken is set once the input is part of the saved conversation.
	Taken bool `json:"taken,omitempty"`
	// Retold is set on one that was part of a conversation that was lost, and so is in the thread's history already.
	Retold bool `json:"retold,omitempty"`
}

// ReviewThread is a reviewer's comment on a line.
type ReviewThread struct {
	// ID is that of the thread's first comment.
	ID int64 `json:"id"`
	Lines
	Diff string `json:"diff,omitempty"`
	Text string `json:"text"`
	// Earlier is what was said in the thread before, by anyone.
	Earlier string `json:"earlier,omitempty"`
	// Comments are GitHub's ids of those that Text and Earlier hold.
	Comments []int64 `json:"comments,omitempty"`
}

// Tell adds an input for the agent.
func (j *Job) Tell(in Input) {
	in.ID = j.nextKey("input")
	in.Taken = false
	j.Inputs = append(j.Inputs, in)
}

func (in Input) fromPerson() bool {
	return in.Kind == InputInstruction || in.Kind == InputReview || in.Kind == InputQuestion
}

// Take marks the inputs that are now part of the saved conversation.
func (r *Record) Take(ids []string) {
	r.Thread.takeNotes(ids)
	for i := range r.Job.Inputs {
		in := &r.Job.Inputs[i]
		if in.Taken || !slices.Contains(ids, in.ID) {
			continue
		}
		in.Taken = true
		r.Thread.hear(*in)
		if in.Retold {
			continue
		}
		r.logMessage(*in)
		if in.fromPerson() && in.Kind != InputQuestion { // a question is no part of what a proof says was requested
			text := in.Text
			for _, thread := range in.Threads {
				if !strings.Contains(in.Text, thread.Text) {
					text += fmt.Sprintf("\n%s:%d: %s", thread.Path, thread.Line, thread.Text)
				}
			}
			r.Thread.FollowUps = append(r.Thread.FollowUps, Remark{Author: in.By, Trusted: true, Text: strings.TrimSpace(text)})
		}
	}
}

func (j *Job) nextKey(what string) string {
	j.Sequence++
	return fmt.Sprintf("%s-%s-%d", j.ID, what, j.Sequence)
}
