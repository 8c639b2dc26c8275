package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/errand-bot/errand/jobs/model"
)

func openAIOptions(client *http.Client) []option.RequestOption {
	return []option.RequestOption{option.WithHTTPClient(client), option.WithBaseURL(model.ClientURL + "/v1"),
		option.WithAPIKey(placeholderKey), option.WithMaxRetries(0)}
}

// completeResponses speaks OpenAI's Responses API. Nothing is stored at the provider: reasoning travels encrypted.
func completeResponses(ctx context.Context, client *http.Client, p prompt) (reply, error) {
	service := responses.NewResponseService(openAIOptions(client)...)
	stream := service.NewStreaming(ctx, responsesParams(p))
	defer stream.Close()
	var streamed []responses.ResponseOutputItemUnion
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_item.done":
			streamed = append(streamed, event.AsResponseOutputItemDone().Item)
		case "response.completed", "response.incomplete":
			if len(event.Response.Output) == 0 { // some proxies do not repeat the items
				event.Response.Output = streamed
			}
			return responsesReply(event.Response), nil
		case "response.failed":
			return reply{}, errors.New("the response failed: " + event.Response.Error.RawJSON())
		case "error":
			return reply{}, errors.New(event.RawJSON())
		}
	}
	return reply{}, cmp.Or(stream.Err(), errCutStream)
}

func responsesReply(response responses.Response) reply {
	var r reply
	if response.Status == "incomplete" {
		r.stop = stopMaxTokens
		if response.IncompleteDetails.Reason == "content_filter" {
			r.stop = stopRefusal
		}
	}
	asSpecified := true
	for _, item := range response.Output {
		r.turn.Native = append(r.turn.Native, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "message":
			for _, part := range item.AsMessage().Content {
				r.turn.Text = strings.TrimSpace(r.turn.Text + "\n" + part.Text + part.Refusal)
				if part.Type == "refusal" {
					r.stop = stopRefusal
				}
			}
		case "function_call":
			c := item.AsFunctionCall()
			var sent struct{ Arguments arguments }
			_ = json.Unmarshal([]byte(item.RawJSON()), &sent) // any JSON will do for arguments
			r.turn.Calls = append(r.turn.Calls, call{ID: c.CallID, Name: c.Name, Args: string(sent.Arguments)})
			// A local server would not take back what it cannot put into its template.
			asSpecified = asSpecified && strings.HasPrefix(c.JSON.Arguments.Raw(), `"`) && isObject(c.Arguments)
		}
	}
	if !asSpecified {
		r.turn.Native = nil
	}
	return r
}

func responsesParams(p prompt) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model:          p.model,
		Instructions:   openai.String(p.system),
		Store:          openai.Bool(false),
		PromptCacheKey: openai.String(p.cacheKey),
	}
	if p.maxTokens > 0 {
		params.MaxOutputTokens = openai.Int(p.maxTokens)
	}
	if !strings.HasPrefix(p.model, "gpt-4") { // these do not reason, and refuse to be asked for it
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	for _, t := range p.tools {
		function := &responses.FunctionToolParam{
			Name: t.Name, Description: openai.String(t.Description), Strict: openai.Bool(false),
		}
		function.SetExtraFields(map[string]any{"parameters": t.Schema})
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	for _, t := range p.turns {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesItems(t)...)
	}
	return params
}

func responsesItems(t turn) []responses.ResponseInputItemUnionParam {
	var items []responses.ResponseInputItemUnionParam
	switch {
	case !t.FromModel:
		parts := responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(t.Text)}
		for _, image := range t.Images {
			parts = append(parts, responses.ResponseInputContentUnionParam{OfInputImage: &responses.ResponseInputImageParam{
				ImageURL: openai.String(image.dataURL()), Detail: responses.ResponseInputImageDetailAuto,
			}})
		}
		items = append(items, responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleUser))
	case t.Native != nil:
		for _, native := range t.Native {
			items = append(items, param.Override[responses.ResponseInputItemUnionParam](native))
		}
	default:
		if t.Text != "" {
			items = append(items, responses.ResponseInputItemParamOfMessage(t.Text, responses.EasyInputMessageRoleAssistant))
		}
		for _, c := range t.Calls {
			items = append(items, responses.ResponseInputItemParamOfFunctionCall(c.object(), c.ID, c.Name))
		}
	}
	for _, c := range t.Calls {
		items = append(items, responsesResult(c))
	}
	return items
}

func responsesResult(c call) responses.ResponseInputItemUnionParam {
	result := responses.ResponseInputItemParamOfFunctionCallOutput(c.Result)
	if len(c.Images) > 0 {
		parts := responses.ResponseFunctionCallOutputItemListParam{{OfInputText: &responses.ResponseInputTextContentParam{Text: c.Result}}}
		for _, image := range c.Images {
			parts = append(parts, responses.ResponseFunctionCallOutputItemUnionParam{
				OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: openai.String(image.dataURL())},
			})
		}
		result = responses.ResponseInputItemParamOfFunctionCallOutput(parts)
	}
	result.OfFunctionCallOutput.CallID = openai.String(c.ID)
	return result
}
