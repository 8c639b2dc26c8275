package dashboard

import (
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// doubleClick is how long after a form has done its work the same one is taken for a second click.
const doubleClick = 30 * time.Second

// forms keeps a double click from ending in an error page: its second half finds the job answered, retried or undone,
// and is refused. Each server remembers only what it was sent itself. The pages' script sends no form twice at all.
type forms struct {
	underWay singleflight.Group

	mu   sync.Mutex
	done map[string]doneForm
}

type doneForm struct {
	ledTo string
	at    time.Time
}

// once handles a request. A form that fails just after the same one has succeeded leads where that one did. A form is
// the same only with the same token, and so within one session.
func (f *forms) once(req *Request, handle Handler) error {
	if req.PostForm.Get("csrf") == "" {
		return handle(req)
	}
	digest := sha256.Sum256([]byte(req.URL.Path + "?" + req.PostForm.Encode()))
	key := string(digest[:])
	// At the second click a browser hangs up on the first, whose work must not end halfway.
	req.Request = req.WithContext(context.WithoutCancel(req.Context()))
	answered := false
	_, err, _ := f.underWay.Do(key, func() (any, error) {
		err := handle(req)
		answered = err == nil
		if answered {
			f.remember(key, req.w.Header().Get("Location"))
		}
		return nil, err
	})
	if ledTo := f.recall(key); !answered && ledTo != "" && (err == nil || overtaken(err)) {
		return req.redirect(ledTo)
	}
	return err
}

// overtaken reports whether an error is one that the first click could have caused: the job has moved on, or what the
// form names is gone, be it the session.
func overtaken(err error) bool {
	known := problemOf(err)
	return known != nil && slices.Contains([]int{http.StatusConflict, http.StatusNotFound, http.StatusUnauthorized}, known.status)
}

func (f *forms) remember(key, ledTo string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done == nil {
		f.done = map[string]doneForm{}
	}
	maps.DeleteFunc(f.done, func(_ string, old doneForm) bool { return time.Since(old.at) > doubleClick })
	f.done[key] = doneForm{ledTo, time.Now()}
}

func (f *forms) recall(key string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if form := f.done[key]; time.Since(form.at) <= doubleClick {
		return form.ledTo
	}
	return ""
}
