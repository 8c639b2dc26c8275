package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// loopbackAlias stands for the server's loopback, since Go never sends a request for a loopback address to a proxy.
const loopbackAlias = "server-loopback.invalid"

type goSettings struct{ GOPROXY, GOSUMDB, GOPRIVATE, GONOPROXY, GONOSUMDB string }

var goProxyEntry = regexp.MustCompile(`([^,|]+)([,|]?)`)

func readGo(ctx context.Context, server environment, e *ecosystem) error {
	settings, err := askGo(ctx, server)
	if err != nil {
		return err
	}
	var proxies strings.Builder
	for _, match := range goProxyEntry.FindAllStringSubmatch(settings.GOPROXY, -1) {
		entry := strings.TrimSpace(match[1])
		if entry == "" || strings.HasPrefix(entry, "file:") { // the sandbox cannot see the server's folders
			continue
		}
		if entry != "direct" && entry != "off" {
			if entry, err = e.addForGo(entry); err != nil {
				return fmt.Errorf("GOPROXY: %w", err)
			}
		}
		proxies.WriteString(entry + match[2])
	}
	if len(e.registries) == 0 {
		return errors.New("GOPROXY names no module proxy: set it to one in the server's environment")
	}
	// GOSUMDB is "off", or a name with an optional "+key" and an optional URL.
	checksums := strings.Fields(settings.GOSUMDB)
	if len(checksums) > 1 {
		checksums[1], err = e.addForGo(checksums[1])
	} else if len(checksums) == 1 && checksums[0] != "off" {
		name, _, _ := strings.Cut(checksums[0], "+")
		_, err = e.addForGo(name)
	}
	if err != nil {
		return fmt.Errorf("GOSUMDB: %w", err)
	}
	e.env = []string{
		"GOPROXY=" + strings.TrimRight(proxies.String(), ",|"), "GOSUMDB=" + strings.Join(checksums, " "),
		"GOPRIVATE=" + settings.GOPRIVATE, "GONOPROXY=" + settings.GONOPROXY, "GONOSUMDB=" + settings.GONOSUMDB,
	}
	return nil
}

func askGo(ctx context.Context, server environment) (goSettings, error) {
	output, err := server.with("GOTOOLCHAIN=local").
		ask(ctx, "go", "env", "-json", "GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB")
	settings := goSettings{
		server.get("GOPROXY"), server.get("GOSUMDB"), server.get("GOPRIVATE"), server.get("GONOPROXY"),
		server.get("GONOSUMDB"),
	}
	switch {
	case errors.Is(err, errNotInstalled) && settings.GOPROXY != "":
		return settings, nil
	case err != nil:
		return settings, fmt.Errorf("%w: install Go, or set GOPROXY", err)
	}
	if err := json.Unmarshal([]byte(output), &settings); err != nil {
		return settings, fmt.Errorf("read the output of go env: %w", err)
	}
	return settings, nil
}

// addForGo returns the address that the sandbox's Go should use.
func (e *ecosystem) addForGo(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := e.add(text)
	if err != nil {
		return "", err
	}
	if registry, err := originOf(u); err == nil && isLoopback(registry.host) {
		alias := destination{loopbackAlias, registry.port}
		e.aliases[alias] = registry
		u.Host = alias.String()
	}
	return u.String(), nil
}
