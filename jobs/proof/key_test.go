package proof

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRacingStartsShareOneKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	ids := make([]string, 16)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() {
			if key, err := LoadOrCreateKey(filepath.Join(dir, "key.pem")); assert.NoError(t, err) {
				ids[i] = key.Public().ID()
			}
		})
	}
	group.Wait()
	assert.Len(t, slices.Compact(ids), 1)

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
}

func TestDamagedKeyIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o600))
	_, err := LoadOrCreateKey(path)
	assert.ErrorContains(t, err, "restore it from a backup")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "damaged", string(content))
}

func TestParsePublicKeys(t *testing.T) {
	first, second := newKey(t).Public(), newKey(t).Public()
	text := slices.Concat([]byte("\uFEFF"), first.PEM(), bytes.ReplaceAll(second.PEM(), []byte("\n"), []byte("\r\n")))
	keys, err := ParsePublicKeys(text)
	require.NoError(t, err)
	require.Len(t, keys, 2)
	assert.Equal(t, []string{first.ID(), second.ID()}, []string{keys[0].ID(), keys[1].ID()})

	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalPKIXPublicKey(p384.Public())
	require.NoError(t, err)
	for want, data := range map[string][]byte{
		"not in PEM":       []byte("text"),
		"not a P-256":      pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}),
		"not a public key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}),
	} {
		_, err := ParsePublicKeys(data)
		assert.ErrorContains(t, err, want)
	}
}
