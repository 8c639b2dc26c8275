package config

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Schema returns a JSON Schema of the operator's file, for editors. It knows the keys, their types and the choices;
// only [Parse] knows how settings bear on each other.
func Schema(presets ...string) ([]byte, error) {
	root := choices(presets).schemaOf(reflect.ValueOf(fixedDefaults()).Elem(), "")
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = "The operator's errand.yml"
	content, err := json.MarshalIndent(root, "", "  ")
	return append(content, '\n'), err
}

// schemaOf describes the setting whose default is v.
func (e enums) schemaOf(v reflect.Value, key string) *jsonschema.Schema {
	var s *jsonschema.Schema
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		return e.schemaOf(reflect.Zero(t.Elem()), key)
	case reflect.Struct:
		s = &jsonschema.Schema{Types: []string{"object"}, Properties: map[string]*jsonschema.Schema{}}
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // which is written as false
		for _, field := range settingsOf(t) {
			s.Properties[field.name] = e.schemaOf(v.FieldByIndex(field.Index), yamlfile.Child(key, field.name))
		}
	case reflect.Map:
		s = &jsonschema.Schema{Types: []string{"object"}, AdditionalProperties: e.schemaOf(reflect.Zero(t.Elem()), key+".*")}
	case reflect.Slice:
		s = &jsonschema.Schema{Types: []string{"array"}, Items: e.schemaOf(reflect.Zero(t.Elem()), key+"[]")}
	default:
		s = scalarSchema(v)
	}
	// A key with no value takes its default.
	s.Types = append(s.Types, "null")
	if names := e[key]; names != nil {
		for _, name := range names {
			s.Enum = append(s.Enum, name)
		}
		s.Enum = append(s.Enum, nil)
	}
	return s
}

func scalarSchema(v reflect.Value) *jsonschema.Schema {
	s, written := &jsonschema.Schema{Types: []string{"string", "number"}}, v.Interface()
	switch value := written.(type) {
	case time.Duration:
		s = &jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: `^(0|([0-9.]+ *(d|h|m|s|ms|us|µs|ns) *)+)$`}
		written = formatDuration(value)
	case Size:
		s = &jsonschema.Schema{Types: []string{"string"}, Pattern: `^[0-9.]+ *[A-Za-z]+$`}
		written = value.String()
	case USD:
		s = &jsonschema.Schema{Types: []string{"number", "string"}, Pattern: `^\$?[0-9.]+$`, Minimum: new(0.0)}
	case float64:
		s = &jsonschema.Schema{Types: []string{"number"}, Minimum: new(0.0)}
	case int, int64:
		s = &jsonschema.Schema{Types: []string{"integer"}, Minimum: new(0.0)}
	case bool:
		s = &jsonschema.Schema{Types: []string{"boolean"}}
	}
	if !v.IsZero() {
		s.Default, _ = json.Marshal(written) // a string, a number or true
	}
	return s
}
