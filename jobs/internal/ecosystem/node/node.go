// Package node is the ecosystem of JavaScript and TypeScript: npm, pnpm, Yarn and Bun. The tests are whatever
// scripts.test runs. Node's own runner, Vitest, Jest, Mocha, AVA, tape, tap and Bun's report wherever that starts them.
package node

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:      "node",
	Languages: languages,
	Dialects:  dialects,
	Source:    sourceRules,
	Detect:    detect,
	CI:        workflows,
	Registry:  registry,

	WithoutScripts:  withoutScripts,
	InstallsWithout: installsWithout,

	TestFiles: []string{
		"**/*{.,_,-}{test,spec,cy,e2e}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
		"**/{test,test-*}.{js,cjs,mjs,ts,cts,mts}",
	},
	Manifests:       []string{"package.json"},
	IsManifest:      isManifest,
	MemberName:      memberName,
	WorkspaceFiles:  []string{"pnpm-workspace.yaml"},
	DependencyFiles: []string{"**/package{,-lock}.json", "**/npm-shrinkwrap.json", "**/pnpm-lock.yaml", "**/{yarn.lock,bun.lock,bun.lockb}"},

	RunnerFiles: []string{
		"**/{jest,vitest,ava,karma,playwright}.{config,conf,setup,workspace}.*", "**/setupTests.*", "**/.mocharc*",
		"**/.taprc", "**/.borp.y{a,}ml", "**/bunfig.toml", "**/.pnpmfile.cjs",
	},
	RunnerKeys: map[string][]string{"package.json": {"jest", "vitest", "mocha", "ava", "tap"}},
	RunnerText: map[string]*regexp.Regexp{
		"**/.{npmrc,yarnrc}":          regexp.MustCompile(`(?m)^.*(?:script-shell|node-options|ignore-scripts|yarn-path).*$`),
		"**/.yarnrc.yml":              regexp.MustCompile(`(?m)^yarnPath.*$`),
		"**/pnpm-workspace.yaml":      regexp.MustCompile(`(?m)^(?:scriptShell|nodeOptions).*$`),
		"**/vite.config.{,m,c}{j,t}s": regexp.MustCompile(`(?s)\btest\s*:.*`),
	},
	FailFastFiles: []string{".mocharc.json", ".mocharc.yml", ".mocharc.js", "jest.config.js", "vitest.config.ts"},
	GitHookKeys:   map[string][]string{"package.json": {"husky", "simple-git-hooks", "pre-commit", "lint-staged", "gitHooks"}},

	Calls: ecosystem.Calls{
		Tests:        []string{`(?:npm|pnpm|yarn|bun)(?: run)? test(?::\S+)?`, `node --test`, `(?:(?:npx|pnpm|yarn|exec) )*(?:jest|vitest|mocha|ava|tape?)`},
		OwnTestsOnly: regexp.MustCompile(`^(?:\S*/)?(?:npm|pnpm|yarn|npx|node|bun)\b`),
		InScript:     regexp.MustCompile(`\b(?:node|npm|npx|pnpm|yarn|jest|vitest|mocha|bun)\b`),
		EveryMember:  []string{`--workspaces?\b`, ` -ws\b`, `pnpm (?:run )?(?:-r|--recursive|--filter)\b`, `\b(?:workspaces|turbo|nx|lerna)\b`},
		Interpreters: []string{"node", "tsx", "ts-node", "bun"},
		TaskFiles:    map[string][]string{"turbo": {"turbo.json"}, "nx": {"nx.json"}},
		Wrappers:     []string{"npx", "cross-env", "c8", "nyc"},
		Scripts: []ecosystem.Scripts{{
			Manifest: "package.json", Managers: []string{"npm", "pnpm", "yarn", "bun"}, Runners: []string{"run-s", "run-p", "npm-run-all"},
			Lifecycle: []string{"test", "install", "prepare", "prepublish"}, Prefixes: []string{"pre", "", "post"},
		}},
	},
	Runner:   ecosystem.Runner{Narrow: narrow},
	Reporter: reporter,

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		PrefixParts:   []string{"package.json", "preinstall.js"}, // Yarn's
		Flat:          sandbox.Installation{Marks: []string{"pnpm"}, Parts: []string{"global", "nodejs", ".tools"}},
		PackageFolder: "node_modules",
		Hidden: []string{
			"npmrc", ".npmrc", "etc/npmrc", "lib/node_modules/npm/npmrc", "lib/node_modules/npm/.npmrc",
			".yarnrc", ".yarnrc.yml", "etc/yarnrc",
		},
	},

	Programs: map[string]string{"node": "", "npm": "node", "npx": "node", "pnpm": "node", "yarn": "node", "deno": "", "bun": ""},
	Version:  []string{"node", "--version"},
	Shims:    []string{"*/shims/node"},

	DownloadCaches: []string{
		".npm/_cacache", ".cache/node/corepack", ".pnpm-store", ".local/share/pnpm/store", ".cache/yarn", ".yarn/berry/cache",
		".bun/install/cache",
	},
	Scratch: []string{".npm"},

	Byproducts:     []string{"/node_modules/", ".turbo/", "/.nx/", ".tap/", ".nyc_output/"},
	OutputFolders:  map[string][]string{"coverage": {"package.json"}},
	GeneratedLocks: map[string]string{"package.json": "yarn.lock"},
}
