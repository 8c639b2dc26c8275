// Package sandbox runs untrusted commands away from the server.
//
// A [Backend] does one thing: it starts the guest (package guest) somewhere isolated, and hands back a byte stream to
// it. [Open] speaks the guest's protocol on that stream, so commands, files and connections work alike on every backend
// and none needs a network or a shared disk. A workspace is the two folders [Root] and [Home]. It may outlive a sandbox,
// and only one sandbox has it at a time.
//
// A backend declares what it can enforce in its [Traits]. The [Router] refuses work that needs more, and never falls
// back to another backend. Package sandboxtest has the suite that each backend must pass.
//
// Everything that the guest sends is treated as hostile. Sizes are bounded, paths and error codes are checked, and a
// stream that breaks is never taken for a success.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"time"
)

// The two folders of a workspace, as commands see them.
const (
	Root = "/workspace"
	Home = "/home/errand"
)

// Backend starts guests and keeps their workspaces.
type Backend interface {
	Traits() Traits
	// Start starts a guest. The context bounds only the start. Callers use Open instead.
	Start(ctx context.Context, spec Spec) (Instance, error)
	// List returns the workspaces that the backend holds now, ordered by ID.
	List(ctx context.Context) ([]Workspace, error)
	// Remove deletes a workspace. A missing one is a success; one in use is CodeBusy.
	Remove(ctx context.Context, workspaceID string) error
}

// Evictor is a Backend whose sandboxes live on while the server that started them is stalled or cut off.
type Evictor interface {
	// Evict ends the sandbox that is using a workspace, if there is one. A workspace that is kept stays.
	Evict(ctx context.Context, workspaceID string) error
}

// Evict frees a workspace that is by rights the caller's. It does nothing on a backend that is no Evictor.
func Evict(ctx context.Context, backend Backend, workspaceID string) error {
	evictor, ok := backend.(Evictor)
	if err := CheckWorkspaceID(workspaceID); err != nil || !ok {
		return err
	}
	return Typed("evict", evictor.Evict(ctx, workspaceID))
}

// Instance is a started guest: the byte stream to it, and what the backend does to contain it.
type Instance interface {
	// Close kills every process of the sandbox and waits for them. It is called once.
	io.ReadWriteCloser
	// Held reports the limits that the backend itself enforces. The guest is asked to enforce the others.
	Held() Held
	// Explain says why the stream has failed with cause, and may wait for the platform to tell. It is called at most
	// once. A guest that has not answered with a single byte has probably never run.
	Explain(cause error, answered bool) error
}

// Workspace is an entry of a backend's listing.
type Workspace struct {
	ID       string
	Running  bool
	LastUsed time.Time
}

// Spec describes one sandbox.
type Spec struct {
	// Workspace is an ID of up to 128 letters, digits, dots, dashes and underscores. Its Root and Home persist
	// between sandboxes if the backend KeepsWorkspaces. A second sandbox on it at the same time is CodeBusy.
	Workspace string
	// MustExist refuses, with CodeNoWorkspace, to create the workspace.
	MustExist bool
	// Shares are refused, with CodeUnsupported, by a backend that does not share a disk.
	Shares []Share
	// Env holds NAME=value pairs for every command, over the backend's own (PATH, HOME and the like). In
	// PATH, $PATH stands for the backend's.
	Env    []string
	Limits Limits
	// Image is the name that the operator gave to an image, or empty for the default.
	Image string

	// Root is the folder in which commands find the worktree, if not [Root], which then stays a second name for it.
	Root     string
	Accounts Accounts
	Grants   []Grant
}

// Share shows a host folder read-only. Its files must be readable by the sandbox's user: when the server is root,
// that means by everyone. The folders above it may be private.
type Share struct {
	HostPath  string
	GuestPath string
}

var workspaceID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckWorkspaceID returns CodeInvalid for an ID that is not safe as a file name.
func CheckWorkspaceID(id string) error {
	if len(id) > 128 || !workspaceID.MatchString(id) {
		return Errorf(CodeInvalid, "check workspace",
			"%q is not a workspace ID: use up to 128 letters, digits, dots, dashes and underscores", id)
	}
	return nil
}

func (s Spec) check(traits Traits) error {
	if err := CheckWorkspaceID(s.Workspace); err != nil {
		return err
	}
	if err := checkCapabilities(traits, Needs{Capabilities: s.capabilities()}); err != nil {
		return err
	}
	if len(s.Shares) > 0 && !traits.SharesDisk {
		return Errorf(CodeUnsupported, "open", "the %s backend shares no disk, so it cannot show %s",
			traits.Name, s.Shares[0].HostPath)
	}
	for _, share := range s.Shares {
		if p := share.GuestPath; !path.IsAbs(p) || path.Clean(p) != p || p == "/" || strings.ContainsRune(p, 0) {
			return Errorf(CodeInvalid, "open", "a share's guest path must be clean, absolute and not /: %q", p)
		}
	}
	if l := s.Limits; l.MemoryBytes < 0 || l.Processes < 0 || l.CPUs < 0 || l.DiskBytes < 0 {
		return Errorf(CodeInvalid, "open", "a limit is negative: %+v", l)
	}
	if err := cmp.Or(s.CheckDeclared(), checkEnv(s.Env)); err != nil {
		return &Error{Code: CodeInvalid, Op: "open", Err: err}
	}
	return nil
}

func checkEnv(env []string) error {
	for i, pair := range env {
		// The entry may hold a granted secret, so the message gives only its place.
		if strings.IndexByte(pair, '=') < 1 || strings.ContainsRune(pair, 0) {
			return fmt.Errorf("environment entry %d is not of the form NAME=value", i+1)
		}
	}
	return nil
}
