package dashboard

import (
	"net/http"

	"github.com/dustin/go-humanize"
)

// Workspaces lists the workspaces, each with the reason that it still exists.
func (d *Dashboard) Workspaces(v *Visit) error {
	listing, err := v.client.Workspaces(v.Context())
	if err != nil {
		return err
	}
	return d.show(v, page{Name: "workspaces", Title: "Workspaces", Section: "workspaces", View: listing})
}

// StopWorkspace ends all that runs in a shared workspace.
func (d *Dashboard) StopWorkspace(v *Visit) error { return v.stopWorkspace(false) }

// ResetWorkspace also discards its files.
func (d *Dashboard) ResetWorkspace(v *Visit) error {
	if v.PostFormValue("sure") == "" {
		return &problem{http.StatusBadRequest, "A reset discards the workspace's files for good. Tick the box to confirm it."}
	}
	return v.stopWorkspace(true)
}

func (v *Visit) stopWorkspace(reset bool) error {
	if _, err := v.client.StopWorkspace(v.Context(), v.PathValue("name"), reset); err != nil {
		return err
	}
	return v.redirect("/workspaces")
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
