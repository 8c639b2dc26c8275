package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// access says who may use a route.
type access struct {
	app        bool     // the App itself, with a JWT
	person     bool     // or a person who signed in, whom the handler checks
	anyOf      []string // or a token with one of these permissions
	level      string
	needsToken bool // even on a public repository
}

var asApp = access{app: true}

func reads(anyOf ...string) access  { return access{anyOf: anyOf, level: "read"} }
func writes(anyOf ...string) access { return access{anyOf: anyOf, level: "write", needsToken: true} }

func (a access) withToken() access {
	a.needsToken = true
	return a
}

var (
	levels = map[string]int{"read": 1, "write": 2, "admin": 3}

	errBadCredentials = refuse(http.StatusUnauthorized, "Bad credentials")
	errNoCredentials  = refuse(http.StatusUnauthorized, "Requires authentication")
	errNotAccessible  = refuse(http.StatusForbidden, "Resource not accessible by integration")
	errSuspended      = refuse(http.StatusForbidden, "This installation has been suspended")
)

// credential returns the token or JWT of an API request.
func (c *call) credential() string {
	header := c.request.Header.Get("Authorization")
	if scheme, value, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "bearer") || scheme == "token" {
		return value
	}
	return header
}

// authorize checks the caller against the route, and finds the token and the repository.
func (c *call) authorize() (err error) {
	access := c.route.access
	if access.person {
		return nil
	} else if access.app {
		err = c.checkJWT()
	} else if credential := c.credential(); credential != "" {
		c.token, err = c.liveToken(credential)
	} else if access.needsToken {
		err = errNoCredentials
	}
	if err != nil {
		return err
	}
	if c.params["repo"] != "" || c.params["repository_id"] != "" {
		if err := c.findRepo(); err != nil {
			return err
		}
	}
	if c.token == nil {
		return nil
	}
	accepted := each(access.anyOf, func(name string) string { return name + "=" + access.level })
	c.header.Set("X-Accepted-GitHub-Permissions", strings.Join(accepted, "; "))
	if !c.token.may(access) || c.repo != nil && access.needsToken && !c.token.covers(c.repo) {
		return errNotAccessible
	}
	if c.repo != nil && c.repo.archived && access.level == "write" {
		return refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	}
	return nil
}

func (c *call) findRepo() error {
	name := c.params["owner"] + "/" + c.params["repo"]
	if c.params["repository_id"] != "" {
		c.repo = find(c.repos, func(r *Repo) bool { return r.ID == c.id("repository_id") })
	} else {
		c.repo = c.repoNamed(name)
	}
	if c.repo == nil || c.repo.private && !c.route.access.app && !c.token.covers(c.repo) {
		return errNotFound
	}
	if c.params["repo"] == "" || strings.EqualFold(name, c.repo.fullName()) {
		return nil
	}
	address := fmt.Sprintf("%s/repositories/%d%s", c.apiURL, c.repo.ID, repoPrefix.ReplaceAllString(c.path, ""))
	if query := c.request.URL.RawQuery; query != "" {
		address += "?" + query
	}
	return c.redirect(address)
}

func (c *call) checkJWT() error {
	var claims struct {
		jwt.RegisteredClaims
		Issuer any `json:"iss"` // a string or a number
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	publicKey := func(*jwt.Token) (any, error) { return &c.key.PublicKey, nil }
	_, err := parser.ParseWithClaims(c.credential(), &claims, publicKey)
	bearer := strings.HasPrefix(strings.ToLower(c.request.Header.Get("Authorization")), "bearer ")
	now := c.now()
	var message string
	switch {
	case err != nil, !bearer:
		message = "A JSON web token could not be decoded"
	case fmt.Sprint(claims.Issuer) != strconv.FormatInt(c.app.id, 10):
		message = "'Issuer' claim ('iss') must be the App's id"
	case claims.IssuedAt == nil || claims.IssuedAt.After(now):
		message = "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued"
	case claims.ExpiresAt == nil || !claims.ExpiresAt.After(now):
		message = "'Expiration time' claim ('exp') must be a numeric value representing the future time at which " +
			"the assertion expires"
	case claims.ExpiresAt.After(now.Add(10 * time.Minute)):
		message = "'Expiration time' claim ('exp') is too far in the future"
	default:
		return nil
	}
	return refuse(http.StatusUnauthorized, "%s", message)
}

func (s *Server) liveToken(value string) (*token, error) {
	t := find(s.tokens, func(t *token) bool { return t.Value == value })
	switch {
	case t == nil, t.installation.removed, !s.now().Before(t.ExpiresAt):
		return nil, errBadCredentials
	case t.installation.suspendedBy != nil:
		return nil, errSuspended
	}
	return t, nil
}

// may reports whether the token has one of the permissions, and its installation still does.
func (t *token) may(need access) bool {
	return slices.ContainsFunc(need.anyOf, func(name string) bool {
		return min(levels[t.Permissions[name]], levels[t.installation.permissions[name]]) >= levels[need.level]
	})
}

// covers reports whether the token, which may be nil, is good for the repository.
func (t *token) covers(repo *Repo) bool {
	return t != nil && repo.installation == t.installation && (t.RepoIDs == nil || slices.Contains(t.RepoIDs, repo.ID))
}

const hourlyLimit = 5000

// meter reports the installation's use of the primary rate limit, which a 304 does not add to. Tests poll far faster
// than a real server does, so the limit is never reached by itself: see RateLimit.
func (c *call) meter() {
	if c.token == nil || c.config.Enterprise {
		return
	}
	in := c.token.installation
	if now := c.now(); !now.Before(in.quotaReset) {
		in.quotaUsed = 0
		in.quotaReset = now.Add(time.Hour)
	}
	if c.status != http.StatusNotModified {
		in.quotaUsed = min(in.quotaUsed+1, hourlyLimit-1)
	}
	c.setQuota(in.quotaUsed, in.quotaReset)
}

func (c *call) setQuota(used int, reset time.Time) {
	c.header.Set("X-RateLimit-Limit", strconv.Itoa(hourlyLimit))
	c.header.Set("X-RateLimit-Used", strconv.Itoa(used))
	c.header.Set("X-RateLimit-Remaining", strconv.Itoa(hourlyLimit-used))
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10))
	c.header.Set("X-RateLimit-Resource", "core")
}
