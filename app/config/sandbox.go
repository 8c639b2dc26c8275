package config

import (
	"slices"
	"strings"
)

// The backends.
const (
	BackendBwrap = "bwrap"
)

var (
	backends = []string{BackendBwrap}
	// isolations are the levels, weakest first.
	isolations = []string{"none", "container", "hardened_container", "microvm", "vm"}
)

// Sandbox says where commands run.
type Sandbox struct {
	Backend string `yaml:"backend"`
	// MinIsolation is the floor for every backend, which a profile can only raise.
	MinIsolation string   `yaml:"min_isolation"`
	Toolchains   []string `yaml:"toolchains"`
	// Mounts is false to mount nothing of a workspace or mirror from the host.
	Mounts bool `yaml:"mounts"`
	// User runs bubblewrap when Errand is root: a name, UID or UID:GID. Empty leaves it to the backend.
	User string `yaml:"user"`
	// Workspace is the one to attach to when Gates.AllowCreate is off.
	Workspace string `yaml:"workspace"`
}

// ProfileSandbox says where a profile's jobs run.
type ProfileSandbox struct {
	Backend string `yaml:"backend"`
	// MinIsolation is empty to keep the operator's floor.
	MinIsolation string `yaml:"min_isolation,omitempty"`
}

func (p ProfileSandbox) validate(r *report, key string, top Sandbox) {
	if r.given(key + ".backend") {
		r.choice(key+".backend", p.Backend, backends...)
	}
	if at := key + ".min_isolation"; p.MinIsolation != "" && r.choice(at, p.MinIsolation, isolations...) &&
		slices.Index(isolations, p.MinIsolation) < slices.Index(isolations, top.MinIsolation) {
		r.at(at, "is below sandbox.min_isolation, which a profile can only raise; remove the line, or lower that floor")
	}
}

func (s Sandbox) validate(r *report) {
	r.choice("sandbox.backend", s.Backend, backends...)
	r.choice("sandbox.min_isolation", s.MinIsolation, isolations...)
	for i, folder := range s.Toolchains {
		if folder == "" || folder == "/" {
			r.at(item("sandbox.toolchains", i), "must be a toolchain's own folder, such as /opt/node")
		}
	}
	name, _, _ := strings.Cut(s.User, ":")
	if s.User != "" && (!userName.MatchString(s.User) || name == "root" || strings.Trim(name, "0") == "") {
		r.at("sandbox.user", "must be the name, UID or UID:GID of a user other than root, such as nobody")
	}
}
