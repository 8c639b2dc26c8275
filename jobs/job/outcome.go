package job

import (
	"slices"

	"github.com/errand-bot/errand/jobs/proof"
)

// Outcome is what a finished job produced.
type Outcome string

// The outcomes.
const (
	Changed  Outcome = "change"
	Reviewed Outcome = "review"
	Reported Outcome = "report"
	// Answered is the agent's words alone: to a question, or in a round that changed nothing on a commit with a proof.
	Answered Outcome = "answer"
	// Suggested is a checked change that is offered in a review, and not pushed.
	Suggested Outcome = "suggestions"
	// Divided is a sub-issue for each part of a plan.
	Divided Outcome = "sub-issues"
	// Unneeded is an automation's finding that nothing has to change.
	Unneeded Outcome = "nothing"
)

// The notes that tell the agent, in a later job, that its work did not end on a branch.
const (
	NoteSuggested InputKind = "suggested"
	NoteSplit     InputKind = "split"
)

// skips reports whether a job with this outcome has no use for a step. What is only words is neither checked nor signed.
// The steps up to Collect are never skipped: they settle the outcome anew.
func (o Outcome) skips(step Step) bool {
	return (o == Answered || o == Divided || o == Unneeded) && Collect.Before(step) && !slices.Contains(wordsSteps, step)
}

// settleOutcome is called when the job comes to the push, with all its checks done.
func (j *Job) settleOutcome() {
	if outcome := j.Kind.Spec().Outcome; outcome != "" {
		j.Outcome = outcome
		for i := range j.Work {
			j.Work[i].Changed = false // a test that was collected is shown, and not pushed
		}
	}
	for i := range j.Work {
		// A change that fails its checks should not be one tap from the branch, and becomes a draft instead.
		if work := &j.Work[i]; len(work.Suggestions) > 0 && work.Checked != nil && work.Checked.Verdict != proof.Failed {
			j.Outcome = Suggested
			work.Changed = false
		}
	}
}
