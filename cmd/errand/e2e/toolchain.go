package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/condatest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// PinnedRuby, in a repository's file, asks for a release that only [RubyChannel] has.
	PinnedRuby = "toolchains: {ruby: 90}\n"
	// HasPinnedRuby is a script that succeeds where that release is first on the PATH.
	HasPinnedRuby = `test "$(ruby --version)" = "ruby 90.1.0"` + "\n"
)

// RubyChannel serves a toolchain whose program works only in the folder that it was installed for.
func RubyChannel(t *testing.T) *condatest.Channel {
	return condatest.New(t, condatest.Package{Name: "ruby", Version: "90.1.0", Files: map[string]string{
		"bin/ruby": "#!/bin/sh\ncat " + condatest.Prefix + "/share/version", "share/version": "ruby 90.1.0\n",
	}})
}

// AssertRanPinnedRuby checks that the proof names the very package, and that all of a job's sandboxes shared one download.
func AssertRanPinnedRuby(t *testing.T, statement *proof.Statement, channel *condatest.Channel) {
	t.Helper()
	at := slices.IndexFunc(statement.Toolchains, func(one proof.Toolchain) bool { return one.Fetched != nil })
	require.GreaterOrEqual(t, at, 0, "none of %v was fetched", statement.Toolchains)
	ruby := statement.Toolchains[at]
	assert.Equal(t, "ruby 90.1.0", ruby.Version)
	assert.Empty(t, ruby.Substitute)
	assert.Equal(t, channel.SHA256("ruby", "90.1.0"), ruby.Fetched.Packages[0].SHA256)
	assert.Equal(t, 1, channel.Downloads())
}
