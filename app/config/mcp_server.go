package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// defaultMCPTimeout allows for a program that is fetched when it first starts.
const defaultMCPTimeout = time.Minute

// MCPServer is a server whose tools a profile gives the agent. It has either a URL or a program to Run.
type MCPServer struct {
	URL string `yaml:"url,omitempty"`
	// Token is sent as a bearer token, and Headers as they are.
	Token   *Source           `yaml:"token,omitempty"`
	Headers map[string]Source `yaml:"headers,omitempty"`

	// Run starts a program beside Errand, with Env and Credentials as its variables.
	Run         []string          `yaml:"run,omitempty"`
	Env         map[string]string `yaml:"env,omitempty"`
	Credentials map[string]Source `yaml:"credentials,omitempty"`

	// Tools are the only ones that the agent is offered.
	Tools []string `yaml:"tools"`
	// PublicData says that nothing which they return is private.
	PublicData bool          `yaml:"public_data,omitempty"`
	Timeout    time.Duration `yaml:"timeout"`
}

// sources returns where the server's credentials are kept, by their keys within it.
func (m MCPServer) sources() map[string]Source {
	return sourcesIn(reflect.ValueOf(m))
}

func (c *Config) validateMCPServers(r *report, section string, servers map[string]MCPServer) {
	offered := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		key, server := yamlfile.Child(section, name), servers[name]
		switch {
		case (server.URL == "") == (len(server.Run) == 0):
			r.at(key, "needs either url (its address) or run (its program and arguments), and not both")
		case server.URL != "":
			server.validateAddress(r, key)
		default:
			c.validateMCPProgram(r, key, server)
		}
		sources := server.sources()
		for _, inner := range slices.Sorted(maps.Keys(sources)) {
			c.validateSource(r, key+"."+inner, sources[inner])
		}
		if len(server.Tools) == 0 {
			r.at(key, "gives the agent no tool; list those that it may call under tools")
		}
		for i, tool := range server.Tools {
			at, called := yamlfile.Item(key+".tools", i), settings.MCPToolName(name, tool)
			switch {
			case tool == "" || strings.Contains(tool, "*"):
				r.at(at, "must be the name of one tool; there are no patterns")
			case offered[called]:
				r.at(at, "would be a second tool called %s; remove one of the two", called)
			case len(called) > settings.MaxMCPToolName:
				r.at(at, "and its server's name may have %d characters together; shorten the server's", settings.MaxMCPToolName-len("__"))
			}
			offered[called] = true
		}
	}
}

func (m MCPServer) validateAddress(r *report, key string) {
	address, _, _ := strings.Cut(m.URL, "?") // some servers take their options there
	r.address(key+".url", address)
	if _, err := url.Parse(m.URL); err != nil {
		r.at(key+".url", "is not a valid address")
	}
	if len(m.Env)+len(m.Credentials) > 0 {
		r.at(key, "has a url, but env and credentials are a program's variables; use token or headers")
	}
}

// validateMCPProgram refuses a program, or an argument of one, that a job could have written.
func (c *Config) validateMCPProgram(r *report, key string, m MCPServer) {
	if m.Token != nil || len(m.Headers) > 0 {
		r.at(key, "runs a program, but token and headers go with a url; use credentials")
	}
	if program := m.Run[0]; program == "" || strings.Contains(program, "/") && !filepath.IsAbs(program) {
		r.at(key+".run", "must start with a program on the PATH or with an absolute path, since it runs in an empty folder")
	}
	writable := []string{c.DataDir}
	for _, profile := range c.Profiles {
		for _, grant := range profile.Workspace.Grants {
			if grant.Writable {
				writable = append(writable, grant.HostPath)
			}
		}
	}
	for i, arg := range m.Run {
		if filepath.IsAbs(arg) && slices.ContainsFunc(writable, func(folder string) bool { return overlap(arg, folder) }) {
			r.at(yamlfile.Item(key+".run", i), "overlaps data_dir or a writable grant, where a job can write; name a path of its own")
		}
	}
}

// mcpServerWith returns the key of an MCP server that has a credential, or "".
func (c *Config) mcpServerWith(s Source) string {
	for _, profile := range slices.Sorted(maps.Keys(c.Profiles)) {
		servers := c.Profiles[profile].MCPServers
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			if slices.Contains(slices.Collect(maps.Values(servers[name].sources())), s) {
				return "profiles." + profile + ".mcp_servers." + name
			}
		}
	}
	return ""
}
