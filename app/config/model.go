package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	providers = []string{ProviderAnthropic, ProviderOpenAI, ProviderCompatible, ProviderBedrock}
	awsRegion = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

	claudeEfforts = []string{"low", "medium", "high", "xhigh", "max"}
	efforts       = append([]string{"none", "minimal"}, claudeEfforts...)
)

// smallestContext is about what the agent's prompt and tools take by themselves.
const smallestContext = 4096

// withDefaults fills in what follows from the provider.
func (m Model) withDefaults() Model {
	defaults := providerDefaults[m.Provider]
	if m.Provider == ProviderBedrock && m.Region != "" {
		defaults.BaseURL = "https://bedrock-runtime." + m.Region + ".amazonaws.com"
	}
	m.Name = cmp.Or(m.Name, defaults.Name)
	m.BaseURL = strings.TrimRight(cmp.Or(m.BaseURL, defaults.BaseURL), "/")
	if m.APIKeyCredential == "" {
		m.APIKeyEnv = cmp.Or(m.APIKeyEnv, defaults.APIKeyEnv)
	}
	return m
}

// inherit completes a profile's model from the top-level one. Another provider or address inherits nothing, so that a
// key is not sent where it was not meant for; another model does not inherit the prices, the sizes or the effort.
func (m Model) inherit(top Model) Model {
	m.Provider = cmp.Or(m.Provider, top.Provider)
	sameAddress := strings.TrimRight(cmp.Or(m.BaseURL, top.BaseURL), "/") == top.BaseURL && cmp.Or(m.Region, top.Region) == top.Region
	if m.Provider == top.Provider && sameAddress {
		m.Name = cmp.Or(m.Name, top.Name)
		m.BaseURL = top.BaseURL
		m.Region = top.Region
		m.AWSProfile = cmp.Or(m.AWSProfile, top.AWSProfile)
		m.StallTimeout = cmp.Or(m.StallTimeout, top.StallTimeout)
		if m.APIKeyEnv == "" && m.APIKeyCredential == "" {
			m.APIKeyEnv = top.APIKeyEnv
			m.APIKeyCredential = top.APIKeyCredential
		}
		if m.Name == top.Name {
			m.Prices = cmp.Or(m.Prices, top.Prices)
			m.MaxOutputTokens = cmp.Or(m.MaxOutputTokens, top.MaxOutputTokens)
			m.Effort = cmp.Or(m.Effort, top.Effort)
			m.ContextTokens = cmp.Or(m.ContextTokens, top.ContextTokens)
		}
	}
	return m.withDefaults()
}

func (m Model) validate(r *report, key string) {
	if !slices.Contains(providers, m.Provider) {
		return
	}
	m.validateAccess(r, key)
	m.validateTuning(r, key)
	if m.Name == "" {
		r.at(key+".name", "is missing; name the model that the server offers")
	}
	if m.BaseURL != "" {
		r.address(key+".base_url", m.BaseURL)
	} else if m.Provider != ProviderBedrock {
		r.at(key+".base_url", "is missing; give the server's address, such as http://127.0.0.1:8000/v1")
	}
	for _, price := range []string{key + ".prices.input", key + ".prices.output"} {
		if r.given(key+".prices") && m.Prices != nil && !r.given(price) {
			r.at(price, "is missing; give the dollars per million tokens, or 0 if they are free")
		}
	}
}

func (m Model) validateAccess(r *report, key string) {
	switch bedrock := m.Provider == ProviderBedrock; {
	case bedrock && !awsRegion.MatchString(m.Region):
		r.at(key+".region", "must be an AWS region, such as us-east-1")
	case bedrock && m.APIKeyEnv+m.APIKeyCredential != "":
		r.at(key+".provider", "is bedrock, which signs with the server's AWS credentials; remove api_key_env and api_key_credential")
	case !bedrock && m.Region+m.AWSProfile != "":
		r.at(key+".provider", "is %s, and region and aws_profile are for bedrock; remove them", m.Provider)
	case m.APIKeyEnv != "" && m.APIKeyCredential != "":
		r.at(key+".api_key_credential", "takes the place of api_key_env; remove one of the two")
	case m.APIKeyEnv != "":
		r.variable(key+".api_key_env", m.APIKeyEnv)
	case m.APIKeyCredential != "":
		r.credentialName(key+".api_key_credential", m.APIKeyCredential)
	}
}

func (m Model) validateTuning(r *report, key string) {
	if m.Effort != "" && (m.Provider == ProviderAnthropic || m.Provider == ProviderBedrock) && !slices.Contains(claudeEfforts, m.Effort) {
		r.at(key+".effort", "is not one that Claude has; use %s", strings.Join(claudeEfforts, ", "))
	}
	switch {
	case m.ContextTokens == 0:
	case m.ContextTokens < smallestContext:
		r.at(key+".context_tokens", "leaves no room for the agent's prompt; give the window in tokens, such as 64000")
	case m.MaxOutputTokens >= m.ContextTokens:
		r.at(key+".max_output_tokens", "must be less than context_tokens, which holds the conversation too")
	}
}
