package egress

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Credential is added by the server to downloads from a private registry. It never enters a sandbox, and does not
// allow its host. Set one of Token, Header, or Username and Password.
type Credential struct {
	// URL is the registry's address. The credential goes only to its scheme, host and port, at or below its path.
	URL string
	// Token is sent as a bearer token.
	Token string
	// Username and Password are sent as basic authentication.
	Username, Password string
	// Header is the whole value of the Authorization header, for a registry with a scheme of its own, as Cargo's have.
	Header string
	// Current, in place of those, is asked for them at each request.
	Current func(context.Context) (Credential, error)
}

// origin is a destination and the scheme to speak to it.
type origin struct {
	scheme string
	destination
}

func originOf(u *url.URL) (origin, error) {
	to, err := destinationOf(u)
	return origin{u.Scheme, to}, err
}

// authority is the origin as a Host header spells it.
func (o origin) authority() string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[o.scheme]
	return strings.TrimSuffix(o.String(), defaultPort)
}

// parseURL never repeats the text, which may hold a password.
func parseURL(text string) (*url.URL, origin, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err == nil {
		if o, err := originOf(u); err == nil {
			return u, o, nil
		}
	}
	return nil, origin{}, errors.New("the address is not a URL such as https://registry.example/path")
}

type credential struct {
	origin
	path    string // without a slash at the end
	header  string
	current func(context.Context) (Credential, error)
}

func parseCredentials(list []Credential) ([]credential, error) {
	var parsed []credential
	for i, c := range list {
		u, o, err := parseURL(c.URL)
		if err != nil {
			return nil, fmt.Errorf("registry credential %d: %w", i+1, err)
		}
		one := credential{origin: o, path: strings.TrimRight(u.Path, "/"), current: c.Current}
		if c.Current == nil {
			if one.header, err = c.authorization(o); err != nil {
				return nil, err
			}
		}
		parsed = append(parsed, one)
	}
	return parsed, nil
}

func (c Credential) authorization(o origin) (string, error) {
	var headers []string
	if c.Token != "" {
		headers = append(headers, "Bearer "+c.Token)
	}
	if c.Username != "" || c.Password != "" {
		headers = append(headers, basicAuth(c.Username, c.Password))
	}
	if c.Header != "" {
		headers = append(headers, c.Header)
	}
	if len(headers) != 1 {
		return "", fmt.Errorf("the credential for %s needs just one of a token, a password or a header", o.pattern())
	}
	if !httpguts.ValidHeaderFieldValue(headers[0]) {
		return "", fmt.Errorf("the credential for %s holds a line break or a control character", o.pattern())
	}
	return headers[0], nil
}

// authorization is the header's value as it now stands.
func (c credential) authorization(ctx context.Context) (string, error) {
	if c.current == nil {
		return c.header, nil
	}
	now, err := c.current(ctx)
	if err != nil {
		return "", err
	}
	return now.authorization(c.origin)
}

func basicAuth(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

// credentialFor picks the credential with the longest path that covers u.
func credentialFor(credentials []credential, u *url.URL) (best credential, found bool) {
	o, err := originOf(u)
	if err != nil || hasDotSegments(u) {
		return credential{}, false
	}
	for _, c := range credentials {
		if c.origin == o && strings.HasPrefix(u.Path+"/", c.path+"/") && (!found || len(c.path) > len(best.path)) {
			best, found = c, true
		}
	}
	return best, found
}

// hasDotSegments reports a path that a server could resolve to somewhere above its prefix, however it splits it.
func hasDotSegments(u *url.URL) bool {
	isSeparator := func(r rune) bool { return r == '/' || r == '\\' || r == ';' }
	return strings.Contains(u.Path, "%") || slices.Contains(strings.FieldsFunc(u.Path, isSeparator), "..")
}
