package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// responsesTool is a function, a custom tool that takes plain text, a search that the client runs, or a namespace of
// those. To a script, a tool in a namespace is NAMESPACE__NAME.
type responsesTool struct {
	Type, Name string
	Parameters objectSchema
	Tools      []responsesTool
	namespace  string
}

// arguments are JSON in a string, or for a search the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// offered returns the request's tools, and those that items of its input add.
func (q *responsesRequest) offered() []responsesTool {
	var added []responsesTool
	for _, item := range q.Input {
		for _, tool := range flatten(item.Tools, "") {
			if !slices.ContainsFunc(added, func(t responsesTool) bool { return t.fullName() == tool.fullName() }) {
				added = append(added, tool)
			}
		}
	}
	return append(flatten(q.Tools, ""), added...)
}

func flatten(tools []responsesTool, namespace string) []responsesTool {
	var flat []responsesTool
	for _, tool := range tools {
		tool.namespace = namespace
		if tool.Type == "namespace" {
			flat = append(flat, flatten(tool.Tools, tool.Name)...)
		} else {
			flat = append(flat, tool)
		}
	}
	return flat
}

// tool takes a name that is not on offer for a function's, as a model may call one.
func (q *responsesRequest) tool(name string) responsesTool {
	for _, tool := range q.offered() {
		if tool.fullName() == name {
			return tool
		}
	}
	return responsesTool{Name: name}
}

func (t responsesTool) inNamespace() bool { return t.namespace != "" && t.namespace != "functions" }

func (t responsesTool) fullName() string {
	if t.inNamespace() {
		return t.namespace + "__" + t.Name
	}
	return cmp.Or(t.Name, t.Type)
}

func (t responsesTool) nameFields() string {
	if t.inNamespace() {
		return fmt.Sprintf(`"namespace":%s,"name":%s`, encode(t.namespace), encode(t.Name))
	}
	return `"name":` + encode(t.Name)
}

// unstreamedCall returns the item that calls a tool, or "" if that is a function.
func (t responsesTool) unstreamedCall(c ToolCall) string {
	start := fmt.Sprintf(`"call_id":"call_%s","status":"completed"`, c.ID)
	switch t.Type {
	case "custom":
		return fmt.Sprintf(`{"type":"custom_tool_call","id":"ctc_%s",%s,%s,"input":%s}`, c.ID, start, t.nameFields(), encode(c.Args))
	case "tool_search":
		return fmt.Sprintf(`{"type":"tool_search_call","id":"tsc_%s",%s,"execution":"client","arguments":%s}`, c.ID, start, c.Args)
	}
	return ""
}

func (item responsesItem) call() ToolCall {
	tool := responsesTool{Type: "tool_search", Name: item.Name, namespace: item.Namespace}
	return ToolCall{ID: item.CallID, Name: tool.fullName(), Args: cmp.Or(string(item.Arguments), item.Input)}
}
