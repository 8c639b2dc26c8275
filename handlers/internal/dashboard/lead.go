package dashboard

import (
	"github.com/errand-bot/errand/jobs/job"
)

// headline is what a job's row and its heading begin with.
type headline struct {
	// Badges has the verdict first. The state is there only while it matters: until the job has come to its end.
	Badges []string
	Reason string
}

func lead(record *job.Record) headline {
	one, worst := record.Job, record.WorstVerdict()
	switch {
	case one.State == job.Succeeded:
		return headline{[]string{record.Finding()}, worst.Reason}
	case one.WaitingFor(job.ForApproval) && worst.Verdict != "":
		return headline{[]string{string(worst.Verdict), string(one.State)}, worst.Reason}
	}
	// Whatever the checks said of work that was given up, or is still changing, nothing has been delivered.
	return headline{Badges: []string{record.Finding()}}
}

var causes = map[job.Cause]string{
	job.ByCI: "Repair what CI found", job.ByConflict: "Resolve a conflict with the base", job.ByPush: "Check a person's push",
}

// occasion tells a job from the others of its thread, which all have the same title. It is empty for the request itself.
func occasion(one *job.Job) string {
	switch {
	case one.Kind.Reverts():
		return "Undo " + one.Undo.What
	case one.Cause != job.ByPerson:
		return causes[one.Cause]
	}
	// Whatever follows the request is about it, unless the job is there to answer that.
	for _, input := range one.Inputs {
		switch input.Kind {
		case job.InputRequest:
			if !one.Kind.Answers() {
				return ""
			}
		case job.InputReview:
			return "Act on a review by " + person(input.By)
		case job.InputInstruction, job.InputQuestion:
			return input.Text
		}
	}
	return ""
}
