package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelpSaysWhereToStartAndGroupsEveryCommand(t *testing.T) {
	var help strings.Builder
	root := rootCommand()
	root.SetOut(&help)
	root.SetArgs([]string{"--help"})
	require.NoError(t, root.Execute())
	assert.Regexp(t, `(?s)Start with "errand demo".*Try it:\n  demo .*Set it up:\n  setup `, help.String())
	for _, command := range root.Commands() {
		if command.GroupID == "" && !command.Hidden {
			assert.Contains(t, []string{"version", "help", "completion"}, command.Name())
		}
	}
}
