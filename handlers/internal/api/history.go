package api

import (
	"net/http"

	"github.com/errand-bot/errand/jobs/command"
)

// History lists a job's messages, checkpoints and snapshots.
func History(c Call) (any, error) {
	return c.client.History(c.Context(), c.id())
}

// Undo takes changes back, and replies with the job that has the result.
func Undo(c Call) (any, error) {
	var body struct {
		Since *int    `json:"since"`
		File  *string `json:"file"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	var undo command.Undo
	if body.Since != nil {
		undo.Since = *body.Since
		if undo.Since < 1 {
			return nil, invalid("`since` is %d: give the number of an entry of the job's history, or leave it out", undo.Since)
		}
	}
	if body.File != nil {
		undo.Path = *body.File
		if undo.Path == "" {
			return nil, invalid("`file` is empty: give a path, or leave it out")
		}
	}
	return c.do(undo)
}

// Snapshot takes a snapshot, or has one taken at the end of the agent's turn.
func Snapshot(c Call) (any, error) {
	if err := c.decode(&struct{}{}); err != nil {
		return nil, err
	}
	snapshot, err := c.client.Snapshot(c.Context(), c.id())
	if err != nil || snapshot != nil {
		return snapshot, err
	}
	detail, err := c.client.Describe(c.Context(), c.id())
	return reply{http.StatusAccepted, detail}, err
}
