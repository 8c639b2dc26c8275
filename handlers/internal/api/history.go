package api

import (
	"net/http"

	"github.com/errand-bot/errand/jobs/command"
)

// History lists a job's messages, checkpoints and snapshots.
func History(c Call) error {
	history, err := c.client.History(c.r.Context(), c.id())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, history)
}

// Undo takes changes back, and replies with the job that has the result.
func Undo(c Call) error {
	var body struct {
		Since *int    `json:"since"`
		File  *string `json:"file"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	since, file := 0, ""
	if body.Since != nil {
		since = *body.Since
		if since < 1 {
			return invalid("`since` is %d: give the number of an entry of the job's history, or leave it out", since)
		}
	}
	if body.File != nil {
		file = *body.File
		if file == "" {
			return invalid("`file` is empty: give a path, or leave it out")
		}
	}
	return c.do(http.StatusOK, command.Undo{Since: since, Path: file})
}

// Snapshot takes a snapshot, or has one taken at the end of the agent's turn.
func Snapshot(c Call) error {
	if err := c.decode(&struct{}{}); err != nil {
		return err
	}
	snapshot, err := c.client.Snapshot(c.r.Context(), c.id())
	if err != nil {
		return err
	} else if snapshot == nil {
		return c.show(http.StatusAccepted, c.id())
	}
	return c.reply(http.StatusOK, snapshot)
}
