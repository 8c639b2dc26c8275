package rust

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{
	{
		Name: "rust", Programs: []string{"rustc", "cargo", "rustfmt"}, Packages: []string{"rust"},
		Installed: []string{"$RUSTUP_HOME/toolchains/*/bin"},
		Pin:       pinnedRust, Spell: func(text string) string { return hostSuffix.ReplaceAllString(text, "") },
	},
}

var hostSuffix = regexp.MustCompile(`-\w+-unknown-linux-\w+$`)

// pinnedRust reads rustup's file, in either of its forms, and then the least version that the manifest asks for.
func pinnedRust(f ecosystem.Folder) (pinned, file string) {
	for _, name := range []string{"rust-toolchain", "rust-toolchain.toml"} {
		var settings struct{ Toolchain struct{ Channel string } }
		text := strings.TrimSpace(f.Read(name))
		if toml.Unmarshal([]byte(text), &settings) != nil && !strings.ContainsAny(text, "[\n") {
			return text, name
		} else if settings.Toolchain.Channel != "" {
			return settings.Toolchain.Channel, name
		}
	}
	type crate struct {
		Least any `toml:"rust-version"` // a table, where it is inherited
	}
	var manifest struct {
		Package   crate
		Workspace struct{ Package crate }
	}
	_ = toml.Unmarshal([]byte(f.Read("Cargo.toml")), &manifest) // what cannot be read pins nothing
	own, _ := manifest.Package.Least.(string)
	shared, _ := manifest.Workspace.Package.Least.(string)
	if least := cmp.Or(own, shared); least != "" {
		return ">=" + least, "Cargo.toml"
	}
	return "", ""
}
