package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/azure"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/docker"
	"github.com/errand-bot/errand/sandbox/kube"
	"github.com/errand-bot/errand/sandbox/ssh"
	"github.com/errand-bot/errand/sandbox/unconfined"
)

// owner names this installation on a machine that others may use too, so that none sweeps away another's workspaces.
func owner(cfg *config.Config) string {
	return fmt.Sprintf("%.5x", sha256.Sum256(fmt.Appendln(nil, cfg.GitHub.AppID, cfg.DataDir)))
}

// openBackend makes a backend from the settings. One that keeps workspaces on this machine keeps them in dir.
func openBackend(ctx context.Context, cfg *config.Config, name, dir string) (sandbox.Backend, error) {
	s := cfg.Sandbox
	switch name {
	case config.BackendDocker:
		return openDocker(ctx, cfg, "")
	case config.BackendGVisor:
		return openDocker(ctx, cfg, s.Docker.GVisorRuntime)
	case config.BackendKubernetes:
		k := s.Kubernetes
		return kube.New(kube.Config{
			Kubeconfig: k.Kubeconfig, Context: k.Context, Namespace: k.Namespace,
			Image: s.Image, Images: s.Images, Guest: s.Guest, GuestImage: k.GuestImage,
			RuntimeClass: k.RuntimeClass, Isolation: sandbox.Isolation(k.Isolation),
			NodeSelector: k.NodeSelector, ImagePullSecrets: k.ImagePullSecrets, StartTimeout: k.StartTimeout,
			Requests: sandbox.Limits{CPUs: k.CPURequest, MemoryBytes: int64(k.MemoryRequest)},
		})
	case config.BackendSSH:
		return ssh.New(ssh.Config{
			Host: s.SSH.Host, HostKey: s.SSH.HostKey, User: s.SSH.User, KeyFile: s.SSH.KeyFile, Installed: s.SSH.Program,
			Machine:           ssh.Machine{Dir: s.SSH.Dir, Owner: owner(cfg), Toolchains: s.SSH.Toolchains},
			EgressFromMachine: s.SSH.Egress == config.EgressFromMachine,
		})
	case config.BackendAzure:
		a := s.Azure
		return azure.New(azure.Config{
			Subscription: a.Subscription, ResourceGroup: a.ResourceGroup, Group: a.Group, Region: a.Region,
			Endpoint: strings.TrimRight(a.Endpoint, "/"), Scope: a.TokenScope,
			Disk: a.Disk, DiskID: a.DiskID, Guest: s.Guest, Snapshots: a.Snapshots,
			CPUs: a.CPUs, MemoryBytes: int64(a.Memory), DiskBytes: int64(a.DiskSize),
			Credentials: a.Credentials, Hosts: a.Hosts,
			// Errors send the reader to the log for Azure's reason, also where the caller keeps none, as the doctor does.
			Log: newLogger(cfg.Log, os.Stderr, func(text string) string { return text }).With("backend", azure.Name),
		})
	case config.BackendUnconfined:
		return unconfined.New(unconfined.Config{Dir: filepath.Join(dir, ".unconfined")})
	}
	uid, gid, err := s.IDs()
	if err != nil {
		return nil, err
	}
	return bwrap.New(bwrap.Config{
		Dir: dir, Toolchains: s.Toolchains, Hide: cfg.PrivatePaths(), NoMounts: !s.Mounts, UID: uid, GID: gid,
		Spares: s.SpareWorktrees, HoldsSecret: jobs.HoldsSecret, Layouts: jobs.ToolchainLayouts(),
	})
}

func openDocker(ctx context.Context, cfg *config.Config, gVisor string) (sandbox.Backend, error) {
	s := cfg.Sandbox
	if s.Image == "" { // where Docker is the default, settings without an image still serve the other commands
		return nil, errors.New("commands run in Docker here, and no image is named; build deploy/docker/sandbox.Dockerfile, " +
			"and set sandbox.image to its name")
	}
	socket := "/var/run/docker.sock"
	if home, err := os.UserHomeDir(); err == nil && runtime.GOOS == "darwin" {
		if _, err := os.Stat(socket); err != nil { // Docker Desktop makes that link only on request
			socket = filepath.Join(home, ".docker/run/docker.sock")
		}
	}
	return docker.New(ctx, docker.Config{
		Host: cmp.Or(s.Docker.Host, os.Getenv("DOCKER_HOST"), "unix://"+socket), CertDir: s.Docker.CertDir, Owner: owner(cfg),
		Image: s.Image, Images: s.Images, Guest: s.Guest, GVisorRuntime: gVisor,
	})
}

// SSHHostCommand is the one argument with which the SSH backend runs this program on its machine.
const SSHHostCommand = ssh.HostCommand

// ServeSSHHost is that command. It returns the exit code.
func ServeSSHHost() int {
	err := ssh.Serve(os.Stdin, os.Stdout, func(machine ssh.Machine) (sandbox.Backend, error) {
		return bwrap.New(bwrap.Config{
			Dir: filepath.Join(machine.Dir, "workspaces", machine.Owner), Toolchains: machine.Toolchains, HoldsSecret: jobs.HoldsSecret,
			Layouts: jobs.ToolchainLayouts(),
		})
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "errand:", err)
		return 1
	}
	return 0
}
