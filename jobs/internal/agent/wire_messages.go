package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/errand-bot/errand/jobs/model"
)

var (
	// Claude models before 4.6 refuse adaptive thinking.
	beforeAdaptiveThinking = regexp.MustCompile(`claude-3|claude-[a-z]+-4(-[015])?(-\d{8}|$)`)
	sinceClaude5           = regexp.MustCompile(`claude-[a-z]+-[5-9]`)
)

// longestReply is the bound that this API demands. Thinking counts against it, and a reply that reaches it is lost.
func longestReply(p prompt) int64 {
	longest := int64(32_000)
	if sinceClaude5.MatchString(p.model) {
		longest = 128_000
	}
	if p.window > 0 {
		longest = min(longest, p.window/4)
	}
	return cmp.Or(p.maxTokens, longest)
}

var messagesStops = map[anthropic.StopReason]stopReason{
	anthropic.StopReasonMaxTokens:                  stopMaxTokens,
	anthropic.StopReasonPauseTurn:                  stopPaused,
	anthropic.StopReasonRefusal:                    stopRefusal,
	anthropic.StopReasonModelContextWindowExceeded: stopContextFull,
}

// completeMessages speaks Anthropic's Messages API.
func completeMessages(ctx context.Context, client *http.Client, p prompt) (reply, error) {
	service := anthropic.NewMessageService(option.WithHTTPClient(client), option.WithBaseURL(model.ClientURL),
		option.WithAPIKey(placeholderKey), option.WithMaxRetries(0))
	stream := service.NewStreaming(ctx, messagesParams(p))
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return reply{}, fmt.Errorf("%w: %w", errUnreadable, err)
		}
		if event.Type == "message_stop" {
			return messagesReply(message), nil
		}
	}
	return reply{}, cmp.Or(stream.Err(), errCutStream)
}

func messagesReply(message anthropic.Message) reply {
	var t turn
	var thoughts string
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			if isBlank(block.Text) {
				continue // the API sends these, but does not take them back
			}
			t.Text = strings.TrimSpace(t.Text + "\n" + block.Text)
		case "thinking":
			thoughts = strings.TrimSpace(thoughts + "\n" + block.Thinking)
		case "tool_use":
			t.Calls = append(t.Calls, call{ID: block.ID, Name: block.Name, Args: string(block.Input)})
		}
		t.Native = append(t.Native, json.RawMessage(block.RawJSON()))
	}
	if slices.ContainsFunc(t.Calls, func(c call) bool { return c.object() != c.Args }) {
		t.Native = nil
	}
	t.Text = cmp.Or(t.Text, message.StopDetails.Explanation)
	return reply{turn: t, stop: messagesStops[message.StopReason], thoughts: thoughts, category: string(message.StopDetails.Category)}
}

func messagesParams(p prompt) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model:     p.model,
		MaxTokens: longestReply(p),
		// One cache mark serves all jobs; the other moves along with the conversation.
		System:       []anthropic.TextBlockParam{{Text: p.system, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	if !beforeAdaptiveThinking.MatchString(p.model) {
		// Newer models put what they say between calls into thinking blocks, which are otherwise empty.
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{Display: anthropic.ThinkingConfigAdaptiveDisplaySummarized}
	}
	for _, t := range p.tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name:        t.Name,
			Description: anthropic.String(t.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](t.Schema),
		}})
	}
	// The API joins messages of one role that follow each other.
	for _, t := range p.turns {
		if !t.FromModel {
			var blocks []anthropic.ContentBlockParamUnion
			for _, image := range t.Images {
				blocks = append(blocks, anthropic.NewImageBlockBase64(image.MediaType, image.base64()))
			}
			params.Messages = append(params.Messages, anthropic.NewUserMessage(append(blocks, anthropic.NewTextBlock(t.Text))...))
			continue
		}
		params.Messages = append(params.Messages, anthropic.NewAssistantMessage(assistantBlocks(t)...))
		var results []anthropic.ContentBlockParamUnion
		for _, c := range t.Calls {
			results = append(results, resultBlock(c))
		}
		if len(results) > 0 {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(results...))
		}
	}
	marks := cacheMarks(len(params.Messages), func(i int) bool { return params.Messages[i].OfAssistant != nil })
	for _, i := range marks[:len(marks)-1] { // the request's own mark stands for the last
		blocks := params.Messages[i].OfUser.Content
		*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
	}
	return params
}

func resultBlock(c call) anthropic.ContentBlockParamUnion {
	block := anthropic.NewToolResultBlock(c.ID, c.Result, c.IsError)
	for _, image := range c.Images {
		block.OfToolResult.Content = append(block.OfToolResult.Content, anthropic.ToolResultBlockParamContentUnion{
			OfImage: anthropic.NewImageBlockBase64(image.MediaType, image.base64()).OfImage,
		})
	}
	return block
}

func assistantBlocks(t turn) []anthropic.ContentBlockParamUnion {
	var blocks []anthropic.ContentBlockParamUnion
	for _, native := range t.Native {
		blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](native))
	}
	if blocks != nil {
		return blocks
	}
	if t.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(t.Text))
	}
	for _, c := range t.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(c.ID, json.RawMessage(c.object()), c.Name))
	}
	return blocks
}
