package events

import (
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// payload has the few fields that Errand reads, of any event. Reading no more than these means that a change
// elsewhere in GitHub's payloads cannot make one unreadable.
type payload struct {
	delivery string

	Action     string `json:"action"`
	Sender     user   `json:"sender"`
	Repository struct {
		ID       int64  `json:"id"`
		Name     string `json:"name"`
		Owner    user   `json:"owner"`
		Private  bool   `json:"private"`
		HasPulls *bool  `json:"has_pull_requests"`
	} `json:"repository"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`

	Issue       issue `json:"issue"`
	PullRequest issue `json:"pull_request"`
	Label       label `json:"label"`
	Comment     struct {
		ID        int64     `json:"id"`
		Body      string    `json:"body"`
		CreatedAt time.Time `json:"created_at"`
	} `json:"comment"`
	Review struct {
		ID          int64     `json:"id"`
		Body        string    `json:"body"`
		State       string    `json:"state"`
		SubmittedAt time.Time `json:"submitted_at"`
	} `json:"review"`
	CheckRun   check `json:"check_run"`
	CheckSuite check `json:"check_suite"`
	MergeGroup struct {
		HeadRef string `json:"head_ref"`
		HeadSHA string `json:"head_sha"`
	} `json:"merge_group"`

	Changes struct {
		Base *struct{} `json:"base"`
	} `json:"changes"`

	State   string `json:"state"` // of a commit status
	SHA     string `json:"sha"`
	Ref     string `json:"ref"` // of a push
	After   string `json:"after"`
	Deleted bool   `json:"deleted"`
}

// issue also stands for a pull request.
type issue struct {
	Number      int       `json:"number"`
	Title       string    `json:"title"`
	Body        string    `json:"body"`
	Labels      []label   `json:"labels"`
	UpdatedAt   time.Time `json:"updated_at"`
	PullRequest *struct{} `json:"pull_request"`
	Head        struct {
		SHA string `json:"sha"`
	} `json:"head"`
}

// check is a check run or a check suite.
type check struct {
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	Conclusion string `json:"conclusion"`
	Pulls      []struct {
		Number int `json:"number"`
		Base   struct {
			Repo struct {
				ID int64 `json:"id"`
			} `json:"repo"`
		} `json:"base"`
	} `json:"pull_requests"`
}

type label struct {
	Name string `json:"name"`
}

type user struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

func (u user) sender() job.Sender {
	return job.Sender{Login: u.Login, Bot: u.Type == "Bot" || strings.HasSuffix(u.Login, "[bot]")}
}

func (p payload) place(number int, pull bool) job.Place {
	repo := job.Repo{
		ID: p.Repository.ID, Owner: p.Repository.Owner.Login, Name: p.Repository.Name,
		Installation: p.Installation.ID, Private: p.Repository.Private,
		PullsOff: p.Repository.HasPulls != nil && !*p.Repository.HasPulls,
	}
	return job.Place{Repo: repo, Number: number, Pull: pull}
}

// hint returns an activity that only says where to look, so that acting on it twice does no harm.
func (p payload) hint(kind job.ActivityKind, place job.Place, commit string) job.Activity {
	return job.Activity{Key: "delivery " + p.delivery, Kind: kind, Place: place, Sender: p.Sender.sender(), Commit: commit}
}
