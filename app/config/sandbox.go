package config

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// The backends.
const (
	BackendBwrap      = "bwrap"
	BackendDocker     = "docker"
	BackendGVisor     = "gvisor"
	BackendKubernetes = "kubernetes"
	BackendSSH        = "ssh"
	BackendUnconfined = "unconfined"
)

const condaForge = "conda-forge"

var (
	backends = []string{BackendBwrap, BackendDocker, BackendGVisor, BackendKubernetes, BackendSSH, BackendAzure, BackendUnconfined}
	// isolations are the levels, weakest first.
	isolations = []string{"none", "container", "hardened_container", "microvm", "vm"}
)

// Sandbox says where commands run.
type Sandbox struct {
	Backend string `yaml:"backend"`
	// MinIsolation is the least that every backend must give. A profile can only raise it.
	MinIsolation string   `yaml:"min_isolation"`
	Toolchains   []string `yaml:"toolchains" path:"host"`
	// FetchToolchains is false to use only those that a sandbox has. ToolchainChannel is conda-forge, or a mirror's address.
	FetchToolchains  bool   `yaml:"fetch_toolchains"`
	ToolchainChannel string `yaml:"toolchain_channel"`
	// Mounts is false to mount nothing of a workspace or mirror from the host.
	Mounts bool `yaml:"mounts"`
	// SpareWorktrees is how many prepared worktrees of a large repository are kept. Zero keeps none.
	SpareWorktrees int `yaml:"spare_worktrees"`
	// User runs bubblewrap when Errand is root: a name, UID or UID:GID. Empty leaves it to the backend.
	User string `yaml:"user"`
	// Workspace is the one to attach to when Gates.AllowCreate is off.
	Workspace string `yaml:"workspace"`

	// Image is the default of the backends that run one. Profiles and repositories choose among Images by name.
	Image  string            `yaml:"image"`
	Images map[string]string `yaml:"images"`
	// Guest is the path of a Linux Errand in the images, or empty to leave that to the backend.
	Guest string `yaml:"guest"`

	Docker     Docker     `yaml:"docker"`
	Kubernetes Kubernetes `yaml:"kubernetes"`
	SSH        SSH        `yaml:"ssh"`
	Azure      Azure      `yaml:"azure"`
}

// defaultSandbox returns the defaults for a server on an operating system, as Go names it.
func defaultSandbox(system string) Sandbox {
	s := Sandbox{
		Backend: BackendBwrap, MinIsolation: "container", Mounts: true, SpareWorktrees: 4,
		FetchToolchains: true, ToolchainChannel: condaForge,
		Docker: Docker{GVisorRuntime: "runsc"},
		Kubernetes: Kubernetes{
			Namespace: "errand-sandboxes", Isolation: "container", CPURequest: 0.5, MemoryRequest: gib, StartTimeout: 10 * time.Minute,
		},
		Azure: defaultAzure(),
		SSH:   SSH{Egress: EgressFromServer, Dir: ".local/state/errand-sandboxes"},
	}
	if system != "linux" {
		s.Backend = BackendDocker
	}
	return s
}

// ProfileSandbox says where a profile's jobs run.
type ProfileSandbox struct {
	Backend string `yaml:"backend"`
	// MinIsolation is empty to keep that of [Sandbox].
	MinIsolation string `yaml:"min_isolation,omitempty"`
	// Image is a name from Sandbox.Images, for repositories that choose none.
	Image string `yaml:"image,omitempty"`
}

func (p ProfileSandbox) validate(r *report, key string, top Sandbox) {
	top.validateBackend(r, key+".backend", p.Backend)
	if _, known := top.Images[p.Image]; p.Image != "" && !known {
		r.at(key+".image", "is %.40q, which is not a name in sandbox.images; add it there", p.Image)
	}
	if at := key + ".min_isolation"; p.MinIsolation != "" && r.choice(at, p.MinIsolation, isolations...) &&
		slices.Index(isolations, p.MinIsolation) < slices.Index(isolations, top.MinIsolation) {
		r.at(at, "is below sandbox.min_isolation, which a profile can only raise; remove the line, or lower that floor")
	}
}

func (s Sandbox) validate(r *report) {
	s.validateBackend(r, "sandbox.backend", s.Backend)
	for _, name := range slices.Sorted(maps.Keys(s.Images)) {
		if !plainName.MatchString(name) || s.Images[name] == "" {
			r.at("sandbox.images."+name, "must be a name of small letters, digits, - and _, with an image, such as node: node:24")
		}
	}
	if s.ToolchainChannel != condaForge && !strings.HasPrefix(s.ToolchainChannel, "file:///") {
		r.address("sandbox.toolchain_channel", s.ToolchainChannel)
	}
	if s.SSH.Dir == "" {
		r.at("sandbox.ssh.dir", "is empty; remove the line for the default")
	}
	s.Kubernetes.validate(r)
	s.Azure.validate(r)
}
