package config

import (
	"fmt"
	"os"
	"path/filepath"
)

// Find returns the path of errand.yml in a folder, or of errand.yaml if only that exists.
func Find(dir string) (string, error) {
	usual, other := filepath.Join(dir, "errand.yml"), filepath.Join(dir, "errand.yaml")
	if _, err := os.Lstat(other); err != nil {
		return usual, nil
	}
	if _, err := os.Lstat(usual); err == nil {
		return "", fmt.Errorf("both %s and %s exist; keep only one of the two", usual, other)
	}
	return other, nil
}
