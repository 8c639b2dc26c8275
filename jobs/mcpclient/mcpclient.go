// Package mcpclient reaches the operator's MCP servers from Errand's own server, through the official SDK.
//
// A server is an address, or a program that is started beside Errand and never in a sandbox, so its credentials stay
// out of the agent's reach. The client only lists and calls tools: it gives a server no roots, no model and no way to ask
// a person. All that a server says, its errors too, is untrusted.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/settings"
)

// maxListed bounds the tools that are read of one server.
const maxListed = 2000

// Credential returns the present value of a credential.
type Credential func(context.Context, settings.Credential) (string, error)

// Connection is an open session with a server.
type Connection struct {
	// Tools are those that the operator listed, in that order.
	Tools []Tool

	server  settings.MCPServer
	session *mcp.ClientSession
	// release frees what the transport holds.
	release func()
}

// Open connects to a server, which must have every tool that the operator listed. The context bounds only the start.
func Open(ctx context.Context, server settings.MCPServer, credential Credential) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, server.Timeout)
	defer cancel()
	reach := overHTTP
	if server.URL == "" {
		reach = asProgram
	}
	way, err := reach(ctx, server, credential)
	if err != nil {
		return nil, err
	}
	c := &Connection{server: server, release: way.release}
	client := mcp.NewClient(&mcp.Implementation{Name: "errand", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	c.session, err = client.Connect(ctx, way.transport, nil)
	if err != nil {
		way.release()
		return nil, fmt.Errorf("connect: %w%s", c.explain(err), way.lastWords())
	}
	if err := c.list(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Connection) list(ctx context.Context) error {
	var names []string
	wanted := map[string]*mcp.Tool{}
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("list its tools: %w", c.explain(err))
		} else if len(names) == maxListed {
			break
		}
		names = append(names, plaintext.ClipEnd(tool.Name, 100))
		if slices.Contains(c.server.Tools, tool.Name) {
			wanted[tool.Name] = tool
		}
	}
	for _, name := range c.server.Tools {
		if wanted[name] == nil {
			return fmt.Errorf("it has no tool %s; list one of those that it has: %s", name, plaintext.Some(names, 30))
		}
		tool, err := describe(wanted[name])
		if err != nil {
			return fmt.Errorf("its tool %s cannot be offered: %w", name, err)
		}
		c.Tools = append(c.Tools, tool)
	}
	return nil
}

// Close ends the session, and the program if it is one.
func (c *Connection) Close() {
	_ = c.session.Close() // a server that ends badly has still ended
	c.release()
}

// Result is what a tool returned.
type Result struct {
	Text   string
	Images [][]byte
	// Failed is set if the tool says that the call did not work.
	Failed bool
}

// Call calls a tool. After an error the connection may be broken.
func (c *Connection) Call(ctx context.Context, tool string, args json.RawMessage) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.server.Timeout)
	defer cancel()
	returned, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return Result{}, c.explain(err)
	}
	result := Result{Failed: returned.IsError}
	var texts []string
	for _, content := range returned.Content {
		if image, ok := content.(*mcp.ImageContent); ok {
			result.Images = append(result.Images, image.Data)
		} else {
			texts = append(texts, textOf(content))
		}
	}
	// A server that sends both should say the same in each.
	if len(texts) == 0 && returned.StructuredContent != nil {
		encoded, _ := json.Marshal(returned.StructuredContent) // it was decoded from JSON
		texts = []string{string(encoded)}
	}
	result.Text = strings.Join(texts, "\n\n")
	return result, nil
}

func textOf(content mcp.Content) string {
	switch content := content.(type) {
	case *mcp.TextContent:
		return content.Text
	case *mcp.ResourceLink:
		return strings.TrimSpace(content.Name + " " + content.URI + " " + content.Description)
	case *mcp.EmbeddedResource:
		if content.Resource != nil && content.Resource.Text != "" {
			return content.Resource.URI + "\n" + content.Resource.Text
		}
	}
	return "(A part that is neither text nor an image was left out.)"
}

func (c *Connection) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", c.server.Timeout)
	}
	return err
}
