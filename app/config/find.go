package config

import (
	"fmt"
	"os"
	"path/filepath"
)

// Find returns the path of errand.yml in a folder, or of errand.yaml if only that exists.
func Find(dir string) (string, error) {
	usual, other := filepath.Join(dir, "errand.yml"), filepath.Join(dir, "errand.yaml")
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	if !exists(other) {
		return usual, nil
	}
	if exists(usual) {
		return "", fmt.Errorf("both %s and %s exist; keep only one of the two", usual, other)
	}
	return other, nil
}
