package dashboard

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

// maxQuery is checked apart from ownPage, where a counted repeat would be compiled at every start of the program.
const maxQuery = 1000

var (
	ownPage = regexp.MustCompile(`^/(jobs/[a-z0-9]+(/[a-z.]+)?|insights|audit)?(\?[\w=&%+.~-]*)?$`)

	errStaleLink = &problem{http.StatusForbidden,
		"This link has been used or has expired. Run `errand dashboard` on the server for another."}
)

// destination returns next if it is one of the dashboard's pages, and else the first page.
func destination(next string) string {
	if _, query, _ := strings.Cut(next, "?"); len(query) <= maxQuery && ownPage.MatchString(next) {
		return next
	}
	return "/"
}

// Link returns the address of the page at which the operator uses a link's secret.
func Link(serverURL, secret, next string) string {
	query := url.Values{"token": {secret}}
	if next != "" {
		query.Set("next", next)
	}
	return serverURL + "/auth/link?" + query.Encode()
}

// SignIn shows the ways to sign in.
func (d *Dashboard) SignIn(req *Request) error {
	var view struct{ GitHub string }
	if d.github.Configured() {
		// The attempt's cookie must be set on the host to which GitHub sends people back.
		begin := d.browsers.URL.JoinPath("auth/github")
		begin.RawQuery = url.Values{"next": {destination(req.FormValue("next"))}}.Encode()
		view.GitHub = begin.String()
	}
	return d.show(req, page{Name: "sign-in", Title: "Sign in", View: view})
}

// BeginGitHub sends the browser to GitHub.
func (d *Dashboard) BeginGitHub(req *Request) error {
	if !d.github.Configured() {
		return req.redirect("/auth/sign-in")
	}
	return req.redirect(d.browsers.BeginGitHub(req.w, d.github, destination(req.FormValue("next"))))
}

// FinishGitHub is where GitHub sends it back.
func (d *Dashboard) FinishGitHub(req *Request) error {
	next, err := d.browsers.FinishGitHub(req.w, req.Request, d.github)
	switch {
	case errors.Is(err, auth.ErrStaleAttempt), errors.Is(err, auth.ErrDeclined):
		return &problem{http.StatusForbidden, err.Error() + ". Sign in again."}
	case err != nil:
		d.log.Warn("signing in with GitHub failed", "error", err)
		return &problem{http.StatusBadGateway, "GitHub did not confirm who you are. Sign in again. If it keeps failing, " +
			"have the operator check `github.client_id` and `github.client_secret_file`; the server's log has the cause."}
	}
	return req.redirect(destination(next))
}

// ShowLink only offers a button, so that a program which previews the link does not use it up.
func (d *Dashboard) ShowLink(req *Request) error {
	view := struct{ Token, Next string }{req.FormValue("token"), destination(req.FormValue("next"))}
	if err := d.service.CheckSignInLink(req.Context(), view.Token); errors.Is(err, jobs.ErrNoSession) {
		if _, err := d.browsers.Session(req.Request); err == nil {
			return req.redirect(view.Next)
		}
		return errStaleLink
	} else if err != nil {
		return err
	}
	return d.show(req, page{Name: "link", Title: "Sign in", View: view})
}

// UseLink signs the operator in.
func (d *Dashboard) UseLink(req *Request) error {
	if err := d.browsers.SignInWithLink(req.Context(), req.w, req.PostFormValue("token")); errors.Is(err, jobs.ErrNoSession) {
		// The first half of a double click may have signed this browser in.
		if session, err := d.browsers.Session(req.Request); err != nil || session.Actor.Login() != job.Operator {
			return errStaleLink
		}
	} else if err != nil {
		return err
	}
	return req.redirect(destination(req.PostFormValue("next")))
}

// SignOut ends the session.
func (d *Dashboard) SignOut(req *Request) error {
	if err := d.browsers.SignOut(req.w, req.Request); err != nil && !errors.Is(err, jobs.ErrNoSession) {
		return err
	}
	return req.redirect("/auth/sign-in")
}
