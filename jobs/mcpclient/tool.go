package mcpclient

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// Every request to the model carries these, so they are bounded.
const (
	maxDescriptionBytes = 2000
	maxSchemaBytes      = 32 << 10
)

// Tool is a tool as its server describes it.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is that of an object, with a list of properties.
	Schema *jsonschema.Schema `json:"schema"`
}

func describe(listed *mcp.Tool) (Tool, error) {
	tool := Tool{
		Name: listed.Name, Schema: &jsonschema.Schema{},
		Description: plaintext.ClipEnd(plaintext.Printable(listed.Description), maxDescriptionBytes),
	}
	if listed.InputSchema != nil {
		encoded, _ := json.Marshal(listed.InputSchema) // it was decoded from JSON
		if len(encoded) > maxSchemaBytes {
			return Tool{}, fmt.Errorf("its schema has more than %d bytes", maxSchemaBytes)
		}
		if err := json.Unmarshal(encoded, tool.Schema); err != nil {
			return Tool{}, fmt.Errorf("read its schema: %w", err)
		}
	}
	// Providers take only an object here, with no choice between schemas at its top. The server checks each call itself.
	schema := tool.Schema
	schema.Schema = ""
	schema.Types = nil
	schema.Type = "object"
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, choices := range []*[]*jsonschema.Schema{&schema.AllOf, &schema.AnyOf, &schema.OneOf} {
		for _, choice := range *choices {
			adoptProperties(schema, choice)
		}
		*choices = nil
	}
	dropExtensions(schema)
	if _, err := json.Marshal(schema); err != nil {
		return Tool{}, fmt.Errorf("read its schema: %w", err)
	}
	return tool, nil
}

func adoptProperties(schema, from *jsonschema.Schema) {
	if from == nil {
		return
	}
	for name, property := range from.Properties {
		if schema.Properties[name] == nil {
			schema.Properties[name] = property
		}
	}
}

// dropExtensions removes keywords that are for MCP's transport or for one client, which some providers refuse.
func dropExtensions(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	schema.Extra = nil
	dropExtensions(schema.Items)
	for _, property := range schema.Properties {
		dropExtensions(property)
	}
}
