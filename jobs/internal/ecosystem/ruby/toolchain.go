package ruby

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{{
	Name: "ruby", Programs: []string{"ruby", "gem", "bundle", "rake"}, Packages: []string{"ruby"},
	// The gems in plain Ruby that Debian installed suit any version. The empty entry stands for Ruby's own folders.
	Env:       map[string]string{"GEM_PATH": "/usr/share/rubygems-integration/all:"},
	Installed: []string{"$RBENV_ROOT/versions/*/bin"},
	PinFiles:  []string{".ruby-version"}, Spell: func(text string) string { return strings.TrimPrefix(text, "ruby-") },
}}
