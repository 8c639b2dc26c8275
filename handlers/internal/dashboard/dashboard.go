// Package dashboard serves the web pages. They are rendered on the server, and work without their script.
//
// A handler gets a [Request], whose [jobs.Client] is that of the person who is signed in, so no page can show or do
// more than the permission table allows.
package dashboard

import (
	"bytes"
	"errors"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/templates/pages"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormBytes = 1 << 20
)

// Dashboard holds the handlers of the pages.
type Dashboard struct {
	service  *jobs.Service
	browsers auth.Browsers
	github   auth.OAuthClient
	origins  *http.CrossOriginProtection
	pages    map[string]*template.Template
	forms    forms
	log      *slog.Logger
}

// New returns the dashboard that browsers reach at address.
func New(service *jobs.Service, address *url.URL, github auth.OAuthClient, log *slog.Logger) *Dashboard {
	d := &Dashboard{
		service: service, browsers: auth.Browsers{Jobs: service, URL: address}, github: github, log: log,
		origins: http.NewCrossOriginProtection(), pages: map[string]*template.Template{},
	}
	// A proxy may change the Host header, with which an older browser's Origin is compared.
	if err := d.origins.AddTrustedOrigin(address.Scheme + "://" + address.Host); err != nil {
		log.Warn("the server's address is not an origin", "error", err)
	}
	for _, name := range []string{
		"sign-in", "link", "error", "jobs", "overview", "log", "conversation", "diff", "resources", "insights", "audit",
		"workspaces", "memory", "history", "automations",
	} {
		d.pages[name] = template.Must(pages.Parse(name, d.funcs()))
	}
	return d
}

// Request is an HTTP request with its reply. Its session and client are set only behind [Dashboard.SignedIn].
type Request struct {
	*http.Request
	w       http.ResponseWriter
	session auth.Session
	client  *jobs.Client
}

// Handler answers a request. Its error is shown as a page.
type Handler func(*Request) error

// Anyone is the access rule of the pages that need no session. It still refuses forms that other sites send.
func (d *Dashboard) Anyone(handle Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		req := &Request{Request: r, w: w}
		if d.origins.Check(r) != nil {
			d.fail(req, &problem{http.StatusForbidden, "That form came from another site, so nothing was done."})
		} else if r.ParseForm() != nil {
			d.fail(req, &problem{http.StatusBadRequest, "The request is malformed or over 1 MB. Go back, and send less."})
		} else if err := d.forms.once(req, handle); err != nil {
			d.fail(req, err)
		}
	})
}

// SignedIn is the access rule of every other page. A form must also carry its session's token.
func (d *Dashboard) SignedIn(handle Handler) http.Handler {
	return d.Anyone(func(req *Request) (err error) {
		posted := req.Method == http.MethodPost
		req.session, err = d.browsers.Session(req.Request)
		switch {
		case errors.Is(err, jobs.ErrNoSession) && (posted || req.Header.Get("Sec-Fetch-Dest") == "empty"):
			return &problem{http.StatusUnauthorized, "You are no longer signed in, so nothing was done. Sign in, and try again."}
		case errors.Is(err, jobs.ErrNoSession):
			return req.redirect("/auth/sign-in?" + url.Values{"next": {req.URL.RequestURI()}}.Encode())
		case err != nil:
			return err
		case posted && !req.session.Sent(req.PostFormValue("csrf")):
			return &problem{http.StatusForbidden, "That form belongs to another session, so nothing was done. Reload its page."}
		}
		req.client = d.service.As(req.session.Actor)
		return handle(req)
	})
}

// Static serves the stylesheet, the script and the icon.
func (d *Dashboard) Static(req *Request) error {
	name := req.PathValue("file")
	if _, err := fs.Stat(pages.Static, name); err != nil {
		return &problem{http.StatusNotFound, "There is no such file."}
	}
	req.w.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(req.w, req.Request, pages.Static, name)
	return nil
}

func (req *Request) redirect(to string) error {
	http.Redirect(req.w, req.Request, to, http.StatusSeeOther)
	return nil
}

// download starts a reply that the browser saves rather than shows.
func (req *Request) download(name, mediaType string) {
	req.w.Header().Set("Content-Type", mediaType)
	req.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

// page is what the layout is given. View is for the page inside it.
type page struct {
	Name, Title, Section string
	View                 any

	User, CSRF string
	// Search is what the field at the top of the page holds.
	Search           string
	Paused, MayPause bool
}

func (d *Dashboard) show(req *Request, p page) error {
	if req.client != nil {
		paused, err := d.service.Paused(req.Context())
		if err != nil {
			return err
		}
		p.Paused = paused
		p.MayPause = req.client.May(req.Context(), command.ToPauseWork) == nil
	}
	return d.render(req, http.StatusOK, p)
}

func (d *Dashboard) render(req *Request, status int, p page) error {
	p.User = req.session.Actor.Login()
	p.CSRF = req.session.FormToken
	var html bytes.Buffer
	if err := d.pages[p.Name].Execute(&html, p); err != nil {
		return err
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	req.w.WriteHeader(status)
	_, _ = html.WriteTo(req.w) // the browser may have gone
	return nil
}

// pager has the addresses of a listing's first and next pages, where they are not the present one.
type pager struct{ First, Next string }

func (req *Request) pager(next string) (p pager) {
	query := req.URL.Query()
	if query.Get("cursor") != "" {
		query.Del("cursor")
		p.First = req.URL.Path + "?" + query.Encode()
	}
	if next != "" {
		query.Set("cursor", next)
		p.Next = req.URL.Path + "?" + query.Encode()
	}
	return p
}
