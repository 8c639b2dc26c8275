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
	Entries      []jobs.TrailEntry
	Export       string
	Pager        pager
}

func (v *Visit) trailFilter() jobs.TrailFilter {
	return jobs.TrailFilter{Repository: v.FormValue("repository"), Actor: login(v.FormValue("person"))}
}

// Audit shows a page of the audit trail.
func (d *Dashboard) Audit(v *Visit) error {
	filter := v.trailFilter()
	filter.Cursor, filter.Limit = v.FormValue("cursor"), eventsPerPage
	trail, err := v.client.Trail(v.Context(), filter)
	if err != nil {
		return err
	}
	view := auditView{
		Filter: filter, Entries: trail.Entries, Pager: v.pager(trail.Next),
		Export: "/audit.jsonl?" + url.Values{"repository": {filter.Repository}, "person": {filter.Actor}}.Encode(),
	}
	if view.Repositories, err = v.client.Repositories(v.Context()); err != nil {
		return err
	}
	return d.show(v, page{Name: "audit", Title: "Audit trail", Section: "audit", View: view})
}

// Export streams the trail as JSON Lines. It reads a page at a time, so a slow reader never holds the database.
func (d *Dashboard) Export(v *Visit) error {
	filter := v.trailFilter()
	trail, err := v.client.Trail(v.Context(), filter)
	if err != nil {
		return err
	}
	v.download("errand-audit.jsonl", "application/jsonl")
	lines := json.NewEncoder(v.w)
	for {
		for _, entry := range trail.Entries {
			if err := lines.Encode(entry); err != nil {
				d.abort(v, err)
			}
		}
		if filter.Cursor = trail.Next; trail.Next == "" {
			return nil
		}
		if trail, err = v.client.Trail(v.Context(), filter); err != nil {
			d.abort(v, err)
		}
	}
}
