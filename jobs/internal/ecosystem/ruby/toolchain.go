package ruby

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{{
	Name: "ruby", Programs: []string{"ruby", "gem", "bundle", "rake"}, Packages: []string{"ruby"},
	Installed: []string{"$RBENV_ROOT/versions/*/bin"},
	PinFiles:  []string{".ruby-version"}, Spell: func(text string) string { return strings.TrimPrefix(text, "ruby-") },
}}
