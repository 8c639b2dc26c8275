package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProgramFollowsFromItsEngine(t *testing.T) {
	c := parse(t, `profiles:
  locked: {engine: claude-code, capabilities: []}
  seat: {engine: copilot, program: {agent: squad, subscription: {file: token}}}
  named: {engine: copilot, model: {name: gpt-6.1-sol}, program: {subscription: {credential: seat}}}`)
	assert.Equal(t, []string{"claude"}, c.Profiles["locked"].Program.Run)
	assert.Equal(t, "auto", c.Profiles["seat"].Model.Name)
	assert.Equal(t, "gpt-6.1-sol", c.Profiles["named"].Model.Name)
	assert.Contains(t, c.PrivatePaths(), "/etc/errand/token")
	assert.Equal(t, []string{"profiles.named.program.subscription"}, c.UsesOf("seat"))

	printed, err := c.YAML()
	require.NoError(t, err)
	assert.Equal(t, c.Profiles["seat"].Program, parse(t, string(printed)).Profiles["seat"].Program)
}

func TestMistakesInPrograms(t *testing.T) {
	const seat = "{engine: copilot, program: {subscription: {credential: seat}}}}\n"
	for _, c := range [][2]string{
		{"{engine: cursor}}", "use one of builtin, claude-code"},
		{"{program: {run: [claude]}}}", "set engine"},
		{"{engine: acp}}", "needs program.run"},
		{"{engine: acp, program: {run: [a], state: [../b]}}}", "below the sandbox's home"},
		{"{engine: acp, program: {run: [a], state: [.]}}}", "below the sandbox's home"},
		{"{engine: acp, program: {run: [a]}, capabilities: []}}", "cannot be kept from running commands"},
		{"{engine: copilot, capabilities: [memory]}}", "cannot be kept from running commands"},
		{"{engine: codex}}", "model.provider to openai"},
		{"{engine: claude-code, model: {provider: openai}}}", "model.provider to anthropic"},
		{"{engine: claude-code, program: {agent: squad}}}", "only for the engine copilot"},
		{"{engine: copilot, program: {agent: ../x}}}", "name of a file"},
		{"{engine: copilot, program: {env: {A-B: c}}}}", "named like a variable"},
		{seat + "gates: {delete_after_run: false}", "gates.delete_after_run"},
		{seat + "gates: {require_verified_egress: false}", "gates.require_verified_egress"},
		{seat + "gates: {allow_create: false}\nsandbox: {workspace: w}", "the job's own"},
	} {
		_, err := Parse(testFile, []byte("profiles: {a: "+c[0]))
		assert.ErrorContains(t, err, c[1], c[0])
	}
}
