package docker

import (
	"fmt"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// These are the parts of the Engine API's types that the backend uses.

type containerConfig struct {
	Image       string
	Entrypoint  []string
	Labels      map[string]string
	Env         []string `json:",omitempty"`
	Hostname    string   `json:",omitempty"`
	User        string   `json:",omitempty"`
	WorkingDir  string   `json:",omitempty"`
	OpenStdin   bool
	StdinOnce   bool
	Healthcheck struct{ Test []string } `json:",omitzero"`
	HostConfig  hostConfig              `json:",omitzero"`
}

type hostConfig struct {
	Runtime        string `json:",omitempty"`
	NetworkMode    string
	IpcMode        string
	CapDrop        []string
	SecurityOpt    []string
	ReadonlyRootfs bool
	Init           bool
	LogConfig      struct{ Type string }
	Mounts         []mount
	ShmSize        int64
	Memory         int64
	MemorySwap     int64
	NanoCpus       int64
	PidsLimit      int64 `json:",omitempty"`
}

type mount struct {
	Type, Source, Target string
	VolumeOptions        struct{ Labels map[string]string } `json:",omitzero"`
}

// container is what an inspection shows.
type container struct {
	ID         string
	Created    time.Time
	HostConfig hostConfig
	State      struct {
		Status    string
		ExitCode  int
		OOMKilled bool
	}
}

func (b *Backend) containerConfig(spec sandbox.Spec, prepared string) containerConfig {
	c := containerConfig{
		Image: prepared, Entrypoint: []string{image.GuestPath, "guest"}, Labels: b.labels(spec.Workspace), Env: image.Env(),
		Hostname: "sandbox", User: fmt.Sprintf("%d:%[1]d", userID), WorkingDir: "/",
		OpenStdin: true, StdinOnce: true, // so the guest ends when the server goes
		HostConfig: hostConfig{
			Runtime: b.config.GVisorRuntime, NetworkMode: "none", IpcMode: "private", ReadonlyRootfs: true,
			CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"}, ShmSize: image.ShmBytes,
			Memory: spec.Limits.MemoryBytes, MemorySwap: spec.Limits.MemoryBytes,
			NanoCpus: int64(min(spec.Limits.CPUs, b.cores) * 1e9), // the engine refuses more than it has
		},
	}
	c.Healthcheck.Test = []string{"NONE"}
	c.HostConfig.LogConfig.Type = "none" // the log would be a copy of the stream
	// Under gVisor the cgroup would count gVisor's own threads, and not the commands.
	if spec.Limits.Processes > 0 && b.config.GVisorRuntime == "" {
		c.HostConfig.PidsLimit = int64(spec.Limits.Processes + wire.GuestThreads)
	}
	for _, folder := range image.Folders {
		volume := mount{Type: "volume", Target: folder.Path} // without a name, it is removed with the container
		if !folder.Scratch {
			volume.Source = b.volume(spec.Workspace, folder.Name)
			volume.VolumeOptions.Labels = c.Labels
		}
		c.HostConfig.Mounts = append(c.HostConfig.Mounts, volume)
	}
	return c
}

// held reads the limits back, since an engine drops those that its kernel cannot hold.
func (h hostConfig) held() sandbox.Held {
	limits := sandbox.Limits{MemoryBytes: h.Memory, Processes: int(h.PidsLimit) - wire.GuestThreads, CPUs: float64(h.NanoCpus) / 1e9}
	return sandbox.Held{NoNewPrivs: true, Limits: limits.HeldBy(sandbox.ByCgroup)}
}
