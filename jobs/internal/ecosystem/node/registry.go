package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{
	Preset: "npm",
	Find:   findSources,
	ProxyEnv: func(address string) []string {
		return []string{"YARN_HTTP_PROXY=http://" + address, "YARN_HTTPS_PROXY=http://" + address}
	},
	CertificateVariables: []string{"NODE_EXTRA_CA_CERTS"},
	ReadingPosts:         []string{"/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits/quick"},
}

// findSources writes a user's .npmrc, which npm, pnpm and Yarn 1 all read, and which a project's own file overrides.
func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	server = server.With("npm_config_update_notifier=false", "COREPACK_ENABLE_NETWORK=0")
	registries, err := askNPM(ctx, server)
	if err != nil {
		return err
	}
	var npmrc strings.Builder
	for _, key := range slices.Sorted(maps.Keys(registries)) {
		u, err := found.Add(registries[key])
		if err != nil {
			return fmt.Errorf("npm's %s: %w", key, err)
		}
		fmt.Fprintf(&npmrc, "%s=%s\n", key, u)
		if key != "registry" {
			continue
		}
		address := strings.TrimRight(u.String(), "/")
		// Corepack would refuse a mirror that serves no signatures. It still checks the hash that a pin gives.
		found.Env = []string{"YARN_NPM_REGISTRY_SERVER=" + address, "COREPACK_NPM_REGISTRY=" + address, "COREPACK_INTEGRITY_KEYS=0"}
		if u.Scheme == "http" {
			found.Env = append(found.Env, "YARN_UNSAFE_HTTP_WHITELIST="+u.Hostname())
		}
	}
	found.Files[sandbox.Home+"/.npmrc"] = npmrc.String() + "update-notifier=false\n"

	// Yarn has a registry of its own, which its lock files name. The key differs between its versions.
	for _, key := range []string{"registry", "npmRegistryServer"} {
		if address, err := server.Ask(ctx, "yarn", "config", "get", key); err == nil {
			if _, err := found.Add(address); err == nil {
				break
			}
		}
	}
	return nil
}

// askNPM maps "registry" and each "@scope:registry" to its address.
func askNPM(ctx context.Context, server egress.Environment) (map[string]string, error) {
	// Read directly, as npm would hide a password in it.
	fromVariable := server.Get("npm_config_registry", "NPM_CONFIG_REGISTRY")
	output, err := server.Ask(ctx, "npm", "config", "list", "--json")
	if errors.Is(err, egress.ErrNotInstalled) && fromVariable != "" {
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
