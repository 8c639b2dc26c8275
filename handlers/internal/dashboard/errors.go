package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
)

// problem is an error whose words are meant for the user.
type problem struct {
	status  int
	message string
}

func (p *problem) Error() string { return p.message }

var refusalStatus = map[command.Code]int{
	command.NotFound: http.StatusNotFound, command.Forbidden: http.StatusForbidden, command.Invalid: http.StatusBadRequest,
	command.Conflict: http.StatusConflict, command.Unavailable: http.StatusServiceUnavailable,
}

type errorView struct {
	Message string
	// Written is what the user typed into the form that failed, so that it is not lost.
	Written string
	JobID   string
}

// problemOf returns an error's words for the user, or nil if it is a fault of the server's.
func problemOf(err error) *problem {
	if refusal, refused := errors.AsType[*command.Refusal](err); refused && refusalStatus[refusal.Code] != 0 {
		return &problem{refusalStatus[refusal.Code], sentence(refusal.Message)}
	}
	p, _ := errors.AsType[*problem](err)
	return p
}

func (d *Dashboard) fail(req *Request, err error) {
	p := problemOf(err)
	if p == nil {
		if req.Context().Err() == nil {
			d.log.Error("a page failed", "route", req.Pattern, "error", err)
		}
		p = &problem{http.StatusInternalServerError, "Something went wrong on the server. Its log has the cause."}
	}
	view, heading := errorView{Message: p.message, Written: cmp.Or(req.PostForm.Get("text"), req.PostForm.Get("file"))}, http.StatusText(p.status)
	if req.Method == http.MethodPost && p.status != http.StatusNotFound && strings.HasPrefix(req.URL.Path, "/jobs/") {
		view.JobID = req.PathValue("id")
	}
	if req.Method == http.MethodPost && p.status < http.StatusInternalServerError {
		heading = "Nothing was changed"
	}
	req.w.Header().Del("Content-Disposition")
	if err := d.render(req, p.status, page{Name: "error", Title: heading, View: view}); err != nil {
		d.log.Error("the error page failed", "error", err)
		http.Error(req.w, p.message, p.status)
	}
}

// abort ends a download that fails once it has begun, so that a part is never taken for the whole.
func (d *Dashboard) abort(req *Request, err error) {
	if req.Context().Err() == nil {
		d.log.Error("a download failed", "route", req.Pattern, "error", err)
	}
	panic(http.ErrAbortHandler)
}
