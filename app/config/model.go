package config

import (
	"cmp"
	"strings"
)

// withDefaults fills in what follows from the provider.
func (m Model) withDefaults() Model {
	defaults := providerDefaults[m.Provider]
	m.Name = cmp.Or(m.Name, defaults.Name)
	m.BaseURL = strings.TrimRight(cmp.Or(m.BaseURL, defaults.BaseURL), "/")
	m.APIKeyEnv = cmp.Or(m.APIKeyEnv, defaults.APIKeyEnv)
	return m
}

// over completes a profile's model from the top-level one. Another provider or address inherits nothing, so that a
// key is not sent where it was not meant for; another model does not inherit the prices.
func (m Model) over(top Model) Model {
	m.Provider = cmp.Or(m.Provider, top.Provider)
	if m.Provider == top.Provider && strings.TrimRight(cmp.Or(m.BaseURL, top.BaseURL), "/") == top.BaseURL {
		m.Name, m.BaseURL, m.APIKeyEnv = cmp.Or(m.Name, top.Name), top.BaseURL, cmp.Or(m.APIKeyEnv, top.APIKeyEnv)
		if m.Name == top.Name {
			m.Prices, m.MaxOutputTokens = cmp.Or(m.Prices, top.Prices), cmp.Or(m.MaxOutputTokens, top.MaxOutputTokens)
		}
	}
	return m.withDefaults()
}

func (m Model) validate(r *report, key string) {
	if !r.choice(key+".provider", m.Provider, ProviderAnthropic, ProviderOpenAI, ProviderCompatible) {
		return
	}
	if m.Name == "" {
		r.at(key+".name", "is missing; name the model that the server offers")
	}
	if m.BaseURL == "" {
		r.at(key+".base_url", "is missing; give the server's address, such as http://127.0.0.1:8000/v1")
	}
	r.address(key+".base_url", m.BaseURL)
	if m.APIKeyEnv != "" {
		r.variable(key+".api_key_env", m.APIKeyEnv)
	}
	for _, price := range []string{key + ".prices.input", key + ".prices.output"} {
		if r.given(key+".prices") && m.Prices != nil && !r.given(price) {
			r.at(price, "is missing; give the dollars per million tokens, or 0 if they are free")
		}
	}
}
