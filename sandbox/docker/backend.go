// Package docker is the sandbox backend that runs a container for each sandbox, through the Engine API, with runc or
// gVisor. Workspaces are volumes and nothing of the server is mounted, so the engine may be on another machine.
//
// The operator's image gets one more layer, with the guest and its account. A container has no network, no capabilities
// and a read-only root, and ends when the server's connection does. Its name is the lock on its workspace.
package docker

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/launch"
)

// Config configures a Backend.
type Config struct {
	// Host is the engine's unix:// or tcp:// address. CertDir, if set, has ca.pem, cert.pem and key.pem for TLS.
	Host, CertDir string
	// Owner tells this installation's containers and volumes from another's. It has only letters and digits.
	Owner string
	// Image is the default one, and Images are those that a Spec may name. The engine must have them.
	Image  string
	Images map[string]string
	// GVisorRuntime is the engine's name for runsc. Empty means the engine's default runtime.
	GVisorRuntime string
	// Guest is the path of the guest in the images. If it is empty Program, by default this one, is copied into them,
	// provided that it can run there.
	Guest, Program string
}

// Backend starts containers.
type Backend struct {
	config Config
	engine *engine
	cores  float64
	// program is nil when the guest comes from the image.
	program   *launch.Program
	preparing sync.Mutex
}

// New asks the engine what it can do.
func New(ctx context.Context, config Config) (*Backend, error) {
	b := &Backend{config: config}
	if err := b.setUp(ctx); sandbox.CodeOf(err) != "" {
		return nil, err
	} else if err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up Docker", Err: err}
	}
	return b, nil
}

func (b *Backend) setUp(ctx context.Context) (err error) {
	if b.engine, err = newEngine(b.config.Host, b.config.CertDir); err != nil {
		return err
	}
	if err := b.engine.negotiate(ctx); err != nil {
		return err
	}
	var info struct {
		NCPU     float64
		Runtimes map[string]struct{ Path, RuntimeType string }
	}
	if err := b.engine.call(ctx, http.MethodGet, "/info", nil, &info); err != nil {
		return err
	}
	b.cores = info.NCPU
	// The name is the operator's choice, and could stand for any runtime.
	if name := b.config.GVisorRuntime; name != "" {
		if runtime := info.Runtimes[name]; !strings.Contains(path.Base(runtime.Path)+runtime.RuntimeType, "runsc") {
			return fmt.Errorf("the engine has no runtime %q that is gVisor; install gVisor and run `runsc install`, "+
				"or set sandbox.backend to docker", name)
		}
	}
	if b.config.Guest == "" {
		b.program, _ = launch.Open(b.config.Program) // as on macOS, where it is no Linux program
	}
	return nil
}

// Traits implements sandbox.Backend.
func (b *Backend) Traits() sandbox.Traits {
	traits := sandbox.Traits{
		Name: "docker", Isolation: sandbox.IsolationContainer, Egress: sandbox.EveryEgressMode(), Offline: true,
		Capabilities: []sandbox.Capability{sandbox.KeepsWorkspaces, sandbox.Images},
	}
	if b.config.GVisorRuntime != "" {
		traits.Name = "gvisor"
		traits.Isolation = sandbox.IsolationHardened
	}
	return traits
}

// Start implements sandbox.Backend.
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	reference, err := image.Choose(spec.Image, b.config.Image, b.config.Images)
	if err != nil {
		return nil, err
	}
	if spec.MustExist {
		err := b.engine.call(ctx, http.MethodGet, "/volumes/"+b.volume(spec.Workspace, "workspace"), nil, nil)
		if isStatus(err, http.StatusNotFound) {
			err = sandbox.NoWorkspace(spec.Workspace)
		}
		if err != nil {
			return nil, sandbox.Typed("start", err)
		}
	}
	prepared, err := b.prepare(ctx, reference)
	if err != nil {
		return nil, sandbox.Typed("prepare the image", err)
	}
	started, err := b.start(ctx, spec, prepared)
	if err != nil {
		return nil, sandbox.Typed("start", err)
	}
	started.image = reference
	return started, nil
}
