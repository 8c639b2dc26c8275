package jobs

import (
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Summary is a job as it is shown to people and scripts. Unlike the stored record, its JSON is a promise.
type Summary struct {
	ID         string      `json:"id"`
	State      job.State   `json:"state"`
	Step       job.Step    `json:"step,omitempty"`
	WaitingFor job.WaitFor `json:"waiting_for,omitempty"`
	// Behind is the job that holds the shared workspace for which this one is queued.
	Behind string `json:"behind,omitempty"`
	// Reason is why the job failed or was cancelled.
	Reason job.Reason `json:"reason,omitempty"`
	Kind   job.Kind   `json:"kind"`
	// Profile is the one that was asked for, if any, until the job has been prepared.
	Profile string `json:"profile,omitempty"`
	Thread  string `json:"thread"`
	Where   string `json:"where"`
	// URL is that of the issue or pull request that holds the request.
	URL       string    `json:"url,omitempty"`
	Title     string    `json:"title"`
	Requester string    `json:"requester"`
	Created   time.Time `json:"created"`
	Results   []Result  `json:"results,omitempty"`
}

// Result is what came of a job in one repository.
type Result struct {
	Repository  string        `json:"repository"`
	Verdict     proof.Verdict `json:"verdict"`
	Reason      string        `json:"reason"`
	Ready       bool          `json:"ready"`
	Head        string        `json:"head"`
	Branch      string        `json:"branch,omitempty"`
	PullRequest string        `json:"pull_request,omitempty"`
	// Proof is a folder on the server, or an s3:// address.
	Proof string `json:"proof,omitempty"`
}

// Summarise returns the summary of a record's job.
func (s *Service) Summarise(record *job.Record) Summary {
	one := record.Job
	summary := Summary{
		ID: one.ID, State: one.State, Kind: one.Kind, Thread: one.ThreadID, Where: one.Place.String(),
		Title: record.Thread.Request.Title, Requester: one.Requester, Created: one.Created, URL: record.Thread.Request.URL,
	}
	summary.Profile = one.Profile
	if one.Profile == "" && one.State.Live() {
		summary.Profile = record.Thread.Profile
	}
	if one.State != job.Succeeded {
		summary.Step = one.Step
	}
	if one.Wait != nil {
		summary.WaitingFor = one.Wait.For
	}
	if one.Behind != nil {
		summary.Behind = one.Behind.Job
	}
	if one.Stop != nil {
		summary.Reason = one.Stop.Reason
	}
	for _, work := range one.Work {
		checked := record.Verdict(work)
		if checked == nil {
			continue
		}
		target := record.Thread.Targets[work.Target]
		result := Result{
			Repository: target.Repo.String(), Head: work.Proven(),
			Verdict: checked.Verdict, Reason: checked.Reason, Ready: checked.Ready,
		}
		if work.Pushed != "" {
			result.Branch = target.Branch
		}
		if work.Pushed != "" && target.PullRequest != nil {
			result.PullRequest = target.PullRequest.URL
		}
		if work.Proof != "" {
			result.Proof = s.blobs.Locate(work.Proof)
		}
		summary.Results = append(summary.Results, result)
	}
	return summary
}
