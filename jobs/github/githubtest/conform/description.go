package conform

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/errand-bot/errand/jobs/github/githubtest"
)

const descriptionFile = "api.github.com.json"

// sections is two levels of JSON objects, with the rest left unparsed.
type sections map[string]map[string]json.RawMessage

func (s sections) set(outer, inner string, value json.RawMessage) {
	if s[outer] == nil {
		s[outer] = map[string]json.RawMessage{}
	}
	s[outer][inner] = value
}

type description struct {
	OpenAPI    string   `json:"openapi"`
	Paths      sections `json:"paths"`
	Webhooks   sections `json:"x-webhooks,omitempty"`
	Components sections `json:"components"`
}

func load(dir string) (*Validator, error) {
	data, err := os.ReadFile(filepath.Join(dir, descriptionFile))
	if err != nil {
		return nil, fmt.Errorf("read GitHub's description; run .ci/tools/openapi.sh and set %s to the absolute path of "+
			".tools/openapi: %w", DirVariable, err)
	}
	var whole description
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, fmt.Errorf("parse %s: %w", descriptionFile, err)
	}
	part, err := whole.cut()
	if err != nil {
		return nil, err
	}
	if data, err = json.Marshal(part); err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromData(data)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", descriptionFile, err)
	}
	closeRequests(spec)
	return &Validator{spec: spec}, nil
}

// cut keeps what the stand-in serves, which loads ten times faster than the whole. Webhooks become paths.
func (d description) cut() (description, error) {
	part := description{OpenAPI: d.OpenAPI, Paths: sections{}, Components: sections{}}
	for _, route := range githubtest.Routes() {
		method, path, _ := strings.Cut(route, " ")
		method = strings.ToLower(method)
		operation := d.Paths[path][method]
		if operation == nil {
			return part, fmt.Errorf("the stand-in serves %s, which GitHub does not describe", route)
		}
		part.Paths.set(path, method, operation)
		d.copyReferenced(operation, part.Components)
	}
	for event, actions := range githubtest.Webhooks() {
		for _, action := range actions {
			name := webhookName(event, action)
			operation := d.Webhooks[name]["post"]
			if operation == nil {
				return part, fmt.Errorf("the stand-in fires %s, which GitHub does not describe", name)
			}
			part.Paths.set(webhookPrefix+name, "post", operation)
			d.copyReferenced(operation, part.Components)
		}
	}
	return part, nil
}

const webhookPrefix = "/x-webhooks/"

func webhookName(event, action string) string {
	return strings.ReplaceAll(strings.TrimSuffix(event+"-"+action, "-"), "_", "-")
}

var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)"`)

func (d description) copyReferenced(from json.RawMessage, into sections) {
	for _, match := range reference.FindAllSubmatch(from, -1) {
		kind, name := string(match[1]), string(match[2])
		switch {
		case into[kind][name] != nil:
		case kind == "examples":
			into.set(kind, name, json.RawMessage(`{}`))
		default:
			into.set(kind, name, d.Components[kind][name])
			d.copyReferenced(d.Components[kind][name], into)
		}
	}
}

// closeRequests makes an unknown field in a request an error, or a misspelt one would pass. The schemas of replies and
// webhooks stay as published.
func closeRequests(spec *openapi3.T) {
	for path, item := range spec.Paths.Map() {
		for _, operation := range item.Operations() {
			if operation.RequestBody != nil && !strings.HasPrefix(path, webhookPrefix) {
				closeObjects(bodySchema(operation))
			}
		}
	}
}

func bodySchema(operation *openapi3.Operation) *openapi3.Schema {
	return operation.RequestBody.Value.Content.Get("application/json").Schema.Value
}

func closeObjects(schema *openapi3.Schema) {
	// Alternatives without a type only add conditions to the fields of the object that holds them.
	if schema.Type.Is(openapi3.TypeObject) && len(schema.Properties) > 0 {
		schema.AdditionalProperties = openapi3.AdditionalProperties{Has: new(false)}
	}
	for _, property := range schema.Properties {
		closeObjects(property.Value)
	}
	for _, alternative := range schema.OneOf {
		closeObjects(alternative.Value)
	}
	if schema.Items != nil {
		closeObjects(schema.Items.Value)
	}
}
