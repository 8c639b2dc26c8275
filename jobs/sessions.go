package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// How long a browser stays signed in, and how long the operator has to use a link.
const (
	SessionLifetime = 24 * time.Hour
	LinkLifetime    = 10 * time.Minute
)

// ErrNoSession means that a session or a link is unknown, used up or expired.
var ErrNoSession = errors.New("not signed in")

// NewSignInLink returns a secret with which one browser can sign in as the operator.
func (c *Client) NewSignInLink(ctx context.Context) (string, error) {
	if err := c.May(ctx, command.ToManageTokens); err != nil {
		return "", err
	}
	secret := rand.Text()
	return secret, c.service.store.Do(ctx, func(tx *store.Tx) error {
		return tx.AddSession(store.SignInLink, digest(secret), store.Holder{Login: job.Operator}, LinkLifetime)
	})
}

// CheckSignInLink fails unless a link can still be used. It does not use it up.
func (s *Service) CheckSignInLink(ctx context.Context, link string) error {
	_, err := s.store.Session(ctx, store.SignInLink, digest(link))
	return sessionError(err)
}

// UseSignInLink trades a link for the secret of a session.
func (s *Service) UseSignInLink(ctx context.Context, link string) (string, error) {
	secret := rand.Text()
	return secret, s.store.Do(ctx, func(tx *store.Tx) error {
		holder, err := tx.TakeSession(store.SignInLink, digest(link))
		if err != nil {
			return sessionError(err)
		}
		return startSession(tx, secret, holder, "with a one-time link")
	})
}

// StartSession returns the secret of a session for a person whom GitHub has identified.
func (s *Service) StartSession(ctx context.Context, user command.Actor) (string, error) {
	if user.ID() == 0 || user.Login() == "" {
		return "", errors.New("start a session: that is not a GitHub user")
	}
	secret := rand.Text()
	return secret, s.store.Do(ctx, func(tx *store.Tx) error {
		return startSession(tx, secret, store.Holder{ID: user.ID(), Login: user.Login()}, "with GitHub")
	})
}

func startSession(tx *store.Tx, secret string, holder store.Holder, how string) error {
	if err := tx.AddSession(store.BrowserSession, digest(secret), holder, SessionLifetime); err != nil {
		return fmt.Errorf("start a session: %w", err)
	}
	return tx.AuditAction(holder.Login, "signed in", how)
}

// SessionActor returns whom a session stands for.
func (s *Service) SessionActor(ctx context.Context, secret string) (command.Actor, error) {
	holder, err := s.store.Session(ctx, store.BrowserSession, digest(secret))
	if holder == (store.Holder{Login: job.Operator}) {
		return command.Operator(), sessionError(err)
	}
	return command.User(holder.ID, holder.Login), sessionError(err)
}

// EndSession signs a browser out.
func (s *Service) EndSession(ctx context.Context, secret string) error {
	return s.store.Do(ctx, func(tx *store.Tx) error {
		_, err := tx.TakeSession(store.BrowserSession, digest(secret))
		return sessionError(err)
	})
}

func sessionError(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return ErrNoSession
	}
	return err
}
