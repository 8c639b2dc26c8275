package golang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{Preset: "go", Find: findSources, SkipsProxyForLoopback: true}

type goSettings struct{ GOPROXY, GOSUMDB, GOPRIVATE, GONOPROXY, GONOSUMDB string }

var goProxyEntry = regexp.MustCompile(`([^,|]+)([,|]?)`)

func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	settings, err := askGo(ctx, server)
	if err != nil {
		return err
	}
	var proxies strings.Builder
	hasProxy := false
	for _, match := range goProxyEntry.FindAllStringSubmatch(settings.GOPROXY, -1) {
		entry := strings.TrimSpace(match[1])
		if entry == "" || strings.HasPrefix(entry, "file:") { // the sandbox cannot see the server's folders
			continue
		}
		if entry != "direct" && entry != "off" {
			if entry, err = addSource(found, entry); err != nil {
				return fmt.Errorf("GOPROXY: %w", err)
			}
			hasProxy = true
		}
		proxies.WriteString(entry + match[2])
	}
	if !hasProxy {
		return errors.New("GOPROXY names no module proxy: set it to one in the server's environment")
	}
	// GOSUMDB is "off", or a name with an optional "+key" and an optional URL.
	checksums := strings.Fields(settings.GOSUMDB)
	if len(checksums) > 1 {
		checksums[1], err = addSource(found, checksums[1])
	} else if len(checksums) == 1 && checksums[0] != "off" {
		name, _, _ := strings.Cut(checksums[0], "+")
		_, err = addSource(found, name)
	}
	if err != nil {
		return fmt.Errorf("GOSUMDB: %w", err)
	}
	found.Env = []string{
		"GOPROXY=" + strings.TrimRight(proxies.String(), ",|"), "GOSUMDB=" + strings.Join(checksums, " "),
		"GOPRIVATE=" + settings.GOPRIVATE, "GONOPROXY=" + settings.GONOPROXY, "GONOSUMDB=" + settings.GONOSUMDB,
	}
	return nil
}

func askGo(ctx context.Context, server egress.Environment) (goSettings, error) {
	output, err := server.With("GOTOOLCHAIN=local").
		Ask(ctx, "go", "env", "-json", "GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB")
	settings := goSettings{
		server.Get("GOPROXY"), server.Get("GOSUMDB"), server.Get("GOPRIVATE"), server.Get("GONOPROXY"),
		server.Get("GONOSUMDB"),
	}
	switch {
	case errors.Is(err, egress.ErrNotInstalled) && settings.GOPROXY != "":
		return settings, nil
	case err != nil:
		return settings, fmt.Errorf("%w: install Go, or set GOPROXY", err)
	}
	if err := json.Unmarshal([]byte(output), &settings); err != nil {
		return settings, fmt.Errorf("read the output of go env: %w", err)
	}
	return settings, nil
}

// addSource returns the address that the sandbox's Go should use.
func addSource(found *egress.Sources, text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := found.Add(text)
	if err != nil {
		return "", err
	}
	return u.String(), nil
}
