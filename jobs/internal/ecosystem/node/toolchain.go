package node

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var toolchains = []*ecosystem.Toolchain{
	{
		Name: "node", Aliases: []string{"nodejs"}, Programs: []string{"node", "npm", "npx"}, Packages: []string{"nodejs"}, Usual: "22",
		Installed: []string{"$NODENV_ROOT/versions/*/bin"},
		PinFiles:  []string{".nvmrc", ".node-version"}, Pin: pinOf("node"), Spell: spellNode,
	},
	{
		Name: "npm", Programs: []string{"npm", "npx"}, Needs: []string{"node"}, Supplier: npmPackages{"npm"}, Pin: pinOf("npm"),
	},
	{
		Name: "pnpm", Programs: []string{"pnpm", "pnpx"}, Needs: []string{"node"}, Usual: "10",
		Supplier: npmPackages{"pnpm"}, Packages: []string{"pnpm"}, Pin: pinOf("pnpm"),
		SubstituteEnv: map[string]string{
			"npm_config_manage_package_manager_versions": "false", "npm_config_package_manager_strict": "false",
		},
	},
	{
		Name: "yarn", Programs: []string{"yarn", "yarnpkg"}, Needs: []string{"node"}, Usual: "1",
		Supplier: npmPackages{"yarn", "@yarnpkg/cli-dist"}, Packages: []string{"yarn"}, Pin: pinOf("yarn"),
		SubstituteEnv: map[string]string{"SKIP_YARN_COREPACK_CHECK": "1"},
	},
	{Name: "bun", Programs: []string{"bun", "bunx"}, Packages: []string{"bun"}, PinFiles: []string{".bun-version"}, Pin: pinOf("bun")},
	{Name: "deno", Programs: []string{"deno"}, Packages: []string{"deno"}},
}

// longTermNames are those that nvm and setup-node take after "lts/".
var longTermNames = map[string]string{
	"dubnium": "10", "erbium": "12", "fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24",
}

func spellNode(text string) string {
	name, isLongTerm := strings.CutPrefix(strings.ToLower(text), "lts/")
	if isLongTerm || text == "node" {
		return cmp.Or(longTermNames[name], "any")
	}
	return strings.TrimPrefix(text, "v")
}

// pinOf reads package.json, and then what a lock file's format says of the manager that wrote it.
func pinOf(name string) func(ecosystem.Folder) (pinned, file string) {
	return func(f ecosystem.Folder) (pinned, file string) {
		var manifest struct {
			PackageManager string
			Engines, Volta map[string]string
		}
		_ = json.Unmarshal([]byte(f.Read("package.json")), &manifest) // what cannot be read pins nothing
		if declared, ok := strings.CutPrefix(manifest.PackageManager, name+"@"); ok {
			pinned, _, _ = strings.Cut(declared, "+")
		}
		pinned = cmp.Or(pinned, manifest.Volta[name])
		// Of a package manager that the project does not use, "engines" may say anything, such as "please-use-yarn".
		if pinned == "" && (name == "node" || name == "pnpm" && f.Has("pnpm-lock.yaml")) {
			pinned = manifest.Engines[name]
		}
		switch {
		case name == "node" && needsNewNode.MatchString(manifest.PackageManager) && (pinned == "" || allowsOldNode.MatchString(pinned)):
			return ">=22.13", "package.json"
		case pinned != "":
			return pinned, "package.json"
		case name == "pnpm":
			if format := lockFormat.FindStringSubmatch(f.Read("pnpm-lock.yaml")); format != nil {
				return pnpmByLockFormat[format[1]], "pnpm-lock.yaml"
			}
		case name == "yarn" && f.Has(".yarnrc.yml") && !strings.Contains(f.Read(".yarnrc.yml"), "yarnPath"):
			return ">=3", ".yarnrc.yml"
		}
		return "", ""
	}
}

var (
	// What "engines" allows is meant for a package's users. From its release 11 on, pnpm does not start on an older Node.
	needsNewNode  = regexp.MustCompile(`^pnpm@(?:1[1-9]|[2-9]\d)\.`)
	allowsOldNode = regexp.MustCompile(`^[>^=v ]*(?:\d|1\d|2[0-2])\b.*(?:>|\|\|)|^>=? ?v?(?:\d|1\d|2[0-2])\b`)

	lockFormat       = regexp.MustCompile(`^lockfileVersion: ['"]?([\d.]+)`)
	pnpmByLockFormat = map[string]string{"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8", "9.0": ">=9"}
)
