package dashboard

import (
	"net/http"

	"github.com/dustin/go-humanize"
)

// Workspaces lists the workspaces, each with the reason that it still exists.
func (d *Dashboard) Workspaces(req *Request) error {
	listing, err := req.client.Workspaces(req.Context())
	if err != nil {
		return err
	}
	return d.show(req, page{Name: "workspaces", Title: "Workspaces", Section: "workspaces", View: listing})
}

// StopWorkspace ends all that runs in a shared workspace.
func (d *Dashboard) StopWorkspace(req *Request) error { return req.stopWorkspace(false) }

// ResetWorkspace also discards its files.
func (d *Dashboard) ResetWorkspace(req *Request) error {
	if req.PostFormValue("sure") == "" {
		return &problem{http.StatusBadRequest, "A reset discards the workspace's files for good. Tick the box to confirm it."}
	}
	return req.stopWorkspace(true)
}

func (req *Request) stopWorkspace(reset bool) error {
	if _, err := req.client.StopWorkspace(req.Context(), req.PathValue("name"), reset); err != nil {
		return err
	}
	return req.redirect("/workspaces")
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
