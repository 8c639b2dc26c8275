package policy

import (
	"encoding/json"
	"maps"
	"regexp"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Schema returns a JSON Schema of a repository's file, for editors. It is made from the fields that the decoder reads,
// so it knows the keys, their types and the choices. Only [Parse] knows the operator's ceiling.
func Schema(ecosystems Ecosystems) ([]byte, error) {
	d := &decoder{ecosystems: ecosystems}
	root := blockOf(d.policyFields(&Policy{})).
		with("$schema", "http://json-schema.org/draft-07/schema#").with("title", "A repository's .github/errand.yml")
	content, err := json.MarshalIndent(root, "", "  ")
	return append(content, '\n'), err
}

// shape is the JSON Schema of one value. Each allows null, since a key with no value counts as left out.
type shape map[string]any

func (s shape) with(key string, value any) shape {
	wider := maps.Clone(s)
	wider[key] = value
	return wider
}

func ofType(types ...string) shape { return shape{"type": append(types, "null")} }

var (
	textShape     = ofType("string", "number", "boolean")
	textsShape    = ofType("array", "string").with("items", textShape)
	switchShape   = shape{"enum": []any{true, false, "yes", "no", "on", "off", nil}}
	durationShape = ofType("string").with("pattern", `^([0-9]+d|([0-9.]+(h|m|s|ms|us|ns))+)$`)
	lineShape     = shape{"type": "string", "minLength": 1}
	runShape      = ofType("string", "array").with("minLength", 1).with("minItems", 1).with("items", textShape)
	envShape      = mapOf(variableName, textShape)
)

func blockOf(known fields, required ...string) shape {
	properties := map[string]shape{}
	for key, f := range known {
		properties[key] = f.shape.with("description", f.about)
	}
	block := ofType("object").with("properties", properties).with("additionalProperties", false)
	if len(required) > 0 {
		block["required"] = required
	}
	return block
}

func mapOf(keys *regexp.Regexp, values shape) shape {
	return ofType("object").with("propertyNames", shape{"pattern": keys.String()}).with("additionalProperties", values)
}

// oneOf is a field that takes one of the options.
func oneOf[T ~string](d *decoder, target *T, about string, options ...T) field {
	var enum []any
	for _, option := range options {
		enum = append(enum, option)
	}
	return field{shape{"enum": append(enum, nil)}, about, func(e yamlfile.Entry) { *target = choice(d, e, options...) }}
}
