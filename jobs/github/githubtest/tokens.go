package githubtest

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Token is an installation token that the App was given.
type Token struct {
	Value       string
	RepoIDs     []int64 // nil for all of the installation's repositories
	Permissions map[string]string
	ExpiresAt   time.Time
}

type token struct {
	Token
	installation *Installation
}

// Tokens lists every token issued, oldest first.
func (s *Server) Tokens() []Token {
	return look(s, func() []Token {
		return each(s.tokens, func(t *token) Token {
			copied := t.Token
			copied.RepoIDs = slices.Clone(t.RepoIDs)
			copied.Permissions = maps.Clone(t.Permissions)
			return copied
		})
	})
}

// AgeTokens advances the clock by d for the tokens issued so far. Nothing else ages, so that JWTs made by the
// caller's clock stay good; Config.Now moves the whole clock.
func (s *Server) AgeTokens(d time.Duration) {
	defer s.change()()
	for _, t := range s.tokens {
		t.ExpiresAt = t.ExpiresAt.Add(-d)
	}
}

// ExpireTokens ends every token issued so far.
func (s *Server) ExpireTokens() { s.AgeTokens(s.config.TokenLifetime) }

// Token issues a token with all that the installation has, for a test that does not want to sign a JWT.
func (in *Installation) Token() string {
	defer in.server.change()()
	return in.issueToken(nil, in.permissions).Value
}

func (in *Installation) issueToken(repoIDs []int64, permissions map[string]string) *token {
	s := in.server
	part := func(size int) string {
		random := make([]byte, size)
		_, _ = rand.Read(random) // never fails
		return base64.RawURLEncoding.EncodeToString(random)
	}
	header := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"ES256","typ":"JWT"}`))
	t := &token{installation: in, Token: Token{
		Value:   fmt.Sprintf("ghs_%d_%s.%s.%s", s.app.id, header, part(290), part(64)),
		RepoIDs: repoIDs, Permissions: withMetadata(permissions),
		ExpiresAt: s.now().Add(s.config.TokenLifetime),
	}}
	s.tokens = append(s.tokens, t)
	return t
}

func createToken(c *call) error {
	var body struct {
		Repositories  []string          `json:"repositories"`
		RepositoryIDs []int64           `json:"repository_ids"`
		Permissions   map[string]string `json:"permissions"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	in := find(c.installations, func(in *Installation) bool { return in.ID == c.id("installation_id") })
	if in == nil {
		return errNotFound
	}
	if in.suspendedBy != nil {
		return errSuspended
	}
	for name, level := range body.Permissions {
		if levels[level] == 0 || levels[level] > levels[in.permissions[name]] {
			return unprocessable("The permissions requested are not granted to this installation.")
		}
	}
	if len(body.Permissions) == 0 {
		body.Permissions = in.permissions
	}

	available := in.repos()
	repos := slices.Concat(
		each(body.Repositories, func(name string) *Repo {
			return find(available, func(r *Repo) bool { return strings.EqualFold(r.name, name) })
		}),
		each(body.RepositoryIDs, func(id int64) *Repo { return find(available, func(r *Repo) bool { return r.ID == id }) }),
	)
	if slices.Contains(repos, nil) {
		return unprocessable(
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	var repoIDs []int64
	for _, repo := range repos {
		repoIDs = append(repoIDs, repo.ID)
	}
	t := in.issueToken(repoIDs, body.Permissions)
	reply := object{"token": t.Value, "expires_at": stamp(t.ExpiresAt), "permissions": t.Permissions, "repository_selection": "selected"}
	if len(repos) > 0 {
		reply["repositories"] = each(repos, (*Repo).render)
	}
	return c.created(reply)
}
