package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"
)

// completeChat speaks Chat Completions, in the plain form that compatible servers share.
func completeChat(ctx context.Context, client *http.Client, p prompt) (reply, error) {
	service := openai.NewChatCompletionService(openAIOptions(client)...)
	var end streamEnd
	stream := service.NewStreaming(ctx, chatParams(p), option.WithMiddleware(end.watch))
	defer stream.Close()
	var message chatMessage
	var finish, refusal string
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			if failure := choice.JSON.ExtraFields["error"].Raw(); isObject(failure) {
				return reply{}, &providerError{body: failure}
			}
			var piece chatMessage
			if err := json.Unmarshal([]byte(cmp.Or(choice.Delta.RawJSON(), "{}")), &piece); err != nil {
				return reply{}, fmt.Errorf("%w: %w", errUnreadable, err)
			}
			message.add(piece)
			finish, refusal = cmp.Or(choice.FinishReason, finish), refusal+choice.Delta.Refusal
		}
	}
	// Some servers never give a reason for finishing, and only close the stream properly.
	whole := end.isDone() && (message.Content != "" || len(message.ToolCalls) > 0)
	switch {
	case finish == "" && !whole:
		return reply{}, cmp.Or(stream.Err(), errCutStream)
	case finish == "error", finish == "aborted", finish == "insufficient_system_resource":
		return reply{}, errCutStream
	case finish == "content_filter" || refusal != "":
		return reply{turn: turn{Text: refusal}, stop: stopRefusal}, nil
	case finish == "length":
		return reply{turn: turn{Text: string(message.Content)}, stop: stopMaxTokens}, nil
	}
	return reply{turn: message.turn(len(p.turns))}, nil
}

// streamEnd keeps the last bytes of a reply, since the SDK does not tell a stream that was closed from one that was cut.
type streamEnd struct {
	io.ReadCloser
	tail []byte
}

func (s *streamEnd) watch(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		s.ReadCloser = response.Body
		response.Body = s
	}
	return response, err
}

func (s *streamEnd) Read(p []byte) (int, error) {
	const kept = 64
	n, err := s.ReadCloser.Read(p)
	s.tail = append(s.tail, p[:n]...)
	s.tail = s.tail[max(len(s.tail)-kept, 0):]
	return n, err
}

var doneLine = regexp.MustCompile(`\ndata: ?\[DONE\]`)

func (s *streamEnd) isDone() bool { return doneLine.Match(s.tail) }

// routedClaude reports whether a model is Anthropic's, behind a router such as OpenRouter. It then caches only when
// asked, and binds its reasoning to all that came before.
func routedClaude(name string) bool { return strings.Contains(name, "anthropic/") }

// chatInput is a message from the system, the user or a tool.
type chatInput struct {
	role, text, callID string
	images             []Image
	cached             bool
}

func (in chatInput) MarshalJSON() ([]byte, error) {
	type object = map[string]any
	message := object{"role": in.role, "content": in.text}
	if in.callID != "" {
		message["tool_call_id"] = in.callID
	}
	if len(in.images) > 0 || in.cached {
		parts := []object{{"type": "text", "text": in.text}}
		for _, image := range in.images {
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": image.dataURL()}})
		}
		if in.cached {
			parts[0]["cache_control"] = object{"type": "ephemeral"}
		}
		message["content"] = parts
	}
	return json.Marshal(message)
}

func chatParams(p prompt) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: p.model}
	if p.maxTokens > 0 {
		params.MaxTokens = openai.Int(p.maxTokens) // the name that local servers know
	}
	for _, t := range p.tools {
		function := shared.FunctionDefinitionParam{Name: t.Name, Description: openai.String(t.Description)}
		function.SetExtraFields(map[string]any{"parameters": t.Schema})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	history := chatHistory{needs: p.needs, messages: []any{&chatInput{role: "system", text: p.system}}}
	for _, t := range p.turns {
		history.add(t)
	}
	if routedClaude(p.model) {
		for _, i := range append(cacheMarks(len(history.messages), func(i int) bool { return history.input(i) == nil }), 0) {
			history.input(i).cached = true
		}
	}
	for _, message := range history.messages {
		params.Messages = append(params.Messages, param.Override[openai.ChatCompletionMessageParamUnion](message))
	}
	return params
}

// chatHistory gathers a request's messages, each a *chatInput or a chatMessage.
type chatHistory struct {
	needs    needs
	messages []any
}

// input returns the ith message, or nil if that is the model's.
func (h *chatHistory) input(i int) *chatInput {
	in, _ := h.messages[i].(*chatInput)
	return in
}

func (h *chatHistory) add(t turn) {
	if !t.FromModel {
		h.tell(t.Text, t.Images)
		return
	}
	h.messages = append(h.messages, chatMessageOf(t).meeting(h.needs))
	var images []Image
	for _, c := range t.Calls {
		h.messages = append(h.messages, &chatInput{role: "tool", text: c.Result, callID: c.ID})
		images = append(images, c.Images...)
	}
	if len(images) > 0 { // a tool's message can hold only text
		h.tell(imagesOfCalls, images)
	}
}

func (h *chatHistory) tell(text string, images []Image) {
	switch last := h.input(len(h.messages) - 1); {
	case !h.needs.Alternation || last == nil:
	case last.role == "user":
		last.text += "\n\n" + text
		last.images = slices.Concat(last.images, images)
		return
	case last.role == "tool":
		h.messages = append(h.messages, chatMessageOf(turn{Text: noText}).meeting(h.needs))
	}
	h.messages = append(h.messages, &chatInput{role: "user", text: text, images: images})
}
