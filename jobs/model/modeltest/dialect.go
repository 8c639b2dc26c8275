package modeltest

import (
	"errors"
	"fmt"
	"slices"
)

// Dialect is a server's own way with Chat Completions. The zero value is what servers for open models share.
type Dialect string

// The dialects.
const (
	// Gemini signs a reply's first call, and wants the signatures back for all replies since the user last spoke. It
	// counts thinking in the total alone.
	Gemini Dialect = "gemini"
	// DeepSeek wants reasoning_content back with every reply, and has its own name for cached tokens.
	DeepSeek Dialect = "deepseek"
	// OpenRouter streams reasoning_details in pieces, and wants them back whole with every call.
	OpenRouter Dialect = "openrouter"
	// Mistral lets the user speak only after the model.
	Mistral Dialect = "mistral"
	// Ollama lists a model with its tag.
	Ollama Dialect = "ollama"
	// ObjectArguments sends a call's arguments as an object, as some local servers do.
	ObjectArguments Dialect = "object-arguments"
)

const (
	chatSignature = "c2lnbmVk"
	// skipSignature is what Google documents for a call that Gemini did not make.
	skipSignature = "skip_thought_signature_validator"
)

// reasoning returns the fields that a reply's reasoning adds to it, whole and as they are streamed.
func (d Dialect) reasoning() (whole string, streamed []string) {
	switch d {
	case Gemini, Mistral:
		return "", []string{""}
	case OpenRouter:
		const details, text = `,"reasoning_details":[%s]`, `{"type":"reasoning.text","index":0,"text":%q,"signature":%q}`
		encrypted := fmt.Sprintf(`{"type":"reasoning.encrypted","index":0,"data":%q}`, chatSignature)
		for _, piece := range []string{fmt.Sprintf(text, chatReasoning[:5], ""), fmt.Sprintf(text, chatReasoning[5:], ""), fmt.Sprintf(text, "", chatSignature), encrypted} {
			streamed = append(streamed, fmt.Sprintf(details, piece))
		}
		return fmt.Sprintf(details, fmt.Sprintf(text, chatReasoning, chatSignature)+","+encrypted), streamed
	default:
		whole = fmt.Sprintf(`,"reasoning_content":%q`, chatReasoning)
		return whole, []string{whole}
	}
}

// signature returns the field that signs a reply's nth call, if any does.
func (d Dialect) signature(n int) string {
	if d != Gemini || n > 0 {
		return ""
	}
	return fmt.Sprintf(`,"extra_content":{"google":{"thought_signature":%q}}`, chatSignature)
}

func (d Dialect) keptReasoning(m chatMessage) bool {
	switch d {
	case Gemini:
		return len(m.ToolCalls) > 0 && m.ToolCalls[0].Extra.Google.Signature == chatSignature
	case OpenRouter:
		details := m.ReasoningDetails
		return len(details) == 2 && details[0].Text == chatReasoning && details[0].Signature == chatSignature && details[1].Data == chatSignature
	default:
		return m.ReasoningContent == chatReasoning
	}
}

// check refuses a history as the server does, in its words.
func (d Dialect) check(messages []chatMessage) error {
	for i, m := range messages {
		current := !slices.ContainsFunc(messages[i:], func(later chatMessage) bool { return later.Role == User })
		unsigned := current && len(m.ToolCalls) > 0 && !d.keptReasoning(m)
		switch {
		case d == Gemini && unsigned && m.ToolCalls[0].Extra.Google.Signature != skipSignature, d == OpenRouter && unsigned:
			return errors.New("function call is missing a thought_signature in functionCall parts")
		case d == DeepSeek && m.Role == Assistant && m.ReasoningContent == "":
			return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
		case d == Mistral && m.Role == User && i > 0 && messages[i-1].Role == Tool:
			return errors.New("unexpected role 'user' after role 'tool'")
		case d == Mistral && m.Role == User && i > 0 && messages[i-1].Role == User:
			return errors.New("conversation roles must alternate user/assistant/user/assistant")
		}
	}
	return nil
}

func (d Dialect) usage(u Usage) string {
	prompt := u.Input + u.CacheRead + u.CacheWrite
	switch d {
	case Gemini: // all but one token of the output is taken to be thinking
		return fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":1,"total_tokens":%d}`,
			prompt, u.CacheRead, prompt+u.Output)
	case DeepSeek:
		return fmt.Sprintf(`{"prompt_tokens":%d,"prompt_cache_hit_tokens":%d,"prompt_cache_miss_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
			prompt, u.CacheRead, prompt-u.CacheRead, u.Output, prompt+u.Output)
	default:
		return u.openAI("prompt", "completion")
	}
}

// listed is a model's name in the list of models.
func (d Dialect) listed(name string) string {
	switch d {
	case Gemini:
		return "models/" + name
	case Ollama:
		return name + ":latest"
	default:
		return name
	}
}
