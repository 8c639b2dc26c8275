package settings

import (
	"regexp"
	"time"
)

// MCPServer is one of the operator's servers, whose listed tools a profile gives the agent.
type MCPServer struct {
	Name string
	// Tools are the only ones that are offered, by the server's own names.
	Tools []string
	// PublicData is set if nothing that the tools return is private.
	PublicData bool
	// Timeout bounds the start of a connection, and each call.
	Timeout time.Duration

	// A server has either a URL, to which Token and Headers are sent, or a program to Run, with Env and Credentials.
	URL     string
	Token   *Credential
	Headers map[string]Credential

	Run         []string
	Env         map[string]string
	Credentials map[string]Credential
}

// MaxMCPToolName leaves room for an outside program's prefix in the 64 characters that providers take.
const MaxMCPToolName = 50

var notInToolName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// MCPToolName is what the agent calls a server's tool. None of Errand's own has two underscores in a row.
func MCPToolName(server, tool string) string {
	return server + "__" + notInToolName.ReplaceAllString(tool, "_")
}
