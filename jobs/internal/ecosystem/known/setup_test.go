package known

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/policy"
)

func TestSetsUpWithout(t *testing.T) {
	for _, c := range []struct {
		step, file, text, test string
		want                   bool
	}{
		{"npm ci", "package.json", `{"main": "./index.js", "dependencies": {"a": "1"}}`, "a.test.js", true},
		{"npm ci", "package.json", `{}`, "test/fixture/package.json", false},
		{"npm ci", "package.json", `{"scripts": {"prepare": "tsc"}}`, "a.test.js", false},
		{"npm ci", "package.json", `{"dependencies": {"a": "file:test/a"}}`, "test/a/a.js", false},
		{"npm ci", "package.json", `{"workspaces": {"packages": []}}`, "a.test.js", false},
		{"npm install ./test/a", "package.json", `{}`, "test/a/a.js", false},
		{"npm run build", "package.json", `{}`, "a.test.js", false},
		{"pip install -e .[test] -r dev.txt", "dev.txt", "pytest\n-e .\n", "test_a.py", true},
		{"pip install -r dev.txt", "dev.txt", "pytest\n.\n", "test_a.py", false},
		{"pip install .", "setup.py", "", "test_a.py", false},
		{"pip install -e .", "setup.py", "", "tests/ext.c", false},
		{"uv sync --frozen", "pyproject.toml", "", "test_a.py", true},
		{"uv sync", "pyproject.toml", `a = { path = "tests/a" }`, "tests/a/a.py", false},
		{"make", "Makefile", "", "test_a.py", false},
	} {
		setup := []policy.Command{{Run: strings.Fields(c.step)}}
		assert.Equal(t, c.want, SetsUpWithout(fstest.MapFS{c.file: {Data: []byte(c.text)}}, setup, []string{c.test}), "%+v", c)
	}
}
