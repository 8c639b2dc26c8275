package agent

import (
	"context"
	"encoding/json"
	"fmt"
)

// tool is something that the model may call. It either works in the workspace or stops the agent.
type tool struct {
	name, description string
	parameters        schema
	writes            bool // it may change files
	work              workFunc
	stop              func(brief Brief, open *Question, args []byte) (SavedOutcome, error)
}

type workFunc func(ctx context.Context, ws Workspace, args []byte) (Reply, error)

// toolsFor depends on as little of the brief as it can, since a change of tools costs the cache and the reasoning.
// For that reason keep_waiting is listed from the start, and the catalog is described in a message.
func toolsFor(session Session) []tool {
	tools := []tool{readTool, writeTool, editTool}
	if session.Brief.Shell {
		tools = append(tools, bashTool)
	} else {
		tools = append(tools, listTool, searchTool, deleteTool)
	}
	return append(tools, errandTools(session)...)
}

// errandTools are those that no other agent program brings along.
func errandTools(session Session) []tool {
	var tools []tool
	if len(session.Brief.Commands) > 0 {
		tools = append(tools, commandTool)
	}
	for _, extra := range session.Tools {
		tools = append(tools, extra.adopt())
	}
	if session.Brief.GrantHosts {
		tools = append(tools, hostTool)
	}
	return append(tools, askTool, keepWaitingTool, finishTool(session.Brief))
}

// inWorkspace gives a tool that replies in text its arguments as a struct.
func inWorkspace[T any](work func(context.Context, Workspace, T) (string, error)) workFunc {
	return func(ctx context.Context, ws Workspace, raw []byte) (Reply, error) {
		args, err := decodeArgs[T](raw)
		if err != nil {
			return Reply{}, err
		}
		text, err := work(ctx, ws, args)
		return Reply{Text: text}, err
	}
}

// schema is the part of JSON Schema that the tools need.
type schema struct {
	Type        string     `json:"type"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Properties  properties `json:"properties,omitzero"`
	Required    []string   `json:"required,omitempty"`
	Items       *schema    `json:"items,omitempty"`
}

// properties keep their order, which models follow: a path should come before a long content.
type properties []property

type property struct {
	name     string
	schema   schema
	optional bool
}

func (p properties) MarshalJSON() ([]byte, error) {
	out := []byte("{")
	for i, field := range p {
		if i > 0 {
			out = append(out, ',')
		}
		out = fmt.Appendf(out, "%q:%s", field.name, field.schema.json())
	}
	return append(out, '}'), nil
}

func objectOf(fields ...property) schema {
	s := schema{Type: "object", Properties: append(properties{}, fields...)}
	for _, field := range fields {
		if !field.optional {
			s.Required = append(s.Required, field.name)
		}
	}
	return s
}

func textField(name, description string) property {
	return property{name: name, schema: schema{Type: "string", Description: description}}
}

func numberField(name, description string) property {
	return property{name: name, schema: schema{Type: "integer", Description: description}}
}

func listField(name, description string, item schema) property {
	return property{name: name, schema: schema{Type: "array", Description: description, Items: &item}}
}

func optional(p property) property {
	p.optional = true
	return p
}

func (s schema) json() json.RawMessage {
	out, _ := json.Marshal(s) // strings and slices always encode
	return out
}

// check makes sure that no required argument is missing. A missing content must not read as an empty file.
func (s schema) check(args []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		return malformedError("The arguments are not a JSON object.")
	}
	for _, name := range s.Required {
		if value := string(fields[name]); value == "" || value == "null" {
			return malformedError(fmt.Sprintf("The argument %s is missing.", name))
		}
	}
	return nil
}
