package dashboard

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const jobsPerPage = 25

type listView struct {
	Filter jobs.Filter
	State  job.State
	// Narrowed is set by any of the filters, and Filtered by a search as well.
	Narrowed, Filtered bool

	Repositories []job.Repo
	States       []job.State
	Kinds        []job.Kind

	// Waiting is shown above the first page. MoreWaiting is the address of all of them, if they did not fit.
	Waiting     []*job.Record
	MoreWaiting string
	Others      []*job.Record
	Pager       pager
}

// List shows the jobs, with those that wait for a person first.
func (d *Dashboard) List(req *Request) (err error) {
	filter := jobs.Filter{
		Kind: job.Kind(req.FormValue("kind")), Repository: req.FormValue("repository"), Text: strings.TrimSpace(req.FormValue("q")),
		Requester: login(req.FormValue("person")), Cursor: req.FormValue("cursor"), Limit: jobsPerPage,
	}
	view := listView{Filter: filter, State: job.State(req.FormValue("state")), States: jobs.States(), Kinds: job.Kinds()}
	view.Narrowed = view.State != "" || filter.Kind != "" || filter.Repository+filter.Requester != ""
	view.Filtered = view.Narrowed || filter.Text != ""
	if view.Repositories, err = req.client.Repositories(req.Context()); err != nil {
		return err
	}
	if view.State == "" && filter.Cursor == "" {
		if err := view.addWaiting(req, filter); err != nil {
			return err
		}
	}
	filter.States = []job.State{view.State}
	if view.State == "" {
		filter.States = slices.DeleteFunc(jobs.States(), func(state job.State) bool { return state == job.Waiting })
	}
	others, err := req.client.List(req.Context(), filter)
	if err != nil {
		return err
	}
	view.Others = others.Records
	view.Pager = req.pager(others.Next)
	return d.show(req, page{Name: "jobs", Title: "Jobs", Section: "jobs", Search: filter.Text, View: view})
}

// addWaiting puts the user's own requests before those that any maintainer can answer.
func (view *listView) addWaiting(req *Request, filter jobs.Filter) error {
	filter.States = []job.State{job.Waiting}
	filter.Limit = jobsPerPage + 1
	newest, err := req.client.List(req.Context(), filter)
	if err != nil {
		return err
	}
	own, others := jobs.Page{}, newest.Records
	if user := req.session.Actor.Login(); filter.Requester == "" {
		filter.Requester = user
		own, err = req.client.List(req.Context(), filter)
		others = slices.DeleteFunc(others, func(r *job.Record) bool { return strings.EqualFold(r.Job.Requester, user) })
	}
	view.Waiting = append(own.Records, others...)
	if len(view.Waiting) > jobsPerPage {
		query := req.URL.Query()
		query.Set("state", string(job.Waiting))
		view.Waiting = view.Waiting[:jobsPerPage]
		view.MoreWaiting = "/?" + query.Encode()
	}
	return err
}

// login reads a person's name as people type it.
func login(typed string) string { return strings.TrimPrefix(strings.TrimSpace(typed), "@") }
