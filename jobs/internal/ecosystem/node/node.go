// Package node is the ecosystem of JavaScript and TypeScript: npm, pnpm and Yarn, with Node's own test runner, Vitest,
// Jest and Mocha. The tests are whatever scripts.test runs, and a runner that is recognised there is asked for a report.
package node

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "node",
	Detect:   detect,
	Registry: egress.NPM,

	TestFiles: []string{
		"**/*{.,_,-}{test,spec,cy,e2e}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
		"**/{test,test-*}.{js,cjs,mjs,ts,cts,mts}",
	},

	Programs: map[string]string{"node": "", "npm": "node", "npx": "node", "pnpm": "node", "yarn": "node", "deno": "", "bun": ""},
	Version:  []string{"node", "--version"},

	DownloadCaches: []string{
		".npm/_cacache", ".cache/node/corepack", ".pnpm-store", ".local/share/pnpm/store", ".cache/yarn", ".yarn/berry/cache",
	},
	Scratch: []string{".npm"},

	Byproducts:     []string{"/node_modules/"},
	OutputFolders:  map[string][]string{"coverage": {"package.json"}},
	GeneratedLocks: map[string]string{"package.json": "yarn.lock"},
}
