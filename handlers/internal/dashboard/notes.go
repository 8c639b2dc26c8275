package dashboard

// Notes lists what Errand remembers about the user's repositories.
func (d *Dashboard) Notes(req *Request) error {
	notes, err := req.client.Notes(req.Context(), "")
	if err != nil {
		return err
	}
	return d.show(req, page{Name: "memory", Title: "Memory", Section: "memory", View: notes})
}

// Forget deletes a note.
func (d *Dashboard) Forget(req *Request) error {
	if _, err := req.client.Forget(req.Context(), req.PathValue("id")); err != nil {
		return err
	}
	return req.redirect("/memory")
}
