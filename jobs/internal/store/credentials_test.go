package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func testNamedCredentials(t *testing.T, s *Store) {
	ctx := t.Context()
	do := func(change func(*Tx) error) error { return s.Do(ctx, change) }
	require.ErrorIs(t, do(func(tx *Tx) error { return tx.RotateCredential("a", "x") }), ErrNotFound)
	require.NoError(t, do(func(tx *Tx) error { return tx.AddCredential("a", "first") }))
	require.ErrorIs(t, do(func(tx *Tx) error { return tx.AddCredential("a", "other") }), ErrExists)
	require.NoError(t, do(func(tx *Tx) error { return tx.RotateCredential("a", "second") }))

	stored, err := s.Credential(ctx, "a")
	require.NoError(t, err)
	require.Equal(t, "second", stored.Sealed)
	require.EqualValues(t, 2, stored.Version)
	all, err := s.Credentials(ctx)
	require.NoError(t, err)
	require.Equal(t, []Credential{stored}, all)

	require.NoError(t, do(func(tx *Tx) error { return tx.RemoveCredential("a") }))
	require.ErrorIs(t, do(func(tx *Tx) error { return tx.RemoveCredential("a") }), ErrNotFound)
	_, err = s.Credential(ctx, "a")
	require.ErrorIs(t, err, ErrNotFound)
}
