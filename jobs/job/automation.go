package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

// Trigger is the sort of event on which an automation starts.
type Trigger string

// The triggers.
const (
	OnPullRequest Trigger = "pull_request"
	OnIssue       Trigger = "issue"
	OnCIFailure   Trigger = "ci_failure"
	OnSchedule    Trigger = "schedule"
)

// Triggers returns them all.
func Triggers() []Trigger { return []Trigger{OnPullRequest, OnIssue, OnCIFailure, OnSchedule} }

// Kinds returns those that the trigger can start.
func (t Trigger) Kinds() []Kind {
	return slices.DeleteFunc(Kinds(), func(kind Kind) bool {
		switch spec := kind.Spec(); t {
		case OnPullRequest:
			return !spec.NeedsPull && !kind.Answers()
		case OnCIFailure:
			return kind != Fix
		default:
			return spec.NeedsPull || !kind.HasAgent()
		}
	})
}

// Anyone, among an automation's authors, stands for all people and bots.
const Anyone = "*"

// Automation is standing work, as a repository's file defines it.
type Automation struct {
	Name string  `json:"name"`
	On   Trigger `json:"on"`
	Do   Kind    `json:"do"`
	// Labels, if there are any, are those of which an issue or a pull request must have one.
	Labels []string `json:"labels,omitempty"`
	// Authors are those for whom it starts although they have no write access.
	Authors []string   `json:"authors,omitempty"`
	Cron    string     `json:"cron,omitempty"`
	Prompt  string     `json:"prompt,omitempty"`
	From    Definition `json:"from"`
}

// Definition is where an automation is written. Only the file and the line are known of one that was read from a disk.
type Definition struct {
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
	File       string `json:"file"`
	Line       int    `json:"line"`
}

func (d Definition) String() string {
	return fmt.Sprintf("%s:%d of %s at %s", d.File, d.Line, d.Repository, d.Commit)
}

// Lists reports whether the automation names an author, or is for anyone.
func (a Automation) Lists(login string) bool {
	return slices.ContainsFunc(a.Authors, func(author string) bool { return author == Anyone || strings.EqualFold(author, login) })
}

// Wants reports whether some labels pass the automation's filter.
func (a Automation) Wants(labels ...string) bool {
	return len(a.Labels) == 0 || slices.ContainsFunc(labels, func(label string) bool {
		return slices.ContainsFunc(a.Labels, func(wanted string) bool { return strings.EqualFold(wanted, label) })
	})
}

// NeedsPlace reports whether each of its jobs is about an issue or a pull request.
func (a Automation) NeedsPlace() bool {
	return a.On == OnIssue || a.On == OnPullRequest || len(a.Authors) > 0
}

// Requester stands for the automation where a login would.
func (a Automation) Requester() string { return "(automation " + a.Name + ")" }

// IsPerson reports whether a requester has an account on GitHub, as the operator and the automations do not.
func IsPerson(requester string) bool { return requester != "" && requester[0] != '(' }

// Automated says what an automation started a job for. The rounds that follow by themselves have it too.
type Automated struct {
	Name string     `json:"name"`
	On   Trigger    `json:"on"`
	From Definition `json:"from"`
	// Occasion is the same for every report of one event, so that each starts one job.
	Occasion string `json:"occasion"`
	// Commit is the head that the job is about, if any is.
	Commit string `json:"commit,omitempty"`
	// Maintainer is the author of the issue or the pull request, if they have write access.
	Maintainer string `json:"maintainer,omitempty"`
	// Outsider is set where the job runs the code or the text of someone who cannot push to the repository.
	Outsider bool `json:"outsider,omitempty"`
	// Spoke is set once the job has had to turn to people.
	Spoke bool `json:"spoke,omitempty"`
}

// ByAutomation is the cause of a job that nobody asked for, and that follows on from none.
const ByAutomation Cause = "automation"

// What only an automation's agent is told.
const (
	// InputRedCI is a failure of CI that no change of the agent's has caused.
	InputRedCI InputKind = "red-ci"
	// InputProposed lists the pull requests that are not to be proposed again.
	InputProposed InputKind = "proposed"
)

// NothingToReport is the title with which an automation's agent says that its answer is not worth posting.
const NothingToReport = "Nothing to report"

// Unasked reports whether the job runs on the automations' budget and workers.
func (j *Job) Unasked() bool { return j.Automation != nil && j.Cause != ByPerson }

// Quiet reports whether the job posts its result and nothing else, since nobody is waiting for it.
func (j *Job) Quiet() bool { return j.Cause == ByAutomation && !j.Automation.Spoke }

// unattended reports whether a job that has stopped was an automation's, whose work nobody means to go on with.
func (j *Job) unattended() bool { return j.Quiet() || j.Stop != nil && j.Stop.Reason == Superseded }

// OnlyInCheckRun reports whether the job is a check that nobody asked for, which has no comment in which to report or to wait.
func (j *Job) OnlyInCheckRun() bool { return j.Cause != ByPerson && j.Kind.Spec().ChecksOnly }

// FoundNothing reports whether an automation's job has ended in no change and in no words for people.
func (j *Job) FoundNothing() bool {
	if j.Cause != ByAutomation || j.Automation.Spoke && j.Place.Number != 0 {
		return false
	}
	if j.Outcome == Tried { // Where there is no issue, nobody has reported a bug, and waits to hear that it is none.
		return j.Place.Number == 0 && (j.Work[0].Checked == nil || j.Work[0].Checked.Verdict != proof.Failed)
	}
	return j.Outcome == Unneeded || j.Kind.Answers() && strings.EqualFold(strings.Trim(j.Claims.Title, " ."), NothingToReport)
}

// ForOutsider reports whether the job acts, unasked, on an outsider's code or text.
func (j *Job) ForOutsider() bool { return j.Automation != nil && j.Automation.Outsider }

// Reader returns the login whose access decides what the job may read of other private repositories, or "" for none.
func (j *Job) Reader() string {
	if j.Automation != nil {
		return j.Automation.Maintainer
	}
	return j.Requester
}

// FollowOnOrder returns the order for a round that nobody asked for, which acts for whoever the last job did.
func (j *Job) FollowOnOrder(kind Kind, cause Cause, place Place) Order {
	return Order{Kind: kind, Cause: cause, Requester: j.Requester, Automation: j.Automation, Place: place}
}

// GivesWay reports whether a live job is to be cancelled when a person asks for work in its place. One that waits for
// their word takes that in.
func (j *Job) GivesWay(steering bool) bool {
	takesWords := steering && j.Wait != nil && j.Wait.For != ForBudget
	return j.State.Live() && j.Cause == ByAutomation && !takesWords
}

// turnToPeople ends the quiet of an automation's job that cannot go on by itself. It reports whether the wait is to be announced.
func (r *Record) turnToPeople(wait Wait) bool {
	endsByItself := wait.For == ForBudget && !wait.Deadline.IsZero()
	if r.Job.Quiet() && !endsByItself && !r.Thread.Detached {
		r.Job.Automation.Spoke = true
	}
	return !r.Job.Quiet()
}

// Adopt gives a thread that began with no issue the one that has been opened for it.
func (r *Record) Adopt(number int, url string) {
	if r.Thread.Origin.Number == 0 {
		r.Thread.Origin.Number = number
		r.Thread.Request.URL = url
		r.Audit("", "opened", url)
	}
	if r.Job.Place.Number == 0 {
		r.Job.Place = r.Thread.Origin
	}
}

// reportFailure has an automation look at its record of failures.
func (r *Record) reportFailure() {
	if r.Job.Cause == ByAutomation {
		r.Activities = append(r.Activities, Activity{
			Key: r.Job.nextKey("failed"), Kind: AutomationFailed, Place: Place{Repo: r.Job.Place.Repo}, Automation: r.Job.Automation.Name,
		})
	}
}
