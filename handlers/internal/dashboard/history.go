package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

type historyTab struct {
	jobs.History
	// Last is the number of the last entry that can be undone, and Files are the paths that can be.
	Last  int
	Files []string
	// Own is set if the job itself has changes that can be undone.
	Own bool
}

// History shows the thread's messages and checkpoints, and the job's snapshots.
func (d *Dashboard) History(req *Request) error {
	return d.showJob(req, "history", func(record jobView) (any, error) {
		history, err := req.client.History(req.Context(), record.Job.ID)
		tab := historyTab{History: history}
		for _, entry := range history.Entries {
			if entry.Undoable {
				tab.Last = entry.Number
				tab.Files = append(tab.Files, entry.Files...)
				tab.Own = tab.Own || entry.Job == record.Job.ID || entry.Job == record.Job.RetryOf
			}
		}
		slices.Sort(tab.Files)
		tab.Files = slices.Compact(tab.Files)
		return tab, err
	})
}

// Undo takes back the job, a file, or all since an entry, and shows the job that has the result.
func (d *Dashboard) Undo(req *Request) error {
	since, err := strconv.Atoi(cmp.Or(req.PostFormValue("since"), "0"))
	file := req.PostFormValue("file")
	if err != nil || (req.PostForm.Has("file") && file == "") {
		return &problem{http.StatusBadRequest, "Nothing was undone. Go back, and choose an entry or give a file's path."}
	}
	result, err := req.client.Do(req.Context(), req.PathValue("id"), command.Undo{Since: since, Path: file})
	return req.backToJob(result+"/history", err)
}

// Snapshot takes a snapshot.
func (d *Dashboard) Snapshot(req *Request) error {
	_, err := req.client.Snapshot(req.Context(), req.PathValue("id"))
	return req.backToJob(req.PathValue("id")+"/history", err)
}
