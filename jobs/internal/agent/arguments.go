package agent

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// arguments are JSON in a string, as OpenAI's APIs have them. Some servers send the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

var codeFence = regexp.MustCompile("(?s)^\\s*```[a-z]*(.*)```\\s*$")

// unwrap takes an object out of a code fence, or out of a string into which it was encoded once too often.
func unwrap(args string) string {
	var inner string
	if fenced := codeFence.FindStringSubmatch(args); fenced != nil {
		inner = fenced[1]
	} else {
		_ = json.Unmarshal([]byte(args), &inner) // anything but a string leaves it empty
	}
	if isObject(inner) {
		return strings.TrimSpace(inner)
	}
	return args
}

// straighten puts right a call that has one plain meaning, though it is not in the form that was asked for. What would
// take a guess is left as it is, for the tool to refuse.
func (r *run) straighten(c call) call {
	c.Args = unwrap(c.Args)
	if r.tool(c.Name).Name == "" {
		name := strings.TrimPrefix(strings.TrimSpace(c.Name), "functions.")
		if i := slices.IndexFunc(r.tools, func(t Tool) bool { return spelling(t.Name) == spelling(name) }); i >= 0 {
			c.Name = r.tools[i].Name
		}
	}
	if schema := r.tool(c.Name).Schema; schema != nil {
		c.Args = string(conform(json.RawMessage(c.Args), schema))
	}
	if c.Name == "bash" {
		c.Args = withScript(c.Args)
	}
	return c
}

var shellWithScript = regexp.MustCompile(`^(/\S*/)?(ba)?sh -l?c$`)

// withScript takes the script out of a command such as ["bash", "-lc", "ls"], which is how Codex's models write one.
func withScript(args string) string {
	var fields map[string]json.RawMessage
	var words []string
	if json.Unmarshal([]byte(args), &fields) != nil || json.Unmarshal(fields["command"], &words) != nil ||
		len(words) != 3 || !shellWithScript.MatchString(words[0]+" "+words[1]) {
		return args
	}
	fields["command"], _ = json.Marshal(words[2]) // a string always encodes
	encoded, _ := json.Marshal(fields)
	return string(encoded)
}

// spelling is the same for names that differ only in case and in what joins their words.
func spelling(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))
}

// otherNames are what other agents' tools, on which models are trained, call the same arguments.
var otherNames = map[string]string{
	"filepath": "path", "filename": "path", "cmd": "command", "contents": "content", "filetext": "content",
	"oldstring": "old", "oldstr": "old", "oldtext": "old", "newstring": "new", "newstr": "new", "newtext": "new",
	"runinbackground": "background", "isbackground": "background", "startline": "offset",
	"query": "pattern", "regex": "pattern", "include": "glob", "i": "ignore_case", "caseinsensitive": "ignore_case",
}

// conform returns a value in the type that the schema has for it. One that needs no change keeps its bytes.
func conform(value json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	if schema == nil || schema.Type == "" {
		return value
	}
	if schema.Type == "string" {
		if hasType(value, "number") || hasType(value, "boolean") {
			return json.RawMessage(`"` + strings.TrimSpace(string(value)) + `"`)
		}
		return value
	}
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		if schema.Type == "boolean" {
			text = strings.ToLower(text)
		}
		if quoted := json.RawMessage(strings.TrimSpace(text)); hasType(quoted, schema.Type) {
			value = quoted
		}
	}
	switch {
	case schema.Type == "object":
		return conformObject(value, schema)
	case schema.Type == "array" && schema.Items != nil:
		return conformList(value, schema.Items)
	case schema.Type == "integer" && hasType(value, "integer"):
		return json.RawMessage(strings.TrimSuffix(string(value), ".0"))
	}
	return value
}

func hasType(value json.RawMessage, name string) bool {
	var decoded any
	_ = json.Unmarshal(value, &decoded) // what is not JSON has no type
	switch decoded.(type) {
	case bool:
		return name == "boolean"
	case float64:
		return name == "integer" || name == "number"
	case string:
		return name == "string"
	case []any:
		return name == "array"
	case map[string]any:
		return name == "object"
	}
	return false
}

func conformList(value json.RawMessage, item *jsonschema.Schema) json.RawMessage {
	var items []json.RawMessage
	changed := false
	if json.Unmarshal(value, &items) != nil {
		if !hasType(value, item.Type) || string(value) == `""` {
			return value
		}
		items = []json.RawMessage{value}
		changed = true
	}
	for i, sent := range items {
		items[i] = conform(sent, item)
		changed = changed || string(items[i]) != string(sent)
	}
	return encodeIf(changed, items, value)
}

func conformObject(value json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return value
	}
	for _, wrapper := range []string{"arguments", "parameters"} {
		if len(fields) == 1 && schema.Properties[wrapper] == nil && len(schema.Properties) > 0 && isObject(string(fields[wrapper])) {
			return conformFields(fields[wrapper], schema)
		}
	}
	return conformFields(value, schema)
}

func conformFields(value json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(value, &fields) // conformObject has checked it
	changed := false
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if other, found := standIn(name, fields, schema); found {
			fields[name] = fields[other]
			delete(fields, other)
			changed = true
		}
		if isLeftBlank(fields[name], schema.Properties[name]) {
			delete(fields, name)
			changed = true
		}
		if sent, given := fields[name]; given {
			fields[name] = conform(sent, schema.Properties[name])
			changed = changed || string(fields[name]) != string(sent)
		}
	}
	return encodeIf(changed, fields, value)
}

// isLeftBlank reports whether a number or a switch was sent as an empty string, as some models leave one out.
func isLeftBlank(value json.RawMessage, schema *jsonschema.Schema) bool {
	return string(value) == `""` && schema != nil && slices.Contains([]string{"integer", "number", "boolean"}, schema.Type)
}

// standIn finds the one unknown field that is meant for an argument which is missing.
func standIn(name string, fields map[string]json.RawMessage, schema *jsonschema.Schema) (other string, found bool) {
	var candidates []string
	for sent := range fields {
		if schema.Properties[sent] == nil && (spelling(sent) == spelling(name) || otherNames[spelling(sent)] == name) {
			candidates = append(candidates, sent)
		}
	}
	if fields[name] != nil || len(candidates) != 1 {
		return "", false
	}
	return candidates[0], true
}

func encodeIf(changed bool, parts any, original json.RawMessage) json.RawMessage {
	if !changed {
		return original
	}
	encoded, _ := json.Marshal(parts) // each was decoded from JSON
	return encoded
}
