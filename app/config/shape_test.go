package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShapeIsBoundedBeforeParsing(t *testing.T) {
	var stairs strings.Builder
	for depth := range 500 {
		stairs.WriteString(strings.Repeat(" ", depth) + "a:\n")
	}
	for text, want := range map[string]string{
		stairs.String(): "errand.yml:17: lists or sections are nested too deeply",
		"listen: " + strings.Repeat(`["]", `, 9_000): "errand.yml:1: lists or sections are nested too deeply",
		strings.Repeat("k", 100_000) + ": [1, 2]":    "errand.yml:1: this key is too long",
		"? a\n: b": "errand.yml:1: ? is read as the start of a key",
		"listen: [" + strings.Repeat("a, ", 30_000) + "]": "errand.yml:1: the file has too many values",
	} {
		_, err := Parse("errand.yml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestFindTakesEitherName(t *testing.T) {
	dir := t.TempDir()
	usual, other := filepath.Join(dir, "errand.yml"), filepath.Join(dir, "errand.yaml")
	found, err := Find(dir)
	require.NoError(t, err)
	assert.Equal(t, usual, found)

	require.NoError(t, os.WriteFile(other, nil, 0o600))
	found, err = Find(dir)
	require.NoError(t, err)
	assert.Equal(t, other, found)

	require.NoError(t, os.WriteFile(usual, nil, 0o600))
	_, err = Find(dir)
	assert.ErrorContains(t, err, "keep only one")
}
