package api

import (
	"net/http"

	"github.com/errand-bot/errand/jobs"
)

// Notes lists what Errand remembers about the caller's repositories.
func Notes(c Call) error {
	notes, err := c.client.Notes(c.r.Context(), c.r.URL.Query().Get("repository"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, struct {
		Notes []jobs.Note `json:"notes"`
	}{notes})
}

// Forget deletes a note.
func Forget(c Call) error {
	note, err := c.client.Forget(c.r.Context(), c.r.PathValue("id"))
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, note)
}
