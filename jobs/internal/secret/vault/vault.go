// Package vault seals the operator's named credentials for the database, and opens them again.
//
// The key is a file, so a copy of the database alone reveals nothing. Neither it nor a value is kept in memory
// between uses: a change that another process or server made holds from the next one.
package vault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/errand-bot/errand/jobs/internal/store"
)

// Error says why a credential cannot be had, and what to do. It names no path, so it may be published.
type Error struct{ message string }

func (e *Error) Error() string { return e.message }

func errorf(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// Vault reads the credentials in a store.
type Vault struct {
	Store   *store.Store
	KeyFile string
	// MakesKey lets the first credential create the key, which only suits a database that one machine uses.
	MakesKey bool
	// OnSecret is told of each value before its use.
	OnSecret func(...string)
}

// Value returns a credential's present value.
func (v *Vault) Value(ctx context.Context, name string) (string, error) {
	stored, err := v.Store.Credential(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return "", errorf("there is no credential %s; add it with: errand credentials add %[1]s", name)
	} else if err != nil {
		return "", fmt.Errorf("read the credential %s: %w", name, err)
	}
	return v.Open(stored)
}

// Open returns a stored credential's value, or an [*Error].
func (v *Vault) Open(stored store.Credential) (string, error) {
	key, err := readKey(v.KeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errorf("the credential %s is encrypted with a key that this server lacks; "+
			"name that key in credentials_key_file", stored.Name)
	} else if err != nil {
		return "", errorf("the credential %s cannot be opened, as the key cannot be read or is too short; "+
			"check credentials_key_file", stored.Name)
	}
	value, err := key.open(stored.Name, stored.Sealed)
	if err == nil {
		v.OnSecret(value)
	}
	return value, err
}

// Announce tells OnSecret of every value that can be opened, whether or not anything uses it.
func (v *Vault) Announce(ctx context.Context) error {
	all, err := v.Store.Credentials(ctx)
	for _, stored := range all {
		_, _ = v.Open(stored) // whatever needs one that is unreadable will say so
	}
	return err
}

// Seal returns a value as it is stored.
func (v *Vault) Seal(name, value string) (string, error) {
	key, err := readKey(v.KeyFile)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && v.MakesKey:
		key, err = createKey(v.KeyFile)
	case absent:
		return "", errorf("there is no key to encrypt credentials with; make one (openssl rand -hex 32), " +
			"give every server that same file, and name it in credentials_key_file")
	}
	if err != nil {
		return "", fmt.Errorf("load the key of the credentials: %w", err)
	}
	return key.seal(name, value), nil
}
