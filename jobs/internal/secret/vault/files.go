package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// Why [KeyFiles] could not seal or open a value.
var (
	ErrNoKey    = errors.New("there is no key to seal it with")
	ErrOtherKey = errors.New("it is sealed with a key that this machine lacks")
)

// KeyFiles seal values other than credentials. The first file that exists seals, and any of them opens.
type KeyFiles []string

func (files KeyFiles) read() ([]key, error) {
	var keys []key
	for _, path := range files {
		found, err := readKey(path)
		if err == nil {
			keys = append(keys, found)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read a sealing key: %w", err)
		}
	}
	return keys, nil
}

// Seal returns a value as it is stored. The name must be one that no credential can have.
func (files KeyFiles) Seal(name, value string) (string, error) {
	keys, err := files.read()
	if err != nil {
		return "", err
	} else if len(keys) == 0 {
		return "", ErrNoKey
	}
	return keys[0].seal(name, value), nil
}

// Open undoes Seal, and reports whether Seal would use the same key today.
func (files KeyFiles) Open(name, sealed string) (value string, current bool, err error) {
	keys, err := files.read()
	if err != nil {
		return "", false, err
	}
	for i, key := range keys {
		if strings.HasPrefix(sealed, format+":"+key.id+":") {
			value, err = key.open(name, sealed)
			return value, i == 0, err
		}
	}
	return "", false, ErrOtherKey
}
