package dashboard

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// shownLogBytes is how much of a log's end a page starts with.
const shownLogBytes = 256 << 10

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]`)

type logTab struct {
	Text string
	Next int
	Cut  bool
}

// readLog returns the end of what a job has logged from an offset on.
func readLog(req *Request, from int) (logTab, error) {
	tab := logTab{Next: from}
	for more := true; more; {
		part, err := req.client.Log(req.Context(), req.PathValue("id"), tab.Next)
		if err != nil {
			return tab, err
		}
		tab.Text += part.Text
		tab.Next = part.Next
		more = part.More
		if over := len(tab.Text) - shownLogBytes; over > 0 {
			tab.Text = tab.Text[over:]
			tab.Cut = true
		}
	}
	tab.Text = terminalCodes.ReplaceAllString(strings.ToValidUTF8(tab.Text, "\uFFFD"), "")
	return tab, nil
}

// Log shows the end of the log.
func (d *Dashboard) Log(req *Request) error {
	return d.showJob(req, "log", func(jobView) (any, error) { return readLog(req, 0) })
}

// WholeLog sends the log as a file.
func (d *Dashboard) WholeLog(req *Request) error {
	record, err := req.client.Job(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	req.download(record.Job.ID+".log", "text/plain; charset=utf-8")
	if err := req.client.CopyLog(req.Context(), record.Job.ID, false, req.w); err != nil {
		d.abort(req, err)
	}
	return nil
}

// News tells the page's script where the job stands and, if it gives an offset, what has been logged since. Polling
// needs nothing of a proxy, and has the user's access checked each time.
func (d *Dashboard) News(req *Request) error {
	record, err := req.client.Job(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	var log logTab
	if req.Form.Has("from") {
		from, err := strconv.Atoi(req.FormValue("from"))
		if err != nil {
			return &problem{http.StatusBadRequest, "The offset is not a number. Reload the log's page."}
		}
		if log, err = readLog(req, from); err != nil {
			return err
		}
	}
	if log.Cut {
		log.Text = "\n[Some output is left out here. The download has all of it.]\n" + log.Text
	}
	req.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(req.w).Encode(struct {
		State string `json:"state"`
		Stage string `json:"stage"`
		Said  string `json:"said"`
		Log   string `json:"log"`
		Next  int    `json:"next"`
	}{standing(record.Job), stage(record.Job), said(record.Thread), log.Text, log.Next})
}
