package config

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWorkspaceIsReadAsWritten(t *testing.T) {
	c := parse(t, `
profiles:
  dev:
    workspace:
      entries:
        Makefile.local:
          content: |
            all:
              true
        empty: {content: ""}
        fixtures: {local: fixtures}
      grants: [{path: /mnt/data}]
`)
	w := c.Profiles["dev"].Workspace
	assert.Equal(t, LifetimeFresh, w.Lifetime)
	assert.EqualValues(t, "all:\n  true\n", *w.Entries["Makefile.local"].Content)
	assert.Equal(t, filepath.Join(filepath.Dir(c.File), "fixtures"), w.Entries["fixtures"].Local)
	assert.Equal(t, []Grant{{Path: "/mnt/data", HostPath: "/mnt/data"}}, w.Grants)

	printed, err := c.YAML()
	require.NoError(t, err)
	assert.Equal(t, w, parse(t, string(printed)).Profiles["dev"].Workspace)
}

func TestABadWorkspaceIsExplained(t *testing.T) {
	for workspace, want := range map[string]string{
		"lifetime: shared":                                 "list in shared_with",
		"shared_with: [a/b]":                               "means nothing unless lifetime is shared",
		"lifetime: shared, shared_with: [widgets]":         "must be owner/name",
		"entries: {../x: {folder: true}}":                  "must be named by a path from the root",
		"entries: {/etc/x: {folder: true}}":                "must be named by a path from the root",
		"entries: {.git/hooks/x: {content: a}}":            "belongs to git or to Errand",
		"entries: {~/.errand/x: {content: a}}":             "belongs to git or to Errand",
		"entries: {x: {content: a, local: b}}":             "exactly one of",
		"entries: {x: {folder: true, ref: main}}":          "goes only with repository",
		"entries: {x: {repository: a/b}, x/y: {local: a}}": "lies inside the entry x",
		"entries: {x: {repository: 'a/*'}}":                "must be owner/name",
		"entries: {x: {local: app.pem}}":                   "no sandbox may see",
		"entries: {x: {local: .}}":                         "no sandbox may see",
		"grants: [{path: /mnt/x, host_path: data/blobs}]":  "no sandbox may see",
		"grants: [{path: /}]":                              "no sandbox may see",
		"grants: [{host_path: /srv/x}]":                    "must be the absolute path",
		"env: {https_proxy: x}":                            "set by Errand itself",
	} {
		_, err := Parse(testFile, []byte("profiles: {dev: {workspace: {"+workspace+"}}}"))
		assert.ErrorContains(t, err, want, workspace)
	}
	_, err := Parse(testFile, []byte("idle_exit: 5m\ngithub: {mode: poll}"))
	assert.ErrorContains(t, err, "cannot poll")
}

func TestAWritableGrantReachesNothingThatOthersAreGiven(t *testing.T) {
	const writer = "profiles:\n  writer: {workspace: {grants: [{path: /srv/drop, writable: true}]}}\n"
	for _, other := range []string{
		"  other: {workspace: {grants: [{path: /srv}]}}",
		"  other: {workspace: {grants: [{path: /srv/drop}]}}",
		"  other: {workspace: {grants: [{path: /srv/drop/inner, writable: true}]}}",
		"  other: {workspace: {entries: {x: {local: /srv/drop/fixtures}}}}",
		"  other: {workspace: {entries: {x: {repository: /srv/drop/clone}}}}",
		"sandbox: {toolchains: [/srv/drop/node]}",
	} {
		_, err := Parse(testFile, []byte(writer+other))
		assert.ErrorContains(t, err, "a job could alter what checks and other jobs are given", other)
	}
	parse(t, writer+"  other: {workspace: {grants: [{path: /srv/drop, writable: true}, {path: /srv/dropped}]}}")
}
