package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"
)

// chatMessage is an assistant message or a piece of one. It has the fields that servers add for reasoning and expect
// back, which the SDK's accumulator would drop.
type chatMessage struct {
	Role             string     `json:"role"`
	Content          string     `json:"content"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
	Reasoning        string     `json:"reasoning,omitempty"`
	ToolCalls        []chatCall `json:"tool_calls,omitempty"`
}

type chatCall struct {
	Index    int    `json:"index,omitempty"` // in a piece only
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// completeChat speaks Chat Completions, in the plain form that compatible servers share.
func completeChat(ctx context.Context, client *http.Client, p prompt) (reply, error) {
	service := openai.NewChatCompletionService(openAIOptions(client)...)
	stream := service.NewStreaming(ctx, chatParams(p))
	defer stream.Close()
	var message chatMessage
	var finish, refusal string
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			var piece chatMessage
			if err := json.Unmarshal([]byte(cmp.Or(choice.Delta.RawJSON(), "{}")), &piece); err != nil {
				return reply{}, fmt.Errorf("read a piece of the reply: %w", err)
			}
			message.add(piece)
			finish, refusal = cmp.Or(choice.FinishReason, finish), refusal+choice.Delta.Refusal
		}
	}
	switch {
	case finish == "":
		return reply{}, cmp.Or(stream.Err(), errCutStream)
	case finish == "error":
		return reply{}, errCutStream
	case finish == "content_filter" || refusal != "":
		return reply{turn{Text: refusal}, stopRefusal}, nil
	case finish == "length":
		return reply{turn{Text: message.Content}, stopMaxTokens}, nil
	}
	return reply{turn: message.turn(len(p.turns))}, nil
}

func (m *chatMessage) add(piece chatMessage) {
	m.Content += piece.Content
	m.ReasoningContent += piece.ReasoningContent
	m.Reasoning += piece.Reasoning
	for _, part := range piece.ToolCalls {
		// Some servers give every call the index 0, and some give none an ID.
		i := len(m.ToolCalls) - 1
		for i >= 0 && (m.ToolCalls[i].Index != part.Index || part.ID != "" && m.ToolCalls[i].ID != part.ID) {
			i--
		}
		if i < 0 {
			m.ToolCalls = append(m.ToolCalls, part)
			continue
		}
		c := &m.ToolCalls[i]
		c.Function.Name = cmp.Or(c.Function.Name, part.Function.Name)
		c.Function.Arguments += part.Function.Arguments
		if part.ExtraContent != nil {
			c.ExtraContent = part.ExtraContent
		}
	}
}

// turn makes a finished message into turn number n.
func (m chatMessage) turn(n int) turn {
	t := turn{Text: m.Content}
	for i, sent := range m.ToolCalls {
		c := call{ID: sent.ID, Name: sent.Function.Name, Args: sent.Function.Arguments}
		if c.ID == "" || slices.ContainsFunc(t.Calls, func(other call) bool { return other.ID == c.ID }) {
			c.ID = callID(n, i)
		}
		t.Calls = append(t.Calls, c)
		m.ToolCalls[i] = toChatCall(c)
		m.ToolCalls[i].ExtraContent = sent.ExtraContent
	}
	t.Native = []json.RawMessage{m.json()}
	return t
}

func toChatCall(c call) chatCall {
	out := chatCall{ID: c.ID, Type: "function"}
	out.Function.Name = c.Name
	out.Function.Arguments = c.object()
	return out
}

func (m chatMessage) json() json.RawMessage {
	m.Role = "assistant"
	out, _ := json.Marshal(m) // its only raw field was decoded from JSON
	return out
}

func chatParams(p prompt) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model:    p.model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(p.system)},
	}
	if p.maxTokens > 0 {
		params.MaxTokens = openai.Int(p.maxTokens) // the name that local servers know
	}
	for _, t := range p.tools {
		function := shared.FunctionDefinitionParam{Name: t.Name, Description: openai.String(t.Description)}
		function.SetExtraFields(map[string]any{"parameters": t.Schema})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	for _, t := range p.turns {
		params.Messages = append(params.Messages, chatTurn(t))
		var images []Image
		for _, c := range t.Calls {
			params.Messages = append(params.Messages, openai.ToolMessage(c.Result, c.ID))
			images = append(images, c.Images...)
		}
		if len(images) > 0 { // a tool's message can hold only text
			params.Messages = append(params.Messages, chatTurn(turn{Text: imagesOfCalls, Images: images}))
		}
	}
	return params
}

func chatTurn(t turn) openai.ChatCompletionMessageParamUnion {
	switch {
	case len(t.Native) > 0:
		return param.Override[openai.ChatCompletionMessageParamUnion](t.Native[0])
	case t.FromModel:
		message := chatMessage{Content: t.Text}
		for _, c := range t.Calls {
			message.ToolCalls = append(message.ToolCalls, toChatCall(c))
		}
		return param.Override[openai.ChatCompletionMessageParamUnion](message.json())
	case len(t.Images) == 0:
		return openai.UserMessage(t.Text)
	}
	parts := []openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(t.Text)}
	for _, image := range t.Images {
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: image.dataURL()}))
	}
	return openai.UserMessage(parts)
}
