// Package mcptools gives the agent the listed tools of its profile's MCP servers.
//
// Each call is made by Errand's own server, which holds the credentials, and none is made before it is on record. A
// tool's description is pinned when a thread first gets it. So a server that is down or has changed cannot alter the
// tools of a conversation, and a later session connects only if the agent makes a call.
package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/mcpclient"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/settings"
)

const (
	// maxResultBytes is how much of a result the model is shown.
	maxResultBytes = 32_000
	// maxArgumentBytes lets the audit trail have all that leaves for a server.
	maxArgumentBytes = 32 << 10
	maxImages        = 4
)

// Keep saves a text where the agent can read it, and returns the path.
type Keep func(context.Context, string) (string, error)

// Servers are those of one job. They take one call at a time.
type Servers struct {
	run        *stage.Run
	credential mcpclient.Credential
	keep       Keep
	jobID      string // calls may run beside a save, which replaces the record
	open       map[string]*mcpclient.Connection
}

// For returns a job's servers. None is connected until it is needed.
func For(r *stage.Run, credential mcpclient.Credential, keep Keep) *Servers {
	return &Servers{run: r, credential: credential, keep: keep, jobID: r.Job.ID, open: map[string]*mcpclient.Connection{}}
}

// Close ends every connection and program. A later call opens its own anew.
func (s *Servers) Close() {
	for name := range s.open {
		s.disconnect(name)
	}
}

func (s *Servers) disconnect(name string) {
	if connection := s.open[name]; connection != nil {
		connection.Close()
		delete(s.open, name)
	}
}

// LongestPrivateReply is the size of the longest reply that is for the model alone, or zero if there can be none.
func LongestPrivateReply(r *stage.Run) int64 {
	if !slices.ContainsFunc(r.Profile().MCPServers, func(server settings.MCPServer) bool { return !server.PublicData }) {
		return 0
	}
	return 2 * maxResultBytes // with room for JSON's escapes
}

// Offer returns the tools.
func (s *Servers) Offer(ctx context.Context) ([]agent.Tool, error) {
	servers := s.run.Profile().MCPServers
	if len(servers) == 0 {
		return nil, nil
	} else if s.run.ForStranger() {
		s.run.Logf("there are no MCP servers for a pull request from a fork")
		return nil, nil
	}
	pinned, err := s.pin(ctx, servers)
	if err != nil {
		return nil, err
	}
	var tools []agent.Tool
	for _, server := range servers {
		for _, name := range server.Tools {
			offered := settings.MCPToolName(server.Name, name)
			description := "From the operator's server " + server.Name + ". " + pinned[offered].Description
			if !server.PublicData {
				description += " What it returns is private, and what you write may be published: describe it, and copy none of it."
			}
			call := func(ctx context.Context, args json.RawMessage) (agent.Reply, error) {
				return s.call(ctx, server, name, args)
			}
			tools = append(tools, agent.Tool{Name: offered, Description: description, Schema: pinned[offered].Schema, Call: call})
		}
	}
	return tools, nil
}

// pin returns the tools as the thread first had them, by the agent's names, and asks for those that are new to it.
func (s *Servers) pin(ctx context.Context, servers []settings.MCPServer) (map[string]mcpclient.Tool, error) {
	key, pinned := "threads/"+s.run.Thread.ID+"/mcp-tools.json", map[string]mcpclient.Tool{}
	if err := blob.ReadJSON(ctx, s.run.Blobs, key, &pinned); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the thread's MCP tools: %w", err)
	}
	before := len(pinned)
	for _, server := range servers {
		isNew := func(tool string) bool { return pinned[settings.MCPToolName(server.Name, tool)].Schema == nil }
		if !slices.ContainsFunc(server.Tools, isNew) {
			continue
		}
		connection, err := mcpclient.Open(ctx, server, s.credential)
		if err != nil {
			return nil, s.unusable(ctx, server, err)
		}
		connection.Close()
		for _, tool := range connection.Tools {
			if isNew(tool.Name) {
				pinned[settings.MCPToolName(server.Name, tool.Name)] = tool
			}
		}
	}
	if len(pinned) == before {
		return pinned, nil
	}
	return pinned, blob.WriteJSON(ctx, s.run.Blobs, key, pinned)
}

// unusable stops the job. The cause may name the operator's hosts and paths, so only the job's log has it.
func (s *Servers) unusable(ctx context.Context, server settings.MCPServer, err error) error {
	if _, noCredential := errors.AsType[*job.Stop](err); noCredential || ctx.Err() != nil {
		return err
	}
	s.run.Logf("the MCP server %s cannot be used: %s", server.Name, plaintext.OneLine(err.Error()))
	return &job.Stop{
		Reason: job.EngineFailed, Detail: fmt.Sprintf("The profile's MCP server %s cannot be used.", server.Name),
		Advice: "The operator should read the job's log, and run `errand doctor`.",
	}
}
