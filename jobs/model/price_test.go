package model

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUnknownModelCountsAtItsProvidersHighestPrice(t *testing.T) {
	const far = "https://models.example.com/v1"
	for name, c := range map[string]struct {
		config Config
		want   Money // for a thousand tokens each of input and output
	}{
		"Anthropic":           {Config{Provider: Anthropic, APIKey: "k", BaseURL: "http://127.0.0.1:1"}, USD(0.06)},
		"Bedrock":             {Config{Provider: Bedrock, BaseURL: far, Transport: &http.Transport{}}, USD(0.06)},
		"OpenAI":              {Config{Provider: OpenAI, APIKey: "k"}, USD(0.06)},
		"a reseller":          {Config{Provider: OpenAICompatible, APIKey: "k", BaseURL: far}, USD(0.06)},
		"one with no key":     {Config{Provider: OpenAICompatible, BaseURL: far}, 0},
		"one at home":         {Config{Provider: OpenAICompatible, APIKey: "k", BaseURL: "http://192.168.1.9:8000"}, 0},
		"one in a cluster":    {Config{Provider: OpenAICompatible, APIKey: "k", BaseURL: "http://vllm.models.svc"}, 0},
		"one said to be free": {Config{Provider: OpenAI, APIKey: "k", Prices: map[string]Price{"next": {}}}, 0},
	} {
		c.config.Name = "next"
		gateway, err := New(c.config)
		require.NoError(t, err, name)
		price, assumed := gateway.AssumedPrice()
		assert.Equal(t, c.want, price.cost(Tokens{Input: 1000, Output: 1000}, 0), name)
		assert.Equal(t, c.want > 0, assumed, name)
	}
}

func TestListPrices(t *testing.T) {
	short, long := Tokens{Input: 50_000, CacheRead: 50_000, Output: 10_000}, Tokens{Input: 300_000, Output: 10_000}
	for name, want := range map[string][2]float64{
		"claude-sonnet-5-6":           {0.205, 0.7},
		"anthropic/claude-sonnet-5.6": {0.205, 0.7},
		"claude-opus-5-6":             {0.41, 1.4},
		"claude-fable-5-2":            {0.81, 2.8},
		"claude-haiku-5-5":            {0.0105, 0.175},
		"gpt-6.2-sol":                 {0.205, 1.35},
		"openai/gpt-6.2-astra":        {0.82, 5.4},
	} {
		price, known := lookUpPrice(name, nil)
		require.True(t, known, name)
		assert.Equal(t, [2]Money{USD(want[0]), USD(want[1])}, [2]Money{price.cost(short, 0), price.cost(long, 0)}, name)
	}
}
