package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestErrorNamesFileLineAndFix(t *testing.T) {
	const grant = "repositories: [a/b], commands: [test]"
	for text, want := range map[string]string{
		"\nwrokers: 4":                `2: unknown key "wrokers"; did you mean workers?`,
		"github:\n  App-ID: 1":        `2: unknown key "github.App-ID"; did you mean app_id?`,
		"github:\napp_id: 1":          `2: unknown key "app_id"; indent it under github`,
		"model:\n  workers: 1":        `2: unknown key "model.workers"; it belongs at the top level`,
		"commands: {}":                `1: unknown key "commands"; it belongs in a repository's .github/errand.yml`,
		"gates:\n  banana: true":      `2: unknown key "gates.banana"; the keys here are allow_create, delete_after_run`,
		"model:\n  api_key: hush-now": `2: unknown key "model.api_key"; a secret is not written here: use api_key_env`,

		"hush-now":                      "1: the file must be a section",
		"github: hush-now":              "1: github must be a section",
		"model:\n  name: [a]":           "2: model.name must be one line of text",
		"workers: many":                 "1: workers must be a whole number",
		"workers: 1.5":                  "1: workers must be a whole number",
		"workers: -1":                   "1: workers must be a whole number that is not negative",
		"workers: 99999999999999999999": "1: workers must be a whole number",
		"shell: no":                     "1: shell must be true or false",
		"sandbox:\n  toolchains: /opt":  "2: sandbox.toolchains must be a list",
		"github:\n  poll_interval: 30":  "2: github.poll_interval must be a duration with a unit",
		"limits:\n  sandbox_memory: 4":  "2: limits.sandbox_memory must be a size with a unit",
		"limits:\n  job_usd: NaN":       "2: limits.job_usd must be an amount in dollars",

		"github:\n  private_key_file: |\n    hush-now\n    more\n": "2: github.private_key_file must be one line of text",

		"workers: 0":                                      "1: workers must be from 1 to 256",
		"listen: 8080":                                    "1: listen must be an address and a port",
		`data_dir: ""`:                                    "1: data_dir is empty",
		"data_dir: ~no-such-user/x":                       "1: data_dir starts with ~, but",
		"database: mysql://u:hush-now@":                   "1: database must be empty, for SQLite in data_dir, or an address such as postgres://",
		"sandbox:\n  backend: jail":                       `2: sandbox.backend is "jail"; use one of bwrap`,
		"sandbox: {backend: docker}":                      `1: sandbox.backend is docker, which needs sandbox.image`,
		"sandbox: {image: a/../b}":                        `1: sandbox.image must name an image`,
		"sandbox: {kubernetes: {isolation: vm}}":          `1: sandbox.kubernetes.isolation is more than an ordinary pod has`,
		"profiles: {p: {sandbox: {image: node}}}":         `1: profiles.p.sandbox.image is "node", which is not a name in sandbox.images`,
		"profiles: {p: {sandbox: {min_isolation: none}}}": `1: profiles.p.sandbox.min_isolation is below sandbox.min_isolation`,
		"sandbox:\n  user: root":                          "2: sandbox.user must be the name, UID or UID:GID of a user other than root",
		"github:\n  mode: push":                           `2: github.mode is "push"; use one of webhook, poll`,
		"github:\n  web_url: git.example":                 "2: github.web_url must be a full address",
		"model:\n  provider: other":                       `2: model.provider is "other"; use one of anthropic, openai, openai-compatible`,
		"model:\n  api_key_env: hush-now":                 "2: model.api_key_env must be the name of an environment variable",
		"model:\n  prices: {input: 1}":                    "2: model.prices.output is missing",
		"limits:\n  agent_turns: 0":                       "2: limits.agent_turns must be above zero",
		"limits:\n  max_budget_usd: 5":                    "2: limits.max_budget_usd is below limits.job_usd",
		"gates:\n  allow_create: false":                   "2: gates.allow_create is off, so jobs need a workspace",
		"allowed_paths:\n- a\n- /b":                       "3: allowed_paths[1] must be a glob from the repository's root",

		"model:\n  base_url: http://u:hush-now@a":           "2: model.base_url must not hold a user, a password",
		"\nmodel: {provider: openai-compatible, name: a}":   "2: model.base_url is missing",
		"egress:\n  hosts:\n    - https://example.com":      "3: egress.hosts[0] must be a host",
		"egress:\n  presets: [pip]":                         `2: egress.presets[0] is "pip"; use one of go, npm, pypi`,
		"egress:\n  private_addresses: [10.0.0.0/33]":       "2: egress.private_addresses[0] must be a host or a range",
		"egress:\n  max_mode: closed\n  hosts: [a.example]": "2: egress.max_mode is closed, so presets, hosts",
		"egress:\n  registries:\n  - url: http://a":         "3: egress.registries[0] needs either env",
		"secrets:\n  A: {env: B, commands: [test]}":         "2: secrets.A.repositories is missing",
		"secrets:\n  a-b: {env: B, " + grant + "}":          "2: secrets.a-b must be named like a variable",
		"secrets:\n  A: {file: app.pem, " + grant + "}":     "2: secrets.A is one of Errand's own keys",

		"workers: 1\nworkers: 2":                "2: not valid YAML",
		"\nlisten: \"hush-now\nworkers: 2":      "2: not valid YAML",
		"github:\n\tmode: poll":                 "2: the line is indented with a tab",
		"workers: 1\nshell:\u00a0true":          "2: the line has a no-break or other special space (U+00A0)",
		"workers: 1\n# caf\xe9":                 "2: this is not text",
		"workers: 1\n---\nworkers: 2":           "3: a second YAML document",
		"egress:\n  hosts:\n    - *.example":    "3: egress.hosts[0] starts with * but names no anchor; put the value in quotes",
		"listen: " + strings.Repeat("[", 9_000): "1: lists or sections are nested too deeply",
	} {
		_, err := Parse("errand.yml", []byte(text), presets...)
		if assert.ErrorContains(t, err, "errand.yml:"+want, "%.80q", text) {
			assert.NotContains(t, err.Error(), "\n", "one mistake gives one error")
			assert.NotContains(t, err.Error(), "hush-now")
		}
	}
}

func TestAllErrorsComeAtOnceInOrder(t *testing.T) {
	_, err := Parse("errand.yml", []byte("publish: maybe\r\n\r\n# note\r\nshel: true\r\nworkers: x\r\n"), presets...)
	require.Error(t, err)
	assert.Regexp(t, `^errand.yml:1: publish .*\nerrand.yml:4: unknown .*\nerrand.yml:5: workers .*$`, err.Error())
}

func TestBrokenYAMLHidesNoOtherSection(t *testing.T) {
	_, err := Parse("errand.yml", []byte("listen: \"x\nshel: true\negress: {hosts: [a}\nworkers: x\n"), presets...)
	require.Error(t, err)
	assert.Regexp(t, `^errand.yml:1: not valid .*\nerrand.yml:2: unknown .*\nerrand.yml:3: not valid .*\nerrand.yml:4: workers .*$`, err.Error())
}
