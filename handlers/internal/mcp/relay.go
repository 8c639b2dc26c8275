package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Relay offers the tools of a remote Errand to a client that speaks only to local programs.
type Relay struct {
	// URL is the server's, with or without /mcp.
	URL, Token, Version string
}

// Serve speaks to one client, until it hangs up or ctx ends.
func (r Relay) Serve(ctx context.Context, transport sdk.Transport) error {
	endpoint, err := endpointOf(r.URL)
	if err != nil {
		return err
	}
	remote, err := r.connect(ctx, endpoint)
	if err != nil {
		return err
	}
	defer remote.Close()
	server := newServer(r.Version, remote.InitializeResult().Instructions, nil)
	for tool, err := range remote.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("list the tools at %s: %w", endpoint, err)
		}
		server.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			result, err := r.call(ctx, endpoint, request.Params)
			if err != nil {
				result = &sdk.CallToolResult{}
				result.SetError(err)
			}
			return result, nil
		})
	}
	return server.Run(ctx, transport)
}

// call connects afresh, so that the relay outlives a restart of the server or a night without a network.
func (r Relay) call(ctx context.Context, endpoint string, asked *sdk.CallToolParamsRaw) (*sdk.CallToolResult, error) {
	remote, err := r.connect(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	params := &sdk.CallToolParams{Name: asked.Name}
	if len(asked.Arguments) > 0 {
		params.Arguments = asked.Arguments
	}
	return remote.CallTool(ctx, params)
}

func (r Relay) connect(ctx context.Context, endpoint string) (*sdk.ClientSession, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "errand-relay", Version: r.Version}, nil)
	remote, err := client.Connect(ctx, &sdk.StreamableClientTransport{
		Endpoint: endpoint, HTTPClient: &http.Client{Transport: bearer(r.Token)}, DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Errand at %s; check --url and the token: %w", endpoint, err)
	}
	return remote, nil
}

func endpointOf(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return "", fmt.Errorf("--url is not a server's address: write it as %s", "https://errand.example.com")
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if parsed.Scheme == "http" && parsed.Hostname() != "localhost" && !ip.IsLoopback() {
		return "", fmt.Errorf("the token would travel to %s unencrypted: use https, or an SSH tunnel to localhost", parsed.Host)
	}
	parsed.Path = strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/mcp") + "/mcp"
	parsed.RawPath = ""
	return parsed.String(), nil
}

// bearer is a transport that adds a token. It follows no redirect, which would take the token along.
type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		defer response.Body.Close()
		return nil, fmt.Errorf("the server redirects to %.200q: give the final address", response.Header.Get("Location"))
	case status == http.StatusUnauthorized, status == http.StatusRequestEntityTooLarge:
		// The SDK would report only the status, and the server's words name the fix.
		defer response.Body.Close()
		var refusal struct{ Error struct{ Message string } }
		_ = json.NewDecoder(io.LimitReader(response.Body, textBytes)).Decode(&refusal)
		return nil, fmt.Errorf("%s: %s", response.Status, refusal.Error.Message)
	}
	return response, nil
}
