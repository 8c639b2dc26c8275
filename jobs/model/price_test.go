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
		"OpenAI":              {Config{Provider: OpenAI, APIKey: "k"}, USD(0.012)},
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
