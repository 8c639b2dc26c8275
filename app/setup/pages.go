package setup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	pages "github.com/errand-bot/errand/templates/setup"
)

const maxFormBytes = 64 << 10

// form is the data of the page that asks.
type form struct {
	Answers
	Faults []string
}

func (s *Session) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveForm)
	mux.HandleFunc("POST /register", s.serveHandOver)
	mux.HandleFunc("GET "+callbackPath, s.serveCallback)
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes))
}

// cookieName has the port in it because a browser shares cookies between a host's ports.
func (s *Session) cookieName() string { return fmt.Sprint("errand_setup_", s.port) }

// admit lets in the first browser to bring the token, and from then on only that browser.
func (s *Session) admit(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cookie, err := r.Cookie(s.cookieName()); err == nil && matches(cookie.Value, s.cookie) {
		return true
	}
	if r.Method == http.MethodGet && matches(r.URL.Query().Get("token"), s.token) {
		s.token = ""
		s.cookie = rand.Text()
		http.SetCookie(w, &http.Cookie{
			Name: s.cookieName(), Value: s.cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
		return true
	}
	show(w, http.StatusForbidden, "problem", "this page opens only with the address that `errand setup` printed, "+
		"and only in the first browser to use it. For a new address, stop set-up and run it again")
	return false
}

func (s *Session) serveForm(w http.ResponseWriter, r *http.Request) {
	if s.admit(w, r) {
		show(w, http.StatusOK, "form", form{Answers: s.options.Answers})
	}
}

func (s *Session) serveHandOver(w http.ResponseWriter, r *http.Request) {
	if !s.admit(w, r) {
		return
	}
	if err := r.ParseForm(); err != nil {
		show(w, http.StatusBadRequest, "problem", "the form could not be read; go back and send it again")
		return
	}
	a := s.options.Answers
	for name, answer := range map[string]*string{
		"name": &a.Name, "organization": &a.Organization, "web_url": &a.WebURL, "public_url": &a.PublicURL,
		"provider": &a.Provider, "model": &a.Model, "model_url": &a.ModelURL, "key_variable": &a.KeyVariable,
	} {
		if r.PostForm.Has(name) {
			*answer = strings.TrimSpace(r.PostForm.Get(name))
		}
	}
	if a.WebURL != s.options.Answers.WebURL {
		a.APIURL = "" // it was that of another GitHub
	}
	next, err := s.begin(a)
	if err != nil {
		if !variableName.MatchString(a.KeyVariable) {
			a.KeyVariable = "" // it may be the key itself
		}
		show(w, http.StatusUnprocessableEntity, "form", form{Answers: a, Faults: strings.Split(err.Error(), "\n")})
		return
	}
	show(w, http.StatusOK, "confirm", next)
}

// serveCallback asks for no cookie: the state is as secret, and a portable form's browser has none.
func (s *Session) serveCallback(w http.ResponseWriter, r *http.Request) {
	result, err := s.finish(r.Context(), r.URL.Query())
	switch {
	case errors.Is(err, errUnknownState):
		show(w, http.StatusForbidden, "problem", err.Error())
	case err != nil:
		if s.options.Report != nil {
			s.options.Report(err)
		}
		show(w, http.StatusInternalServerError, "problem", err.Error())
	default:
		show(w, http.StatusOK, "done", result)
	}
}

func show(w http.ResponseWriter, status int, name string, data any) {
	page, err := pages.Page(name, data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "strict-origin") // the path holds the token or the code
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(page) // the browser may have gone
}
