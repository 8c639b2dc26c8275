package dashboard

// Memory lists what Errand remembers about the visitor's repositories.
func (d *Dashboard) Memory(v *Visit) error {
	notes, err := v.client.Notes(v.Context(), "")
	if err != nil {
		return err
	}
	return d.show(v, page{Name: "memory", Title: "Memory", Section: "memory", View: notes})
}

// Forget deletes a note.
func (d *Dashboard) Forget(v *Visit) error {
	if _, err := v.client.Forget(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	return v.redirect("/memory")
}
