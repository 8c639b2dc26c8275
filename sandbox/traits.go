package sandbox

import "slices"

// Traits are what a backend declares of itself. One that declares nothing enforces nothing.
type Traits struct {
	Name         string
	Isolation    Isolation
	Capabilities []Capability
	// Egress lists the modes that the backend enforces.
	Egress []EgressMode
	// Image names the one that a Router has chosen for the work, if any.
	Image string
	// Offline says that a sandbox has no network interface but its loopback.
	Offline bool
	// Credentials name those that the platform lends to every sandbox.
	Credentials []string
	// SharesDisk says that Spec.Shares is supported.
	SharesDisk bool
}

// Has reports whether the backend has a capability.
func (t Traits) Has(capability Capability) bool { return slices.Contains(t.Capabilities, capability) }

// HoldsEgress reports whether the proxy is a command's only way out.
func (t Traits) HoldsEgress() bool { return slices.Contains(t.Egress, EgressClosed) }

// Isolation names the kind of boundary around a sandbox.
type Isolation string

// The levels of isolation, weakest first.
const (
	IsolationNone      Isolation = "none"               // an ordinary process of the server's user
	IsolationContainer Isolation = "container"          // Linux namespaces on the host's kernel
	IsolationHardened  Isolation = "hardened_container" // a kernel in user space, such as gVisor
	IsolationMicroVM   Isolation = "microvm"
	IsolationVM        Isolation = "vm"
)

// rank orders the levels. An unknown one is -1.
func (i Isolation) rank() int {
	return slices.Index([]Isolation{IsolationNone, IsolationContainer, IsolationHardened, IsolationMicroVM, IsolationVM}, i)
}

// Capability is something that not every backend can do. Its value completes the sentence "the backend cannot".
type Capability string

// The capabilities of backends.
const (
	// KeepsWorkspaces means that Root and Home outlive a sandbox.
	KeepsWorkspaces Capability = "keep a workspace between sandboxes"
	// Images means that Spec.Image is supported.
	Images Capability = "run a chosen image"
)

// capabilities returns those that the spec calls for.
func (s Spec) capabilities() []Capability {
	needed := s.DeclaredCapabilities()
	if s.Image != "" {
		needed = append(needed, Images)
	}
	return needed
}

// EgressMode says how much of the network commands may reach.
type EgressMode string

// The modes, from least to most access.
const (
	EgressClosed       EgressMode = "closed"
	EgressAllowlist    EgressMode = "allowlist"
	EgressUnrestricted EgressMode = "unrestricted"
)

// EveryEgressMode is what a backend enforces if its sandboxes have no way out but the guest's stream.
func EveryEgressMode() []EgressMode {
	return []EgressMode{EgressClosed, EgressAllowlist, EgressUnrestricted}
}
