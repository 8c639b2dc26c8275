package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheSameModelInheritsItsEffortAndWindow(t *testing.T) {
	all := parse(t, `
model: {effort: high, context_tokens: 400_000, stall_timeout: 20m}
profiles: {lazy: {model: {effort: low}}, other: {model: {name: other}}}`).AllProfiles()
	tuning := func(m Model) []any { return []any{m.Effort, m.ContextTokens, m.StallTimeout} }
	assert.Equal(t, []any{"low", 400_000, 20 * time.Minute}, tuning(all["lazy"].Model))
	assert.Equal(t, []any{"", 0, 20 * time.Minute}, tuning(all["other"].Model))
}

func TestMistakesInAModelsTuning(t *testing.T) {
	for text, want := range map[string]string{
		"model: {effort: none}":                                  "low, medium, high",
		"model: {provider: openai, effort: utmost}":              "none, minimal",
		"profiles: {a: {model: {context_tokens: 64}}}":           "profiles.a.model.context_tokens leaves no room",
		"model: {context_tokens: 8192, max_output_tokens: 8192}": "must be less than context_tokens",
	} {
		_, err := Parse(testFile, []byte(text), presets...)
		assert.ErrorContains(t, err, want, text)
	}
}
