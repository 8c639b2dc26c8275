package policy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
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
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	asJSON, err := yaml.YAMLToJSON(text)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	require.NoError(t, err)
	return compiler.MustCompile("urn:schema").Validate(value)
}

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
			detected, err := Load(tree, usualCeiling(), known.ForPolicy())
			require.NoError(t, err)
			content, commands, err := Starter(tree, usualCeiling(), known.ForPolicy())
			require.NoError(t, err)
			assert.Equal(t, name == "nothing", commands == 0)
			assert.NotContains(t, string(content), "timeout", "it would outlive a change of the operator's limit")

			tree[fileName] = &fstest.MapFile{Data: content}
			written, err := Load(tree, usualCeiling(), known.ForPolicy())
			require.NoError(t, err, "%s", content)
			assert.Equal(t, string(detected.YAML()), string(written.YAML()))
			assert.NoError(t, validateBySchema(t, written.YAML()))
		})
	}
}

func TestSchemaInTheDocsIsTheSame(t *testing.T) {
	published, err := os.ReadFile("../../docs/repository.schema.json")
	require.NoError(t, err)
	assert.Equal(t, Schema, string(published))
}

// The parser lists its keys and choices when it meets a word that is like none of them.
func TestSchemaHasTheParsersKeysAndChoices(t *testing.T) {
	type node struct {
		Properties, Definitions map[string]*node
		Others                  json.RawMessage `json:"additionalProperties"`
		Enum                    []any
	}
	var root, service, command node
	require.NoError(t, json.Unmarshal([]byte(Schema), &root))
	require.NoError(t, json.Unmarshal(root.Properties["services"].Others, &service))
	require.NoError(t, json.Unmarshal(root.Properties["commands"].Others, &command))
	offered := func(form, word string) []string {
		_, err := Parse(fileName, fmt.Appendf(nil, form, word), usualCeiling(), known.ForPolicy())
		if _, names, found := strings.Cut(fmt.Sprint(err), "use one of "); found {
			return strings.Split(names, ", ")
		}
		return nil
	}
	var visit func(n *node, form string)
	visit = func(n *node, form string) {
		if n.Properties != nil {
			assert.Equal(t, offered(form, "{qqqqqqqq: 1}"), slices.Sorted(maps.Keys(n.Properties)), form)
		}
		for key, property := range n.Properties {
			inner := fmt.Sprintf(form, "{"+key+": %s}")
			var choices []string
			for _, choice := range property.Enum {
				if choice != nil {
					choices = append(choices, fmt.Sprint(choice))
				}
			}
			if key != "egress" { // which also takes any host
				assert.Equal(t, offered(inner, "qqqqqqqq"), choices, inner)
			}
			visit(property, inner)
		}
	}
	visit(&root, "%s")
	visit(root.Definitions["step"], "{setup: %s}")
	visit(&service, "{services: {db: %s}}")
	visit(&command, "{commands: {test: %s}}")

	for _, text := range []string{"commands: {test: {run: make test}}", "question_timeout: soon", "setup: {dir: a}"} {
		_, err := Parse(fileName, []byte(text), usualCeiling(), known.ForPolicy())
		assert.Error(t, err, text)
		assert.Error(t, validateBySchema(t, []byte(text)), text)
	}
}
