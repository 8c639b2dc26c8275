package change

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnaffectedMembers(t *testing.T) {
	before := files{
		"package.json":        `{"scripts": {"test": "turbo run test"}}`,
		"p/core/package.json": `{"name": "@x/core"}`, "p/core/index.js": "1",
		"p/app/package.json": `{"name": "@x/app", "dependencies": {"@x/core": "1"}}`, "p/app/index.js": "1",
		"p/sly/package.json": `{"name": "@x/sly"}`, "p/sly/index.js": "require('../app/index.js')",
		"p/far/package.json": `{"name": "@x/far"}`, "p/far/index.js": "1",
		"p/tied/package.json": `{"name": "@x/tied"}`, "p/tied/index.js": "1", "setup.js": "require('@x/tied')",
	}
	for changed, want := range map[string]string{
		"p/core/index.js":          "p/far p/tied",
		"p/far/index.js README.md": "p/app p/core p/sly p/tied",
		"p/far/index.js yarn.lock": "",
		"p/tied/index.js":          "",
		"README.md":                "",
	} {
		edits := files{}
		for name := range strings.FieldsSeq(changed) {
			edits[name] = "2"
		}
		c := between(t, "[npm, test]", before, edits)
		var dirs []string
		for _, member := range c.Unaffected(c.policy.Commands[0]) {
			dirs = append(dirs, member.Dir)
		}
		assert.Equal(t, want, strings.Join(dirs, " "), changed)
	}
}

func TestUnaffectedCrates(t *testing.T) {
	c := between(t, "[cargo, test, --workspace, --all-features]", files{
		"core/Cargo.toml": "[package]\nname = 'x-core'\n", "core/src/lib.rs": "const A: u8 = 1;",
		"app/Cargo.toml": "[package]\nname = 'x-app'\n[dependencies]\nx-core.workspace = true\n",
		"far/Cargo.toml": "[package]\nname = 'x-far'\n",
	}, files{"core/src/lib.rs": "const A: u8 = 2;"})
	assert.Equal(t, []Member{{"far", "x-far"}}, c.Unaffected(c.policy.Commands[0]))
}
