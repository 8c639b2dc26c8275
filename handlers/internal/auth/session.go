// Package auth finds out who is asking: a program by its bearer token, and a person by a session's cookie, which
// comes from GitHub's sign-in or from one of the operator's links. It only names the actor. What that actor may do
// is for the permission table of package command.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

const sessionCookie = "session"

// Browsers keeps people signed in with a cookie.
type Browsers struct {
	Jobs *jobs.Service
	// URL is the server's address as browsers see it. Behind a proxy, a request cannot tell whether that is https.
	URL *url.URL
}

// Session is a browser that is signed in.
type Session struct {
	Actor command.Actor
	// FormToken must come back with every form. Only a page served to its browser can know it.
	FormToken string
}

// Sent reports whether a form carries the session's token.
func (s Session) Sent(token string) bool {
	return s.FormToken != "" && hmac.Equal([]byte(token), []byte(s.FormToken))
}

// Session returns a request's session, or fails with [jobs.ErrNoSession].
func (b Browsers) Session(r *http.Request) (Session, error) {
	secret := b.cookie(r, sessionCookie)
	if secret == "" {
		return Session{}, jobs.ErrNoSession
	}
	actor, err := b.Jobs.SessionActor(r.Context(), secret)
	if err != nil {
		return Session{}, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("form"))
	return Session{Actor: actor, FormToken: base64.RawURLEncoding.EncodeToString(mac.Sum(nil))}, nil
}

// SignInWithLink uses up one of the operator's links.
func (b Browsers) SignInWithLink(ctx context.Context, w http.ResponseWriter, link string) error {
	secret, err := b.Jobs.UseSignInLink(ctx, link)
	if err == nil {
		b.setCookie(w, sessionCookie, secret, jobs.SessionLifetime)
	}
	return err
}

// SignOut ends a request's session, on the server as well as in the browser.
func (b Browsers) SignOut(w http.ResponseWriter, r *http.Request) error {
	b.clearCookie(w, sessionCookie)
	return b.Jobs.EndSession(r.Context(), b.cookie(r, sessionCookie))
}

// cookieName binds a cookie to its host over https. Browsers share cookies between ports, so the port keeps two
// servers on one machine apart.
func (b Browsers) cookieName(name string) string {
	name = "errand-" + name + b.URL.Port()
	if b.URL.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (b Browsers) cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(b.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie uses Lax, since people arrive by links from GitHub.
func (b Browsers) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: b.cookieName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: b.URL.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

func (b Browsers) clearCookie(w http.ResponseWriter, name string) {
	b.setCookie(w, name, "", -time.Second)
}
