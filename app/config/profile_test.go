package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/settings"
)

const withProfiles = `
model: {name: own, api_key_credential: main, prices: {input: 1, output: 2}}
limits: {job_usd: 50}
public_profile: public
secrets: {TOKEN: {credential: deploy, repositories: [a/b], commands: [test]}}
profiles:
  small: {model: {name: smaller}, limits: {job_usd: 2, repair_rounds: 0}}
  elsewhere: {model: {provider: openai-compatible, name: local, base_url: "http://127.0.0.1:8000/v1"}}
  aws: {model: {provider: bedrock, name: eu.anthropic.claude, region: eu-west-1}}
  public:
    capabilities: []
    egress: {mode: closed}
    instructions: |
      Be brief.
      Cite: "the tests".
  deploy: {credentials: {A: {credential: deploy}, B: {file: b}}, egress: {presets: [go]}}
`

func TestProfilesInheritWhatIsSafe(t *testing.T) {
	c := parse(t, withProfiles)
	all := c.AllProfiles()
	assert.Equal(t, c.Model, all[settings.DefaultProfile].Model)
	assert.Equal(t, c.Limits, c.LimitsOf(all[settings.DefaultProfile]))
	assert.Equal(t, Model{Provider: ProviderAnthropic, Name: "smaller", BaseURL: c.Model.BaseURL, APIKeyCredential: "main"}, all["small"].Model)
	assert.Equal(t, Model{Provider: ProviderCompatible, Name: "local", BaseURL: "http://127.0.0.1:8000/v1"}, all["elsewhere"].Model)
	assert.Equal(t, "https://bedrock-runtime.eu-west-1.amazonaws.com", all["aws"].Model.BaseURL)

	lowered := c.Limits
	lowered.JobUSD = 2
	lowered.RepairRounds = 0
	assert.Equal(t, lowered, c.LimitsOf(all["small"]))
	assert.Empty(t, all["public"].Capabilities)
	assert.Contains(t, all["small"].Capabilities, CapabilityShell)
	assert.Equal(t, []string{"profiles.deploy.credentials.A", "secrets.TOKEN"}, c.UsesOf("deploy"))
	assert.Contains(t, c.PrivatePaths(), all["deploy"].Credentials["B"].File)

	printed, err := c.YAML()
	require.NoError(t, err)
	again, err := parse(t, string(printed)).YAML()
	require.NoError(t, err)
	assert.Equal(t, string(printed), string(again))
	assert.Equal(t, Text("Be brief.\nCite: \"the tests\"."), parse(t, string(printed)).Profiles["public"].Instructions)
}

func TestMistakesInProfiles(t *testing.T) {
	for text, want := range map[string]string{
		"profiles: {Fast: {}}":                                        "profiles.Fast must be named",
		"default_profile: fast":                                       "not under profiles",
		"profiles: {a: {limits: {job_usd: 11}}}":                      "is above limits.job_usd",
		"profiles: {a: {limits: {agent_time: 0}}}":                    "must be above zero",
		"profiles: {a: {limits: {day_usd: 1}}}":                       "unknown key",
		"profiles: {a: {capabilities: [root]}}":                       "use one of shell, browser",
		"shell: false\nprofiles: {a: {capabilities: [shell]}}":        "shell: false forbids",
		"profiles: {a: {repositories: []}}":                           "repositories is empty",
		"profiles: {a: {egress: {mode: closed, hosts: [a.example]}}}": "go with allowlist",
		"profiles: {a: {model: {provider: bedrock, name: x}}}":        "profiles.a.model.region must be",
		"model: {api_key_env: A, api_key_credential: a}":              "remove one of the two",
		"public_profile: a\nprofiles: {a: {repositories: [a/b]}}":     "cannot narrow public_profile",

		"profiles: {a: {model: {provider: openai}}, b: {credentials: {K: {env: OPENAI_API_KEY}}}}":                            "Errand's own keys",
		"model: {api_key_credential: k}\nprofiles: {b: {credentials: {K: {credential: k}}}}":                                  "Errand's own keys",
		"model: {provider: bedrock, name: x, region: us-east-1}\nprofiles: {b: {credentials: {K: {env: AWS_SESSION_TOKEN}}}}": "Errand's own keys",
	} {
		_, err := Parse(testFile, []byte(text), presets...)
		assert.ErrorContains(t, err, want, text)
	}
}
