package settings

import (
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// DefaultProfile names the profile that always exists.
const DefaultProfile = "default"

// Profile is one of the operator's ways to run the agent.
type Profile struct {
	Name string
	// Repositories may use the profile: "owner/name" or "owner/*". With none listed, all may.
	Repositories []string

	// Engine names the agent, as the operator's file does.
	Engine string
	// Program is what an engine other than the built-in one runs.
	Program Program
	// Gateway leads to the profile's model. It is nil when the agent is not allowed, or has a subscription.
	Gateway *model.Gateway
	// ModelKey is set when the gateway's key is a named credential.
	ModelKey Credential
	Reviewer Reviewer
	// Instructions are the operator's own to the agent.
	Instructions string
	Capabilities Capabilities

	// Egress is what the agent reaches, and the most that it can be given. Nil leaves that to the repository.
	Egress *egress.Declaration
	Limits Limits

	// Sandbox is what the profile asks of the router.
	Sandbox sandbox.Needs

	Workspace WorkspaceSpec

	// Credentials enter the agent's sandbox, by the name of the variable that holds each there.
	Credentials map[string]Credential

	// MCPServers are in the order of their names.
	MCPServers []MCPServer
}

// Capabilities are what a profile lets the agent do, beyond the file tools and the catalog.
type Capabilities struct {
	Shell, Browser, Database, KeepsNotes bool
}

// Credential stands for a secret. Ask for its value at each use, as a named one can be rotated at any time.
type Credential struct {
	// Name is set for one that `errand credentials` keeps, and Value for one that was read from a variable or a file.
	Name, Value string
}

// IsNamed reports whether `errand credentials` keeps it.
func (c Credential) IsNamed() bool { return c.Name != "" }

// String never gives the value.
func (c Credential) String() string { return "credential " + c.Name }
