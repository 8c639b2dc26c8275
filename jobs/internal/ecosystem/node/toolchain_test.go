package node

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

func TestNodeIsNewEnoughForThePackageManager(t *testing.T) {
	for manifest, want := range map[string]string{
		`{"packageManager": "pnpm@11.3.0"}`:                                        ">=22.13",
		`{"packageManager": "pnpm@11.3.0", "engines": {"node": ">=12.20.0"}}`:      ">=22.13",
		`{"packageManager": "pnpm@11.3.0", "engines": {"node": "^20.19 || >=22"}}`: ">=22.13",
		`{"packageManager": "pnpm@11.3.0", "engines": {"node": ">=24"}}`:           ">=24",
		`{"packageManager": "pnpm@10.1.0", "engines": {"node": ">=12"}}`:           ">=12",
	} {
		pinned, _ := pinOf("node")(ecosystem.Root(fstest.MapFS{"package.json": {Data: []byte(manifest)}}))
		assert.Equal(t, want, pinned, manifest)
	}
}
