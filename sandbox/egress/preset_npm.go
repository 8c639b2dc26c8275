package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

// readNPM writes a user's .npmrc, which npm, pnpm and Yarn 1 all read, and which a project's own file overrides.
func readNPM(ctx context.Context, server environment, e *ecosystem) error {
	server = server.with("npm_config_update_notifier=false", "COREPACK_ENABLE_NETWORK=0")
	registries, err := askNPM(ctx, server)
	if err != nil {
		return err
	}
	var npmrc strings.Builder
	for _, key := range slices.Sorted(maps.Keys(registries)) {
		u, err := e.add(registries[key])
		if err != nil {
			return fmt.Errorf("npm's %s: %w", key, err)
		}
		fmt.Fprintf(&npmrc, "%s=%s\n", key, u)
		if key != "registry" {
			continue
		}
		address := strings.TrimRight(u.String(), "/")
		e.env = []string{"YARN_NPM_REGISTRY_SERVER=" + address, "COREPACK_NPM_REGISTRY=" + address}
		if u.Scheme == "http" {
			e.env = append(e.env, "YARN_UNSAFE_HTTP_WHITELIST="+u.Hostname())
		}
	}
	e.files[sandbox.Home+"/.npmrc"] = npmrc.String() + "update-notifier=false\n"

	// Yarn has a registry of its own, which its lock files name. The key differs between its versions.
	for _, key := range []string{"registry", "npmRegistryServer"} {
		if address, err := server.ask(ctx, "yarn", "config", "get", key); err == nil {
			if _, err := e.add(address); err == nil {
				break
			}
		}
	}
	return nil
}

// askNPM maps "registry" and each "@scope:registry" to its address.
func askNPM(ctx context.Context, server environment) (map[string]string, error) {
	// Read directly, as npm would hide a password in it.
	fromVariable := server.get("npm_config_registry", "NPM_CONFIG_REGISTRY")
	output, err := server.ask(ctx, "npm", "config", "list", "--json")
	if errors.Is(err, errNotInstalled) && fromVariable != "" {
		return map[string]string{"registry": fromVariable}, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: install npm, or set NPM_CONFIG_REGISTRY", err)
	}
	var settings map[string]json.RawMessage
	if err := json.Unmarshal([]byte(output), &settings); err != nil {
		return nil, fmt.Errorf("read the output of npm config list: %w", err)
	}
	registries := map[string]string{"registry": ""}
	for key, raw := range settings {
		var address string
		isRegistry := key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		if isRegistry && json.Unmarshal(raw, &address) == nil {
			registries[key] = address
		}
	}
	if fromVariable != "" {
		registries["registry"] = fromVariable
	}
	return registries, nil
}
