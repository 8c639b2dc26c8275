package jobs

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// tokenPrefix lets people and secret scanners tell what a leaked token is.
	tokenPrefix       = "errand_pat_"
	maxTokenNameBytes = 100
	// tokenUseStep is how exactly a token's last use is kept, so that reading does not mean writing.
	tokenUseStep = time.Minute
)

var loginShape = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)

// Token lets a program act as a GitHub user, with no more than the access that GitHub gives them at the time.
type Token = store.Token

// CreateToken makes a token for a GitHub user, and returns it with its secret, which is not kept. With a lifetime
// of zero it lasts until it is revoked.
func (c *Client) CreateToken(ctx context.Context, login, name string, lifetime time.Duration) (Token, string, error) {
	if err := c.May(ctx, command.ToManageTokens); err != nil {
		return Token{}, "", err
	}
	if len(name) > maxTokenNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return Token{}, "", command.Refuse(command.Invalid, "the token's name must be one line of at most %d bytes", maxTokenNameBytes)
	}
	user, err := c.service.findPerson(ctx, strings.TrimPrefix(login, "@"))
	if err != nil {
		return Token{}, "", err
	}
	token := Token{ID: job.NewID(), Name: name, UserID: user.ID, Login: user.Login, Created: time.Now().UTC()}
	if lifetime != 0 {
		token.Expires = token.Created.Add(lifetime)
	}
	secret := tokenPrefix + strings.ToLower(rand.Text())
	return token, secret, c.service.store.Do(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.AddToken(token, digest(secret)), c.auditToken(tx, "token created", token))
	})
}

func (s *Service) findPerson(ctx context.Context, login string) (github.User, error) {
	if !loginShape.MatchString(login) {
		return github.User{}, command.Refuse(command.Invalid, "%q is not a person's login on GitHub: give the name in their profile's address", login)
	}
	if s.github == nil {
		return github.User{}, errNoApp
	}
	user, err := s.github.FindUser(ctx, login)
	switch {
	case github.IsGone(err) || user.Bot:
		return user, command.Refuse(command.Invalid, "GitHub has no person with the login %q: check its spelling", login)
	case err != nil:
		return user, command.Refuse(command.Unavailable, "%s", github.Explain(err))
	}
	return user, nil
}

// Tokens returns every token, newest first.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	if err := c.May(ctx, command.ToManageTokens); err != nil {
		return nil, err
	}
	return c.service.store.Tokens(ctx)
}

// RevokeToken ends a token, from the next request on. Jobs that it submitted go on.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	tokens, err := c.Tokens(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(tokens, func(token Token) bool { return token.ID == id })
	if i < 0 {
		// The id is not repeated, in case it is the secret.
		return command.Refuse(command.NotFound, "no token has that id: `errand token list` shows the ids")
	} else if !tokens[i].Revoked.IsZero() {
		return nil
	}
	return c.service.store.Do(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.RevokeToken(id), c.auditToken(tx, "token revoked", tokens[i]))
	})
}

func (c *Client) auditToken(tx *store.Tx, action string, token Token) error {
	return tx.AuditAction(c.caller.Login(), action, token.ID+" for "+token.Login)
}

// Authenticate returns the user whose token has this secret. No token stands for the operator.
func (s *Service) Authenticate(ctx context.Context, secret string) (command.Actor, error) {
	const fix = "have the operator make one with `errand token create LOGIN`"
	token, err := s.store.TokenWithHash(ctx, digest(secret))
	now := time.Now()
	switch {
	case errors.Is(err, store.ErrNotFound):
		return command.Actor{}, command.Refuse(command.Unauthenticated, "this server knows no such token: %s", fix)
	case err != nil:
		return command.Actor{}, err
	case !token.Revoked.IsZero():
		return command.Actor{}, command.Refuse(command.Unauthenticated, "the token has been revoked: %s", fix)
	case token.Expired(now):
		return command.Actor{}, command.Refuse(command.Unauthenticated, "the token expired on %s: %s", token.Expires.Format(time.DateOnly), fix)
	case now.Sub(token.Used) > tokenUseStep:
		if err := s.store.Do(ctx, func(tx *store.Tx) error { return tx.UseToken(token.ID) }); err != nil {
			s.config.Log.Warn("could not note the use of a token", "token", token.ID, "error", err)
		}
	}
	return command.User(token.UserID, token.Login), nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
