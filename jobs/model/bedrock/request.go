package bedrock

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
)

const contextManagement = "context-management-2025-06-27"

// Bedrock refuses a whole call for one field or beta that it does not know, and agents send Anthropic's newest. So
// only those that it is known to take are passed on.
var (
	knownFields = []string{
		"max_tokens", "messages", "system", "temperature", "top_p", "top_k", "stop_sequences", "tools", "tool_choice",
		"thinking", "output_config", "context_management",
	}
	knownBetas = []string{
		"compact-2026-01-12", "context-1m-2025-08-07", contextManagement, "effort-2025-11-24",
		"fine-grained-tool-streaming-2025-05-14", "interleaved-thinking-2025-05-14", "mid-conversation-output-config-2026-07-01",
		"mid-conversation-tool-changes-2026-07-01", "thinking-binding-controls-2026-08-01", "thinking-display-updates-2026-08-18",
	}
)

// object keeps what is not changed as it came.
type object map[string]json.RawMessage

// invocation is a call as Bedrock takes it: the model and the streaming go in the path, and the betas in the body.
type invocation struct {
	model  string
	stream bool
	body   []byte
}

func translate(body io.Reader, betaHeaders []string) (invocation, error) {
	var request object
	var call invocation
	if json.NewDecoder(body).Decode(&request) != nil || json.Unmarshal(request["model"], &call.model) != nil {
		return call, errors.New("the body is not a JSON object that names a model")
	}
	call.stream = string(request["stream"]) == "true"
	adaptCaching(request)
	maps.DeleteFunc(request, func(field string, _ json.RawMessage) bool { return !slices.Contains(knownFields, field) })

	var betas []string
	for beta := range strings.SplitSeq(strings.Join(betaHeaders, ","), ",") {
		beta = strings.TrimSpace(beta)
		if slices.Contains(knownBetas, beta) {
			betas = append(betas, beta)
		}
	}
	if len(betas) > 0 {
		request["anthropic_beta"] = encode(betas)
	}
	request["anthropic_version"] = encode("bedrock-2023-05-31")
	call.body = encode(request)
	return call, nil
}

// adaptCaching turns the request's own cache_control into a mark on its last block, which is what that stands for,
// and takes from each mark the scope that only Anthropic's API has.
func adaptCaching(request object) {
	for _, field := range []string{"system", "tools"} {
		eachOf(request, field, func(block object, _ bool) { dropScope(block) })
	}
	mark := request["cache_control"]
	eachOf(request, "messages", func(message object, lastMessage bool) {
		marks := lastMessage && bytes.HasPrefix(mark, []byte("{"))
		if text := message["content"]; marks && bytes.HasPrefix(text, []byte(`"`)) {
			message["content"] = encode([]object{{"type": encode("text"), "text": text}})
		}
		eachOf(message, "content", func(block object, last bool) {
			if marks && last && block["cache_control"] == nil {
				block["cache_control"] = mark
			}
			dropScope(block)
		})
	})
}

func dropScope(block object) {
	var mark object
	if json.Unmarshal(block["cache_control"], &mark) == nil && mark != nil {
		delete(mark, "scope")
		block["cache_control"] = encode(mark)
	}
}

// eachOf changes the objects in a field's list. It leaves any other shape for Bedrock to judge.
func eachOf(holder object, field string, change func(item object, last bool)) {
	var list []object
	if json.Unmarshal(holder[field], &list) != nil || slices.ContainsFunc(list, func(o object) bool { return o == nil }) {
		return
	}
	for i, item := range list {
		change(item, i == len(list)-1)
	}
	holder[field] = encode(list)
}

func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings, and JSON that was just parsed
	return bytes.TrimSpace(out.Bytes())
}
