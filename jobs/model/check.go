package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The ways in which [Gateway.Check] fails, apart from the network's.
var (
	ErrKeyRefused   = errors.New("the provider refused the key")
	ErrUnknownModel = errors.New("the provider does not offer the model")
	ErrNoCatalog    = errors.New("the provider does not say which models it has")
)

// Check asks the provider about the model, which takes the key and costs nothing.
func (g *Gateway) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	key, err := g.currentKey(ctx)
	if err != nil {
		return fmt.Errorf("read the model's key: %w", err)
	}
	method, target, content := http.MethodGet, *g.root, ""
	switch {
	case g.config.Provider == Bedrock:
		// It has no list that a role for calls may read. A call with no messages costs nothing, and is refused
		// for that only once the credentials and the model have passed.
		method, content = http.MethodPost, fmt.Sprintf(`{"model":%q,"max_tokens":1,"messages":[]}`, g.config.Name)
		target.Path += "/" + string(messages)
	case g.provider == OpenAICompatible:
		target.Path += "/models" // these have the list more often than the single entry
	default:
		target.Path += "/models/" + g.config.Name
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(content))
	if err != nil {
		return fmt.Errorf("ask about the model %s: %w", g.config.Name, err)
	}
	key.addTo(request.Header, g.provider)
	if g.provider == Anthropic {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	reply, err := g.config.Transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("reach %s: %w", target.Host, err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		return fmt.Errorf("read the answer of %s: %w", target.Host, err)
	}
	return g.judgeCatalog(reply.StatusCode, body, key)
}

func (g *Gateway) judgeCatalog(status int, body []byte, key apiKey) error {
	type entry struct{ ID string }
	var answer struct {
		entry
		Data  []entry
		Error struct{ Message string }
	}
	_ = json.Unmarshal(body, &answer) // a proxy may answer in HTML
	said := fmt.Sprintf("HTTP %d %.200q", status, key.scrub([]byte(answer.Error.Message)))
	switch {
	case status == http.StatusUnauthorized, g.config.Provider == Bedrock && status == http.StatusForbidden:
		return fmt.Errorf("%w: %s", ErrKeyRefused, said)
	case g.config.Provider == Bedrock && status == http.StatusBadRequest && strings.Contains(answer.Error.Message, "messages"):
		return nil
	case g.config.Provider == Bedrock && status == http.StatusNotFound:
		return fmt.Errorf("%w %s: %s", ErrUnknownModel, g.config.Name, said)
	case status == http.StatusNotFound && strings.Contains(answer.Error.Message, g.config.Name):
		return fmt.Errorf("%w %s", ErrUnknownModel, g.config.Name)
	// A restricted key may be good for calls and still not for the list.
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusForbidden:
		return fmt.Errorf("%w: %s", ErrNoCatalog, said)
	case status != http.StatusOK:
		return fmt.Errorf("%s answered %s", g.root.Host, said)
	case answer.ID == "" && answer.Data == nil:
		return fmt.Errorf("%s answered, but not as a model's API does", g.root.Host)
	case answer.ID == "" && !slices.ContainsFunc(answer.Data, func(e entry) bool { return plainName(e.ID) == plainName(g.config.Name) }):
		return fmt.Errorf("%w %s", ErrUnknownModel, g.config.Name)
	}
	return nil
}

// plainName leaves out what a list may have and a call need not: Gemini's prefix, and Ollama's default tag.
func plainName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(name, "models/"), ":latest")
}
