package proof

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/durable"
	"github.com/errand-bot/errand/jobs/textfile"
)

// Key is the P-256 key that signs proofs.
type Key struct {
	private *ecdsa.PrivateKey
	public  PublicKey
}

// PublicKey verifies proofs. Get one from [Key.Public] or [ParsePublicKeys].
type PublicKey struct {
	key *ecdsa.PublicKey
	der []byte
}

// LoadOrCreateKey reads the key at path, having made it if there is none. Processes that race end up with one key.
func LoadOrCreateKey(path string) (*Key, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("create the signing key %s: %w", path, err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the signing key: %w", err)
	}
	key, ok := ParseKey(data)
	if !ok {
		return nil, fmt.Errorf("the signing key %s is not a P-256 private key in PKCS #8 PEM; restore it from a "+
			"backup, or move it away to have a new one made (earlier proofs still need the old public key)", path)
	}
	return key, nil
}

// NewKeyPEM makes a private key, in the form that [ParseKey] reads.
func NewKeyPEM() ([]byte, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func createKey(path string) error {
	private, err := NewKeyPEM()
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".signing-key-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := durable.Fill(draft, bytes.NewReader(private)); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces a key that another process has just made.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncFolder(dir)
}

// ParseKey reads a P-256 private key in PKCS #8 PEM, and reports whether it is one.
func ParseKey(data []byte) (*Key, bool) {
	block, _ := pem.Decode([]byte(textfile.Decode(data)))
	if block == nil {
		return nil, false
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	private, ok := parsed.(*ecdsa.PrivateKey)
	if err != nil || !ok {
		return nil, false
	}
	public, ok := newPublicKey(private.Public())
	return &Key{private, public}, ok
}

func newPublicKey(parsed any) (PublicKey, bool) {
	key, ok := parsed.(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() {
		return PublicKey{}, false
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return PublicKey{key, der}, err == nil
}

// Public returns the half that may be shared.
func (k *Key) Public() PublicKey { return k.public }

// PEM is the form that `errand verify` and cosign take.
func (k PublicKey) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.der})
}

// ID is the key's SHA-256 in base64, which a proof carries as a hint at its signer.
func (k PublicKey) ID() string {
	sum := sha256.Sum256(k.der)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// ParsePublicKeys reads one public key in PEM, or several in a row for a server whose key has been replaced.
func ParsePublicKeys(data []byte) ([]PublicKey, error) {
	const fix = "use the output of `errand key` on the server that made the proof"
	data = []byte(textfile.Decode(data))
	var keys []PublicKey
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "PUBLIC KEY" {
			return nil, fmt.Errorf("the key is a %.40q, not a public key; %s", block.Type, fix)
		}
		parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := newPublicKey(parsed)
		if err != nil || !ok {
			return nil, errors.New("the key is not a P-256 public key; " + fix)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("the key is not in PEM; " + fix)
	}
	return keys, nil
}
