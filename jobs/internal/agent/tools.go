package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// Tool is something that the model may call, whichever engine runs. Make one with [NewTool]. Its name, description and
// schema should not vary between the jobs of a thread: a change costs the provider's cache and the model's reasoning.
type Tool struct {
	Name, Description string
	// Schema describes the arguments. It may be refined, for example with the values that one of them can have.
	Schema *jsonschema.Schema
	// Call gets a JSON object that has every required argument. Its error is treated as that of a [Workspace].
	Call func(ctx context.Context, args json.RawMessage) (Reply, error)

	reads  bool // a call changes nothing, and can run beside others that do not
	writes bool // a call may change files
	stops  bool // a call that succeeds is an outcome
}

// NewTool derives a tool's schema from the struct that holds its arguments. A field's json tag names the argument, and
// with omitempty makes it optional; its jsonschema tag describes it. Models write arguments in the order of the fields,
// so a path should come before a long content. NewTool panics if Args has a field that JSON cannot hold.
func NewTool[Args any](name, description string, call func(context.Context, Args) (Reply, error)) Tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(fmt.Sprintf("derive the schema of the tool %s: %v", name, err))
	}
	simplify(schema)
	return Tool{Name: name, Description: description, Schema: schema, Call: func(ctx context.Context, raw json.RawMessage) (Reply, error) {
		var args Args
		err := json.Unmarshal(raw, &args)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Reply{}, malformedError(fmt.Sprintf("The argument %s has the wrong type. Follow the tool's schema.", mismatch.Field))
		} else if err != nil {
			return Reply{}, malformedError("The arguments do not follow the tool's schema.")
		}
		reply, err := call(ctx, args)
		if unknown := unknownArguments(raw, schema); len(unknown) > 0 && reply.Text != "" {
			reply.Text += fmt.Sprintf("\nThis tool has no such arguments, so they had no effect: %.200q.", strings.Join(unknown, ", "))
		}
		return reply, err
	}}
}

// unknownArguments returns the names that decoding passes over. A model that sends a folder to run in, say, would
// otherwise believe that the result is of that folder.
func unknownArguments(raw json.RawMessage, schema *jsonschema.Schema) []string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // it has just been decoded
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return schema.Properties[strings.ToLower(name)] != nil })
}

// simplify keeps a schema to the plain form that every provider and local server takes: one type for each value, and
// a list of properties on every object. Unknown arguments are ignored, so the schema does not forbid them.
func simplify(schema *jsonschema.Schema) {
	schema.AdditionalProperties = nil
	if schema.Items != nil {
		schema.Types = nil // a slice is derived as null or an array
		schema.Type = "array"
		simplify(schema.Items)
	}
	if schema.Type == "object" && schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range schema.Properties {
		simplify(property)
	}
}

// Writing marks a tool whose calls may change files, which are then saved.
func (t Tool) Writing() Tool {
	t.writes = true
	return t
}

// Reading marks a tool whose calls change nothing and are safe to make at the same time.
func (t Tool) Reading() Tool {
	t.reads = true
	return t
}

// check makes sure that no required argument is missing. A missing content must not read as an empty file.
func (t Tool) check(args []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		return malformedError("The arguments are not a JSON object.")
	}
	for _, name := range t.Schema.Required {
		if value := string(fields[name]); value == "" || value == "null" {
			return malformedError(fmt.Sprintf("The argument %s is missing.", name))
		}
	}
	return nil
}

// Reply is the result of a call. Text reaches the model as it is: see [Data].
type Reply struct {
	Text   string
	Images []Image
	// Public, if set, is what the log and the transcript show in place of Text, which is then for the model alone.
	Public string
	// Outcome is set, and nothing else, by the agent's own tools that stop it.
	Outcome *Outcome
}

// Data is a reply of a heading in Errand's own words, and content that is clipped and marked as untrusted.
func Data(heading, content string) Reply {
	return Reply{Text: heading + "\n" + Untrusted(plaintext.ClipMiddle(content, maxReadBytes))}
}

// acceptable returns the reply in a form that every provider takes.
func (r Reply) acceptable() Reply {
	fit := Reply{Text: cmp.Or(plaintext.Printable(r.Text), noText), Public: r.Public}
	for _, image := range r.Images {
		image.MediaType = http.DetectContentType(image.Data)
		if image.acceptable() {
			fit.Images = append(fit.Images, image)
		} else {
			fit.Text += "\n\n" + imageLeftOut
		}
	}
	return fit
}

// logged is what people may read of the reply.
func (r Reply) logged() string { return cmp.Or(r.Public, r.Text) }
