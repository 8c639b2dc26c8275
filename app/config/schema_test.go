package config

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	described "github.com/google/jsonschema-go/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

func TestSchemaAgreesWithTheParser(t *testing.T) {
	content, err := Schema(presets...)
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(content))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	compiled := compiler.MustCompile("urn:schema")
	defaults, err := Default(t.TempDir(), presets...)
	require.NoError(t, err)
	everyKey, err := defaults.YAML()
	require.NoError(t, err)

	for text, valid := range map[string]bool{
		string(everyKey): true,
		"limits: {job_usd: $2.50, agent_time: 1d 12h, revert_time: 0, sandbox_disk: 1.5 GB}\ngithub:\n": true,
		"secrets: {TOKEN: {env: A, repositories: [a/b], commands: [test]}}":                             true,
		"egress: {registries: [{url: 'https://example.com', file: a}]}\nmodel: {name: 1.10}":            true,

		"workers: many": false, "github: {ap_id: 1}": false, "limits: {agent_time: soon}": false, "shell: [a]": false,
		"limits: {sandbox_disk: 4}": false, "egress: {presets: [gem]}": false, "secrets: {A: {value: b}}": false,
	} {
		_, err := Parse("errand.yml", []byte(text), presets...)
		assert.Equal(t, valid, err == nil, "the parser on %s: %v", text, err)
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		err = compiled.Validate(value)
		assert.Equal(t, valid, err == nil, "the schema on %s: %v", text, err)
	}
}

func TestSchemaHasTheParsersChoices(t *testing.T) {
	var visit func(s *described.Schema, key, form string)
	visit = func(s *described.Schema, key, form string) {
		for name, property := range s.Properties {
			visit(property, yamlfile.Child(key, name), fmt.Sprintf(form, "{"+name+": %s}"))
		}
		if s.Items != nil {
			visit(s.Items, key+"[]", fmt.Sprintf(form, "[%s]"))
		}
		_, err := Parse("errand.yml", fmt.Appendf(nil, form, "nonsense"), presets...)
		_, offered, _ := strings.Cut(fmt.Sprint(err), "use one of ")
		offered, _, _ = strings.Cut(offered, "\n")
		assert.Equal(t, offered, strings.Join(choices(presets)[key], ", "), "the choices of %s in rules.go", key)
	}
	visit(choices(presets).schemaOf(reflect.ValueOf(fixedDefaults()).Elem(), ""), "", "%s")
}
