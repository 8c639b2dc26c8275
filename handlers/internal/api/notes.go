package api

// Notes lists what Errand remembers about the caller's repositories.
func Notes(c Call) (any, error) {
	notes, err := c.client.Notes(c.Context(), c.URL.Query().Get("repository"))
	return map[string]any{"notes": notes}, err
}

// Forget deletes a note.
func Forget(c Call) (any, error) {
	return c.client.Forget(c.Context(), c.id())
}
