package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReviewersModel(t *testing.T) {
	defaults, err := Default(t.TempDir(), presets...)
	require.NoError(t, err)
	assert.Equal(t, Reviewer{Enabled: true}, defaults.AllProfiles()["default"].Reviewer)

	c, err := Parse("errand.yml", []byte(`
reviewer: {model: {provider: openai}}
profiles:
  plain: {}
  quiet: {reviewer: {enabled: false}}
  local: {model: {provider: openai-compatible, name: coder, base_url: "http://127.0.0.1:8000/v1"}}
  other: {reviewer: {model: {name: claude-other}}}
`), presets...)
	require.NoError(t, err)
	all := c.AllProfiles()
	assert.Equal(t, "OPENAI_API_KEY", all["default"].Reviewer.Model.APIKeyEnv)
	assert.Equal(t, all["default"].Reviewer, all["plain"].Reviewer)
	assert.False(t, all["quiet"].Reviewer.Enabled)
	assert.Equal(t, Reviewer{Enabled: true}, all["local"].Reviewer, "its code goes to no other provider")
	assert.Equal(t, []string{"claude-other", "ANTHROPIC_API_KEY"}, []string{all["other"].Reviewer.Model.Name, all["other"].Reviewer.Model.APIKeyEnv})

	for text, want := range map[string]string{
		"reviewer: {model: {provider: openai-compatible}}":                                                   "reviewer.model.name",
		"profiles: {a: {reviewer: {model: {effort: minimal}}}}":                                              "profiles.a.reviewer.model.effort",
		"reviewer: {model: {api_key_env: K}}\nsecrets: {T: {env: K, repositories: [a/b], commands: [test]}}": "one of Errand's own keys",
	} {
		_, err := Parse("errand.yml", []byte(text), presets...)
		assert.ErrorContains(t, err, want)
	}
}
