package dashboard

import (
	"encoding/json"
	"net/url"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const eventsPerPage = 50

type auditView struct {
	Filter       jobs.TrailFilter
	Repositories []job.Repo
	jobs.TrailPage
	Export string
	Pager  pager
}

func (req *Request) trailFilter() jobs.TrailFilter {
	return jobs.TrailFilter{Repository: req.FormValue("repository"), Actor: login(req.FormValue("person"))}
}

// Audit shows a page of the audit trail.
func (d *Dashboard) Audit(req *Request) error {
	filter := req.trailFilter()
	filter.Cursor = req.FormValue("cursor")
	filter.Limit = eventsPerPage
	trail, err := req.client.Trail(req.Context(), filter)
	if err != nil {
		return err
	}
	view := auditView{
		Filter: filter, TrailPage: trail, Pager: req.pager(trail.Next),
		Export: "/audit.jsonl?" + url.Values{"repository": {filter.Repository}, "person": {filter.Actor}}.Encode(),
	}
	if view.Repositories, err = req.client.Repositories(req.Context()); err != nil {
		return err
	}
	return d.show(req, page{Name: "audit", Title: "Audit trail", Section: "audit", View: view})
}

// Export streams the trail as JSON Lines. It reads a page at a time, so a slow reader never holds the database.
func (d *Dashboard) Export(req *Request) error {
	filter := req.trailFilter()
	trail, err := req.client.Trail(req.Context(), filter)
	if err != nil {
		return err
	}
	req.download("errand-audit.jsonl", "application/jsonl")
	lines := json.NewEncoder(req.w)
	for {
		for _, entry := range trail.Entries {
			if err := lines.Encode(entry); err != nil {
				d.abort(req, err)
			}
		}
		filter.Cursor = trail.Next
		if trail.Next == "" {
			return nil
		}
		if trail, err = req.client.Trail(req.Context(), filter); err != nil {
			d.abort(req, err)
		}
	}
}
