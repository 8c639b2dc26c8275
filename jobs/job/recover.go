package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The reasons of a job that its repository has no room for, and of one whose remote turned git away for good.
const (
	BranchBlocked Reason = "branch-blocked"
	GitRefused    Reason = "git-refused"
)

// The inputs that tell the agent what the server has lost.
const (
	InputFilesLost   InputKind = "files-lost"
	NoteConversation InputKind = "conversation-lost"
)

// Loss is something of a job's that the server no longer has, and could not make again as it was.
type Loss string

// The losses. Each completes "The server has lost …".
const (
	LostFiles        Loss = "the agent's saved changes, so the agent was asked to make them again"
	LostConversation Loss = "the conversation, so the agent was given the request and people's words again"
	LostImages       Loss = "some images"
)

// maxRecoveries ends a job whose storage goes on losing what it is given.
const maxRecoveries = 5

// ErrPastRecovery means that a job has gone back too often to do so again.
var ErrPastRecovery = errors.New("the job has recovered too often")

// Recover has a running job go on from a step, or from its own if that is earlier, because of what is described.
func (r *Record) Recover(step Step, what string) error {
	one := r.Job
	switch {
	case one.State != Running:
		return ErrNotRunning
	case one.Recoveries >= maxRecoveries:
		return ErrPastRecovery
	}
	if last := len(r.Thread.Changes) - 1; one.Kind.Reverts() && Sign.Before(one.Step) && !Sign.Before(step) && last >= 0 {
		r.Thread.Changes = r.Thread.Changes[:last] // signing tells of the undo again
	}
	if step.Before(Push) && !slices.ContainsFunc(one.Work, func(w Work) bool { return w.Pushed != "" }) {
		one.PushBegun = false
	}
	if one.Step == Delivering {
		r.enter(Queued, "", "recovered", what) // it has no worker
	} else {
		r.Audit("", "recovered", what)
	}
	if step.Before(one.Step) {
		one.Step = step
	}
	one.Recoveries++
	one.Attempts = 0
	return nil
}

// NoteLoss has people told of a loss.
func (r *Record) NoteLoss(loss Loss) {
	if !slices.Contains(r.Job.Losses, loss) {
		r.Job.Losses = append(r.Job.Losses, loss)
		r.Audit("", "lost", string(loss))
		r.ShowStatus()
	}
}

// LoseBranch makes work unpublished again, because the branch to which it was pushed no longer has it. Its proof goes
// too, since the next push need not be of the same commit.
func (w *Work) LoseBranch() {
	w.Pushed = ""
	w.RemoteHead = ""
	w.Proof = ""
	w.ProofCommit = ""
}

// LoseCheckpoint gives up the saved files of the job's ith work, and all that was made from them.
func (r *Record) LoseCheckpoint(i int) {
	r.withdrawVerdicts()
	work := &r.Job.Work[i]
	work.Checkpoint = nil
	work.Checked = nil
	work.Pack = ""
	work.Signed = ""
	work.Merge = cmp.Or(work.Merge, work.Merged)
	if len(r.Job.Snapshots) > 0 {
		r.AddSnapshot(OnStop, Archive{}) // the last one's archive only adds to the checkpoint
	}
	if r.Job.Kind.HasAgent() {
		r.Job.Tell(Input{Kind: InputFilesLost, Text: r.Thread.Targets[work.Target].Repo.String()})
		r.NoteLoss(LostFiles)
	}
}

// LoseConversation has the agent begin a new conversation, in which it is told all that people told it in the old one.
func (r *Record) LoseConversation() {
	r.Thread.Conversation = ""
	r.Thread.PendingNotes = nil
	r.Job.Asked = nil
	var said []string
	for _, question := range r.Thread.Questions {
		if question.Assumed {
			said = append(said, fmt.Sprintf("You asked: %s\nYou were told to assume: %s", question.Text, question.Assumption))
		} else if question.Answer != "" {
			said = append(said, fmt.Sprintf("You asked: %s\nThe answer: %s", question.Text, question.Answer))
		}
	}
	for _, remark := range r.Thread.FollowUps {
		said = append(said, remark.Author+" said: "+remark.Text)
	}
	r.Note(Input{Kind: NoteConversation, Text: strings.Join(said, "\n\n")})
	for i := range r.Job.Inputs {
		in := &r.Job.Inputs[i]
		in.Retold = in.Retold || in.Taken
		in.Taken = false
	}
	r.NoteLoss(LostConversation)
}

// AnswerAgain gives an agent that has lost its conversation the answer to a question that it asks a second time, so
// that nobody is troubled twice. It reports whether there was one. A third time, the question goes to people.
func (r *Record) AnswerAgain(question Question) bool {
	asked := slices.IndexFunc(r.Thread.Questions, func(q Question) bool { return q.Text == question.Text && q.Answer != "" })
	if asked < 0 || !slices.Contains(r.Job.Losses, LostConversation) {
		return false
	}
	answers := slices.DeleteFunc(slices.Clone(r.Job.Inputs), func(in Input) bool {
		return in.Kind != InputAnswer || in.Text != r.Thread.Questions[asked].Answer
	})
	if len(answers) != 1 {
		return false
	}
	answers[0].Retold = true
	r.Job.Tell(answers[0])
	return true
}

// Keeping returns a copy of the record that names only the patches that are still stored, so that no comment offers
// one that is gone.
func (r *Record) Keeping(gone func(key string) bool) *Record {
	one := *r.Job
	one.Work = slices.Clone(one.Work)
	for i, work := range one.Work {
		if work.Checkpoint != nil && work.Checkpoint.Patch != "" && gone(work.Checkpoint.Patch) {
			one.Work[i].Checkpoint = new(*work.Checkpoint)
			one.Work[i].Checkpoint.Patch = ""
		}
	}
	return &Record{Thread: r.Thread, Job: &one, Now: r.Now}
}

// Unopened reports whether some work builds on a branch that an earlier job pushed, and for which none could open a
// pull request. It is to be published even if this job adds nothing.
func (r *Record) Unopened(work Work) bool {
	target := r.Thread.Targets[work.Target]
	return !target.Repo.Local() && target.PullRequest == nil && work.RemoteHead != "" && work.Head != work.Base
}
