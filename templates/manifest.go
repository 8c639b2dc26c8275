package templates

import (
	_ "embed"

	"github.com/goccy/go-yaml"
)

// appManifest is a copy of the app.yml at the top of the repository, which go:embed cannot reach.
//
//go:embed app.yml
var appManifest []byte

// Manifest is what the GitHub App asks for.
type Manifest struct {
	Description string            `yaml:"description"`
	Public      bool              `yaml:"public"`
	Permissions map[string]string `yaml:"default_permissions"`
	Events      []string          `yaml:"default_events"`
}

// AppManifest returns the App's manifest.
func AppManifest() (Manifest, error) {
	var manifest Manifest
	err := yaml.Unmarshal(appManifest, &manifest)
	return manifest, err
}
