package model

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
)

// endpoint is an API's path below the provider's root.
type endpoint string

const (
	messages  endpoint = "messages"
	responses endpoint = "responses"
	chat      endpoint = "chat/completions"
)

var endpoints = map[Provider][]endpoint{
	Anthropic:        {messages},
	OpenAI:           {responses, chat},
	OpenAICompatible: {chat},
}

const maxRequestBytes = 32 << 20

// These fields would reach the web from the provider's side, choose another model, or hide the usage from the wire.
var refusedFields = []string{
	"mcp_servers", "web_search_options", "search_parameters", "enable_search", "plugins", "container", "prompt",
	"models", "fallbacks", "background",
}

var dearerTiers = []string{"priority", "fast"}

// Tools of these types are run by the agent; all others are run by the provider.
var agentToolTypes = []string{"", "custom", "function", "namespace"}

// object keeps a request's fields as they came. Unlike a struct, it matches names exactly, as the provider will.
type object map[string]json.RawMessage

func (o object) text(field string) string {
	var s string
	_ = json.Unmarshal(o[field], &s) // anything but a string reads as empty
	return s
}

func (o object) isSet(field string) bool {
	return !slices.Contains([]string{"", "null", "false", "[]"}, string(o[field]))
}

func (o object) objects(field string) []object {
	var list []object
	_ = json.Unmarshal(o[field], &list) // the provider refuses other shapes
	return list
}

// admitted is a request that may go to the provider.
type admitted struct {
	endpoint endpoint
	body     []byte
}

type refusal struct {
	status  int
	message string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, "Errand's gateway refused this call: " + fmt.Sprintf(format, args...)}
}

func (g *Gateway) admit(r *http.Request) (admitted, *refusal) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	known := endpoints[g.provider]
	i := slices.IndexFunc(known, func(e endpoint) bool { return r.URL.Path == "/v1/"+string(e) })
	if i < 0 || r.Method != http.MethodPost {
		return admitted{}, refuse(http.StatusNotFound, "use POST /v1/%s", known[0])
	}
	request, refused := readRequest(r)
	if refused != nil {
		return admitted{}, refused
	}
	if request.text("model") != g.config.Name {
		return admitted{}, refuse(http.StatusBadRequest, "only the model %s may be used", g.config.Name)
	}
	for _, field := range refusedFields {
		if request.isSet(field) {
			return admitted{}, refuse(http.StatusBadRequest, "the field %s is not allowed", field)
		}
	}
	if how := reachesOut(request); how != "" {
		return admitted{}, refuse(http.StatusBadRequest, "%s", how)
	}
	if request.text("speed") == "fast" || slices.Contains(dearerTiers, request.text("service_tier")) {
		return admitted{}, refuse(http.StatusBadRequest, "a faster tier costs more than the price that calls are metered at")
	}
	if known[i] == chat && request.isSet("stream") {
		request["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if g.config.Effort != "" {
		request.setEffort(known[i], g.config.Effort)
	}
	// Encoding afresh drops repeated fields, so the provider reads what was checked.
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		return admitted{}, refuse(http.StatusBadRequest, "the body is not a JSON object")
	}
	return admitted{endpoint: known[i], body: body.Bytes()}, nil
}

// setEffort puts the effort where the API has it, and keeps the settings beside it.
func (o object) setEffort(e endpoint, effort string) {
	level, _ := json.Marshal(effort) // a string always encodes
	if e == chat {
		o["reasoning_effort"] = level
		return
	}
	field := "reasoning"
	if e == messages {
		field = "output_config"
	}
	settings := object{}
	maps.Copy(settings, o.object(field))
	settings["effort"] = level
	o[field], _ = json.Marshal(settings) // the rest was decoded from JSON
}

func providerTool(holder object) (kind string, found bool) {
	tools := holder.objects("tools")
	// Anthropic's messages can add one in the course of a conversation.
	if added := holder.object("tool").object("definition"); added != nil {
		tools = append(tools, added)
	}
	for _, tool := range tools {
		// Codex searches its own list of tools. Without "client", the provider would do the search.
		ownSearch := tool.text("type") == "tool_search" && tool.text("execution") == "client"
		if kind := tool.text("type"); !slices.Contains(agentToolTypes, kind) && !ownSearch {
			return kind, true
		}
		if kind, found := providerTool(tool); found {
			return kind, true
		}
	}
	return "", false
}

func readRequest(r *http.Request) (object, *refusal) {
	if r.Body == nil {
		return nil, refuse(http.StatusBadRequest, "the body is empty")
	}
	var reader io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "the body is not valid gzip")
		}
		reader = unzipped
	}
	body, err := io.ReadAll(io.LimitReader(reader, maxRequestBytes+1))
	if len(body) > maxRequestBytes {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %d MiB", maxRequestBytes>>20)
	}
	var request object
	if err != nil || json.Unmarshal(body, &request) != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not a JSON object")
	}
	return request, nil
}

// errorResponse has a shape that the clients of all three APIs can read.
func errorResponse(r *http.Request, status int, message string) *http.Response {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	quoted, _ := json.Marshal(message) // a string always encodes
	body := fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s}}`, kind, quoted)
	return newResponse(r, status, http.Header{"Content-Type": {"application/json"}}, io.NopCloser(bytes.NewReader(body)))
}

func newResponse(r *http.Request, status int, header http.Header, body io.ReadCloser) *http.Response {
	return &http.Response{
		Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: body, ContentLength: -1, Request: r,
	}
}
