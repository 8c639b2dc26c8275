package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// KeyFile is the key's name in the data folder, unless the operator keeps it elsewhere.
const KeyFile = "credentials.key"

const (
	// format starts a sealed value: "v1:KEY_ID:BASE64", with AES-256-GCM over the value and its name.
	format      = "v1"
	minKeyBytes = 32
)

type key struct {
	// id tells a value that another key sealed from a damaged one.
	id   string
	aead cipher.AEAD
}

func readKey(path string) (key, error) {
	material, err := os.ReadFile(path)
	if err != nil {
		return key{}, err
	}
	material = bytes.TrimSpace(material)
	if len(material) < minKeyBytes {
		return key{}, fmt.Errorf("%s holds fewer than %d bytes: fill it from `openssl rand -hex 32`", path, minKeyBytes)
	}
	derived, err := hkdf.Key(sha256.New, material, nil, "errand credentials "+format, 32+4)
	if err != nil {
		return key{}, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return key{id: hex.EncodeToString(derived[32:]), aead: aead}, err
}

// createKey makes the file appear whole. Of two processes that race, both get the winner's key.
func createKey(path string) (key, error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return key{}, err
	}
	defer folder.Close()
	draft, err := os.CreateTemp(folder.Name(), ".credentials-*") // mode 0600
	if err != nil {
		return key{}, err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, ownLike(draft, folder), draft.Sync(), draft.Close()); err != nil {
		return key{}, err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return key{}, err
	}
	if err := folder.Sync(); err != nil {
		return key{}, err
	}
	return readKey(path)
}

// ownLike keeps a key that root made readable by the server's user.
func ownLike(file, folder *os.File) error {
	info, err := folder.Stat()
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return file.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}

func (k key) seal(name, value string) string {
	return format + ":" + k.id + ":" + base64.StdEncoding.EncodeToString(k.aead.Seal(nil, nil, []byte(value), []byte(name)))
}

func (k key) open(name, sealed string) (string, error) {
	version, rest, _ := strings.Cut(sealed, ":")
	id, encoded, _ := strings.Cut(rest, ":")
	if version != format {
		return "", errorf("the credential %s has a format that this Errand does not know; run the newer Errand", name)
	}
	if id != k.id {
		return "", errorf("the credential %s is encrypted with another key than this server's; give every server the same "+
			"credentials_key_file, or set the value again with: errand credentials rotate %[1]s", name)
	}
	value, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		value, err = k.aead.Open(nil, nil, value, []byte(name))
	}
	if err != nil {
		return "", errorf("the credential %s is damaged; set its value again with: errand credentials rotate %[1]s", name)
	}
	return string(value), nil
}
