package policy_test

import (
	"bytes"
	"regexp"
	"testing"
	"testing/fstest"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	. "github.com/errand-bot/errand/jobs/policy"
)

func validateBySchema(t *testing.T, text []byte) error {
	schema, err := Schema(known.ForPolicy())
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	asJSON, err := yaml.YAMLToJSON(text)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	require.NoError(t, err)
	return compiler.MustCompile("urn:schema").Validate(value)
}

var originLine = regexp.MustCompile(`(?m)^ *# From .*\n`)

// settingsOf prints a policy without the comments that say where its commands were found.
func settingsOf(p *Policy) string { return originLine.ReplaceAllString(string(p.YAML()), "") }

func TestStarterReadsBackAsWhatWasDetected(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"go":      {"go.mod": "module a\n", "a_test.go": "package a\n"},
		"jest":    {"package.json": `{"scripts":{"test":"jest"},"devDependencies":{"jest":"1"}}`, "package-lock.json": "{}"},
		"python":  {"requirements.txt": "pytest\n", "test_a.py": ""},
		"rust":    {"Cargo.toml": "[package]\nname = \"a\"\n"},
		"bicep":   {"main.bicep": ""},
		"several": {"api/go.mod": "module a\n", "web: app/package.json": `{"scripts":{"test":"node --test"}}`},
		"nothing": {"README.md": ""},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fstest.MapFS{}
			for path, content := range files {
				tree[path] = &fstest.MapFile{Data: []byte(content)}
			}
			detected, err := Load(tree, File{}, usualCeiling(), known.ForPolicy())
			require.NoError(t, err)
			content, commands, err := Starter(tree, usualCeiling(), known.ForPolicy())
			require.NoError(t, err)
			assert.Equal(t, name == "nothing", commands == 0)
			assert.NotContains(t, string(content), "timeout", "it would outlive a change of the operator's limit")

			tree[fileName] = &fstest.MapFile{Data: content}
			written, err := Load(tree, File{}, usualCeiling(), known.ForPolicy())
			require.NoError(t, err, "%s", content)
			assert.Equal(t, settingsOf(detected), settingsOf(written))
			assert.Equal(t, commands > 0, originLine.Match(content))
			assert.NoError(t, validateBySchema(t, written.YAML()))
		})
	}
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	for text, valid := range map[string]bool{
		"": true, "base:\nagent: {shell: no}\ngates:": true, "setup: {run: [a], egress: npm}": true, "setup: [{run: [a, 1]}]": true,
		"commands: {a: {use: bicep_validate, check: off}}": true, "services: {db: {run: [a], env: {A: 1}}}": true,
		"commands: {a: {run: [a], report: cargo-test, coverage: {format: go-cover, file: c}}}": true,

		"commands: {test: {run: make test}}": true, "test: make test": true, "setup: npm ci": true, "commands: {a: [make]}": true,
		"commands: {test: {run: {make: test}}}": false, "question_timeout: soon": false, "setup: {dir: a}": false, "bsae: dev": false,
		"commands: {a: {run: [a], use: bicep_validate}}": false, "commands: {a: {run: [a], report: xml}}": false,
		"commands: {a: {run: [a], coverage: {format: lcov}}}": false, "services: {-db: {run: [a]}}": false, "gates: {open: true}": false,
		"setup: {run: [a], when: b}": false, "setup: {run: [a], env: {1A: b}}": false, "publish: never": false,
	} {
		_, err := Parse(fileName, []byte(text), usualCeiling(), known.ForPolicy())
		assert.Equal(t, valid, err == nil, "the parser on %s: %v", text, err)
		err = validateBySchema(t, []byte(text))
		assert.Equal(t, valid, err == nil, "the schema on %s: %v", text, err)
	}
}
