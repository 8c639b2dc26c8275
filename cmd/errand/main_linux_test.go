package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheGuestStartsBeforeTheServersPackagesAreInitialised(t *testing.T) {
	guest := exec.CommandContext(t.Context(), os.Args[0], "guest")
	guest.Env = []string{"GODEBUG=inittrace=1"}
	output, _ := guest.CombinedOutput() // it refuses to serve outside a sandbox
	assert.Contains(t, string(output), "errand guest: only Errand starts this command")
	assert.Contains(t, string(output), "init github.com/hashicorp/yamux @")
	for _, later := range []string{"net/http", "text/template", "github.com/yuin/goldmark/parser"} {
		assert.NotContains(t, string(output), "init "+later+" @")
	}
}
