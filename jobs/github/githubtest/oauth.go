package githubtest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	oauthPrefix  = "/login/oauth/"
	codeLifetime = 10 * time.Minute
)

// oauth is the state of the web flow by which people sign in to the App.
type oauth struct {
	callbacks []string
	codes     map[string]authorization
	tokens    map[string]*User
}

type authorization struct {
	user                *User
	callback, challenge string
	expires             time.Time
}

// ClientID is the App's id as an OAuth client.
func (s *Server) ClientID() string { return "Iv23standinclient000" }

// ClientSecret goes with ClientID.
func (s *Server) ClientSecret() string { return "client-" + strings.ToLower(s.key.N.Text(36)[:33]) }

// SetCallbackURLs registers the only addresses to which a person who signs in is sent back.
func (s *Server) SetCallbackURLs(urls ...string) {
	defer s.change()()
	s.oauth.callbacks = urls
}

// The stand-in has no passwords, so its page has a button for each person. It posts to its own address.
var authorizePage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><title>Authorize application</title><link rel="icon" href="data:,"><h1>Stand-in for GitHub</h1>
<form method="post">{{range .}}<button name="login" value="{{.}}">Authorize as {{.}}</button> {{end}}
<button name="cancel" value="1">Cancel</button></form></html>`))

func (c *call) serveOAuth() error {
	form, err := url.ParseQuery(string(c.body))
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	switch c.request.Method + " " + strings.TrimPrefix(c.path, oauthPrefix) {
	case "GET authorize", "POST authorize":
		return c.authorizePerson(form)
	case "POST access_token":
		return c.exchangeCode(form)
	}
	return c.unknownRoute()
}

func (c *call) authorizePerson(form url.Values) error {
	if c.query("client_id") != c.ClientID() || len(c.oauth.callbacks) == 0 {
		return errNotFound
	}
	callback := cmp.Or(c.query("redirect_uri"), c.oauth.callbacks[0])
	if !slices.Contains(c.oauth.callbacks, callback) {
		return refuse(http.StatusBadRequest, "The redirect_uri is not associated with this application.")
	}
	if c.query("code_challenge") != "" && c.query("code_challenge_method") != "S256" {
		return refuse(http.StatusBadRequest, "code_challenge_method must be S256.")
	}
	if c.request.Method == http.MethodGet {
		var logins []string
		for _, key := range slices.Sorted(maps.Keys(c.users)) {
			if c.users[key].kind == "User" {
				logins = append(logins, c.users[key].Login)
			}
		}
		c.header.Set("Content-Type", "text/html; charset=utf-8")
		return authorizePage.Execute(&c.reply, logins)
	}

	back := url.Values{"state": {c.query("state")}}
	if user := c.users[strings.ToLower(form.Get("login"))]; user == nil {
		back.Set("error", "access_denied")
	} else {
		back.Set("code", rand.Text())
		if c.oauth.codes == nil {
			c.oauth.codes = map[string]authorization{}
			c.oauth.tokens = map[string]*User{}
		}
		c.oauth.codes[back.Get("code")] = authorization{user, callback, c.query("code_challenge"), c.now().Add(codeLifetime)}
	}
	c.header.Set("Location", callback+"?"+back.Encode())
	c.status = http.StatusFound
	return nil
}

// exchangeCode answers 200 even when it refuses, as GitHub does.
func (c *call) exchangeCode(form url.Values) error {
	granted, known := c.oauth.codes[form.Get("code")]
	digest := sha256.Sum256([]byte(form.Get("code_verifier")))
	var answer map[string]string
	switch {
	case form.Get("client_id") != c.ClientID() || form.Get("client_secret") != c.ClientSecret():
		answer = map[string]string{"error": "incorrect_client_credentials"}
	case !known, !c.now().Before(granted.expires),
		granted.challenge != "" && granted.challenge != base64.RawURLEncoding.EncodeToString(digest[:]):
		answer = map[string]string{"error": "bad_verification_code"}
	case cmp.Or(form.Get("redirect_uri"), granted.callback) != granted.callback:
		answer = map[string]string{"error": "redirect_uri_mismatch"}
	default:
		token := "ghu_" + rand.Text()
		delete(c.oauth.codes, form.Get("code"))
		c.oauth.tokens[token] = granted.user
		answer = map[string]string{"access_token": token, "token_type": "bearer", "scope": ""}
	}
	if strings.Contains(c.request.Header.Get("Accept"), "application/json") {
		return c.send(http.StatusOK, answer)
	}
	encoded := url.Values{}
	for name, value := range answer {
		encoded.Set(name, value)
	}
	c.header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	_, err := c.content.WriteString(encoded.Encode())
	return err
}

func getSignedInUser(c *call) error {
	user := c.oauth.tokens[c.credential()]
	if user == nil {
		return errBadCredentials
	}
	c.params["username"] = user.Login
	return getUser(c)
}
