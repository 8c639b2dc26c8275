package jobs

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// MaxCredentialBytes is the size of the largest value.
const MaxCredentialBytes = 64 << 10

var credentialName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// Credential is one of the operator's named secrets, without its value.
type Credential struct {
	store.Credential
	// Problem says why this server cannot read it, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// CredentialValue returns a named credential's present value, for the server's own use. No client offers it.
func (s *Service) CredentialValue(ctx context.Context, name string) (string, error) {
	return s.vault.Value(ctx, name)
}

// Credentials returns the named credentials, in order.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	if err := c.May(ctx, command.ToManageCredentials); err != nil {
		return nil, err
	}
	stored, err := c.service.store.Credentials(ctx)
	all := make([]Credential, len(stored))
	for i, one := range stored {
		if _, err := c.service.vault.Open(one); err != nil {
			all[i].Problem = err.Error()
		}
		one.Sealed = ""
		all[i].Credential = one
	}
	return all, err
}

// AddCredential stores a new credential, which running servers can use at once.
func (c *Client) AddCredential(ctx context.Context, name, value string) error {
	existing, err := c.Credentials(ctx)
	if err != nil {
		return err
	}
	// Adding under a second key would leave no server that can read them all.
	for _, other := range existing {
		if other.Problem != "" {
			return command.Refuse(command.Conflict, "nothing was added, because %s", other.Problem)
		}
	}
	return c.setCredential(ctx, "credential added", name, value, (*store.Tx).AddCredential)
}

// RotateCredential replaces a credential's value. The old one is not kept.
func (c *Client) RotateCredential(ctx context.Context, name, value string) error {
	return c.setCredential(ctx, "credential rotated", name, value, (*store.Tx).RotateCredential)
}

// RemoveCredential deletes a credential. A job that needs it then stops, with its work kept.
func (c *Client) RemoveCredential(ctx context.Context, name string) error {
	if err := c.mayChangeCredential(ctx, name); err != nil {
		return err
	}
	return c.commitCredential(ctx, "credential removed", name, func(tx *store.Tx) error { return tx.RemoveCredential(name) })
}

func (c *Client) mayChangeCredential(ctx context.Context, name string) error {
	if err := c.May(ctx, command.ToManageCredentials); err != nil || credentialName.MatchString(name) {
		return err
	}
	// The name is not repeated, in case it is the secret.
	return command.Refuse(command.Invalid, "a credential's name has at most 32 small letters, digits, - and _, such as model-key")
}

func (c *Client) setCredential(ctx context.Context, action, name, value string, set func(*store.Tx, string, string) error) error {
	switch err := c.mayChangeCredential(ctx, name); {
	case err != nil:
		return err
	case strings.TrimSpace(value) == "":
		return command.Refuse(command.Invalid, "the value is empty, so nothing was stored")
	case len(value) > MaxCredentialBytes:
		return command.Refuse(command.Invalid, "the value is over %d KiB, so nothing was stored: check that it is the right file", MaxCredentialBytes>>10)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return command.Refuse(command.Invalid, "the value is not text, so nothing was stored: give it in UTF-8, or in base64")
	}
	sealed, err := c.service.vault.Seal(name, value)
	if err != nil {
		return err
	}
	return c.commitCredential(ctx, action, name, func(tx *store.Tx) error { return set(tx, name, sealed) })
}

func (c *Client) commitCredential(ctx context.Context, action, name string, change func(*store.Tx) error) error {
	err := c.service.store.Do(ctx, func(tx *store.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return tx.AuditAction(c.caller.Login(), action, name)
	})
	switch {
	case errors.Is(err, store.ErrExists):
		return command.Refuse(command.Conflict, "the credential %s exists: `errand credentials rotate %[1]s` replaces its value", name)
	case errors.Is(err, store.ErrNotFound):
		return command.Refuse(command.NotFound, "there is no credential %s: `errand credentials list` shows the names", name)
	}
	return err
}

// Conceal keeps further secrets out of every log and proof.
func (s *Service) Conceal(secrets ...string) { s.env.Redactor.Add(secrets...) }
