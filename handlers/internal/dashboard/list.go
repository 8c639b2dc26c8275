package dashboard

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const jobsPerPage = 25

type listView struct {
	Filter   jobs.Filter
	State    job.State
	Filtered bool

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
func (d *Dashboard) List(v *Visit) (err error) {
	filter := jobs.Filter{
		Kind: job.Kind(v.FormValue("kind")), Repository: v.FormValue("repository"), Text: strings.TrimSpace(v.FormValue("q")),
		Requester: login(v.FormValue("person")), Cursor: v.FormValue("cursor"), Limit: jobsPerPage,
	}
	view := listView{Filter: filter, State: job.State(v.FormValue("state")), States: jobs.States(), Kinds: jobs.Kinds()}
	view.Filtered = view.State != "" || filter.Kind != "" || filter.Repository+filter.Text+filter.Requester != ""
	if view.Repositories, err = v.client.Repositories(v.Context()); err != nil {
		return err
	}
	if view.State == "" && filter.Cursor == "" {
		if err := view.addWaiting(v, filter); err != nil {
			return err
		}
	}
	filter.States = []job.State{view.State}
	if view.State == "" {
		filter.States = slices.DeleteFunc(jobs.States(), func(state job.State) bool { return state == job.Waiting })
	}
	others, err := v.client.List(v.Context(), filter)
	if err != nil {
		return err
	}
	view.Others, view.Pager = others.Records, v.pager(others.Next)
	return d.show(v, page{Name: "jobs", Title: "Jobs", Section: "jobs", View: view})
}

// addWaiting puts the visitor's own requests before those that any maintainer can answer.
func (view *listView) addWaiting(v *Visit, filter jobs.Filter) error {
	filter.States, filter.Limit = []job.State{job.Waiting}, jobsPerPage+1
	newest, err := v.client.List(v.Context(), filter)
	if err != nil {
		return err
	}
	own, others := jobs.Page{}, newest.Records
	if visitor := v.session.Actor.Login(); filter.Requester == "" {
		filter.Requester = visitor
		own, err = v.client.List(v.Context(), filter)
		others = slices.DeleteFunc(others, func(r *job.Record) bool { return strings.EqualFold(r.Job.Requester, visitor) })
	}
	if view.Waiting = append(own.Records, others...); len(view.Waiting) > jobsPerPage {
		query := v.URL.Query()
		query.Set("state", string(job.Waiting))
		view.Waiting, view.MoreWaiting = view.Waiting[:jobsPerPage], "/?"+query.Encode()
	}
	return err
}

// login reads a person's name as people type it.
func login(typed string) string { return strings.TrimPrefix(strings.TrimSpace(typed), "@") }
