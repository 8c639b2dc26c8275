package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
)

// A Source opens a file's content.
type Source = func() (io.ReadCloser, error)

// Sources are a proof's files by slash-separated path, wherever they are kept. They are read one at a time, as
// streams, so memory grows neither with their size nor with their number.
type Sources map[string]Source

func inMemory(content []byte) Source {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
}

func (f Files) sources() Sources {
	sources := make(Sources, len(f))
	for name, content := range f {
		sources[name] = inMemory(content)
	}
	return sources
}

// Write puts the files in the folder dir, which it creates if need be.
func (s Sources) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("write the proof: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("write the proof: %w", err)
	}
	defer root.Close()
	for name, source := range s {
		if err := writeFile(root, name, source); err != nil {
			return fmt.Errorf("write the proof to %s: %w", dir, err)
		}
	}
	return nil
}

func writeFile(root *os.Root, name string, source Source) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	content, err := source()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// digest is what a statement says of a file.
type digest struct {
	sha256 string
	size   int64
}

// measure has use read a file, and returns the digest of what it read.
func measure(name string, source Source, use func(io.Reader) error) (digest, error) {
	content, err := source()
	if err != nil {
		return digest{}, err
	}
	defer content.Close()
	m := &meter{name: name, content: content, hash: sha256.New()}
	err = use(m)
	return digest{hex.EncodeToString(m.hash.Sum(nil)), m.size}, err
}

// meter hashes a file as it is read, and fails once it is over [MaxFileSize].
type meter struct {
	name    string
	content io.Reader
	hash    hash.Hash
	size    int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	m.size += int64(n)
	if m.size > MaxFileSize {
		return 0, errTooLarge(m.name, MaxFileSize)
	}
	m.hash.Write(p[:n])
	return n, err
}
