package toolstore

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// shelf supplies releases of "tool". It lists those that are Missing too.
type shelf struct {
	releases, missing []string
	hash              string
	fetched           []string
}

func (*shelf) Name() string { return "shelf" }

func (s *shelf) Releases(context.Context, ecosystem.Order) ([]string, error) {
	return slices.Concat(s.releases, s.missing), nil
}

func (s *shelf) Fetch(_ context.Context, o ecosystem.Order) ([]proof.Package, map[string]string, error) {
	s.fetched = append(s.fetched, o.Version)
	if slices.Contains(s.missing, o.Version) {
		return nil, nil, errors.New("mirror.internal answered 404")
	}
	return []proof.Package{{Name: "tool", Version: o.Version, SHA256: s.hash}}, map[string]string{"tool": "bin/tool"}, writeTool(o.Dir+"/bin", o.Version)
}

func writeTool(bin, version string) error {
	return errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(bin+"/tool", []byte("#!/bin/sh\necho tool "+version), 0o700))
}

// machine is a place whose commands are this machine's own processes, with a store and one toolchain.
type machine struct {
	t      *testing.T
	dir    string
	store  *Store
	shelf  *shelf
	tool   *ecosystem.Toolchain
	proxy  *egress.Proxy
	visits int
}

// newMachine has the first version on its PATH, unless that is "", and the others beside it.
func newMachine(t *testing.T, releases []string, own ...string) *machine {
	m := &machine{t: t, dir: t.TempDir(), shelf: &shelf{releases: releases, hash: "1"}}
	var err error
	m.proxy, err = egress.New(egress.Config{Environ: []string{}})
	require.NoError(t, err)
	m.store = New(Config{Fetch: true, Dir: m.dir + "/store", Server: m.proxy})
	m.tool = &ecosystem.Toolchain{
		Name: "tool", Programs: []string{"tool"}, Supplier: m.shelf, Installed: []string{m.dir + "/versions/*/bin"},
		Env: map[string]string{"TOOL_HOME": "{prefix}"}, SubstituteEnv: map[string]string{"TOOL_LENIENT": "1"},
	}
	for i, version := range own {
		if i > 0 {
			require.NoError(t, writeTool(m.dir+"/versions/"+version+"/bin", version))
		} else if version != "" {
			require.NoError(t, writeTool(m.dir+"/bin", version))
		}
	}
	return m
}

func (m *machine) run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	process := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$@"`, "sh"}, command.Args...)...)
	process.Env = []string{"PATH=" + m.dir + "/bin:/usr/bin:/bin"}
	process.Stdout = command.Stdout
	process.Stderr = command.Stderr
	_ = process.Run()
	return sandbox.Result{ExitCode: process.ProcessState.ExitCode()}, nil
}

func (m *machine) want(pin string) Want {
	return Want{of: m.tool, Toolchain: policy.Toolchain{Name: "tool", Version: pin, From: ".tool"}}
}

func (m *machine) provide(w Want) *Kit {
	place := Place{Visit: func(look func(Run) error) error { m.visits++; return look(m.run) }}
	kit, err := m.store.Provide(m.t.Context(), place, []Want{w}, m.t.Logf)
	require.NoError(m.t, err)
	return kit
}

func TestWhichVersionIsChosen(t *testing.T) {
	offered := []string{"18.2.0", "20.1.0", "22.1.0", "22.9.0", "23.0.0rc1", "24.0.0"}
	for _, c := range []struct {
		pin, own, missing string
		chosen, fetched   string
		disclosed         string
	}{
		{pin: "", own: "20.5.0", chosen: "20.5.0"},
		{pin: ">=18", own: "20.5.0 22.3.0", chosen: "20.5.0"},
		{pin: "22", own: "20.5.0 22.3.0", chosen: "22.3.0"},
		{pin: "", chosen: "24.0.0", fetched: "24.0.0"},
		{pin: ">=21", own: "20.5.0", chosen: "22.9.0", fetched: "22.9.0"},
		{pin: "20.1.0", own: "20.5.0", chosen: "20.1.0", fetched: "20.1.0"},
		{pin: "22", own: "20.5.0", missing: "22.10.0", chosen: "22.9.0", fetched: "22.10.0 22.9.0"},
		{pin: "23", own: "20.5.0", chosen: "24.0.0", fetched: "24.0.0", disclosed: "23, but the commands had 24.0.0: no such release is on offer."},
		{pin: "19", own: "20.5.0", chosen: "20.5.0", disclosed: "19, but the commands had 20.5.0: no such release is on offer."},
		{pin: "nightly", own: "20.5.0", chosen: "20.5.0", disclosed: "nightly, but the commands had 20.5.0: no such release is on offer."},
		{
			pin: "21", own: "22.0.0", missing: "21.0.0", chosen: "22.0.0", fetched: "21.0.0",
			disclosed: "21, but the commands had 22.0.0: it could not be fetched, and the job's log says why.",
		},
	} {
		t.Run(c.pin+" with "+c.own, func(t *testing.T) {
			m := newMachine(t, offered, strings.Fields(c.own)...)
			m.shelf.missing = strings.Fields(c.missing)
			for range 2 {
				kit := m.provide(m.want(c.pin))
				assert.Equal(t, c.chosen, kit.choices[0].version)
				assert.Equal(t, c.disclosed, strings.TrimPrefix(strings.Join(kit.Disclosures(), ""), ".tool asks for tool "))
				assert.Equal(t, c.disclosed != "", slices.Contains(kit.Env(), "TOOL_LENIENT=1"))
				assert.Equal(t, c.fetched, strings.Join(m.shelf.fetched, " "), "a second job fetches nothing")
				assert.Equal(t, 1, m.visits)
			}
		})
	}
}

func TestTheMachinesOwnVersionChangesNothing(t *testing.T) {
	m := newMachine(t, nil, "20.5.0")
	assert.Empty(t, m.provide(m.want("20")).Identity())
	assert.NoDirExists(t, m.store.config.Dir)
}

func TestWithFetchingOffASubstituteIsStillDisclosed(t *testing.T) {
	m := newMachine(t, []string{"22.1.0"}, "20.5.0")
	m.store = New(Config{})
	m.provide(m.want(""))
	assert.Zero(t, m.visits, "there is nothing to choose")
	assert.Equal(t, []string{".tool asks for tool 22, but the commands had 20.5.0: the operator has turned fetching off."},
		m.provide(m.want("22")).Disclosures())
	assert.Empty(t, m.shelf.fetched)
}

func TestWhatRunsInTheCheckoutCountsAgainstThePin(t *testing.T) {
	m := newMachine(t, nil, "20.5.0")
	kit := m.provide(m.want("20"))
	require.NoError(t, writeTool(m.dir+"/bin", "18.0.0"))
	described, err := kit.Describe(t.Context(), m.run, []proof.Toolchain{{Name: "tool", Version: "-----"}})
	require.NoError(t, err)
	require.Len(t, described, 1)
	assert.Contains(t, described[0].Disclosure(), "asks for tool 20, but the commands had 18.0.0")
}

func TestAReplayTakesOnlyTheRecordedPackagesForTheSame(t *testing.T) {
	m := newMachine(t, []string{"22.1.0"})
	w := m.want("22.1.0")
	w.Recorded = &m.provide(w).choices[0].entry.Fetched

	reviewer := newMachine(t, []string{"22.1.0"}, "22.1.0")
	w.of = reviewer.tool
	kit := reviewer.provide(w)
	assert.Len(t, kit.Shares(), 1)
	assert.Empty(t, kit.Disclosures())

	reviewer = newMachine(t, []string{"22.1.0"})
	reviewer.shelf.hash = "2"
	w.of = reviewer.tool
	assert.Contains(t, strings.Join(reviewer.provide(w).Disclosures(), ""), "the very packages could not be had")
}

func TestTheStoreIsSharedAndPruned(t *testing.T) {
	m := newMachine(t, []string{"20.1.0", "22.1.0", "24.1.0"})
	old, kept := m.provide(m.want("20")).Shares()[0], m.provide(m.want("24")).Shares()[0]
	for _, share := range []sandbox.Share{old, kept} {
		require.NoError(t, os.Chtimes(filepath.Dir(share.HostPath), time.Time{}, time.Now().Add(-2*keepUnused)))
	}
	m.provide(m.want("24"))

	var jobs sync.WaitGroup
	for range 3 {
		jobs.Go(func() { m.provide(m.want("22")) })
	}
	jobs.Wait()
	assert.Equal(t, []string{"20.1.0", "24.1.0", "22.1.0"}, m.shelf.fetched)
	assert.NoDirExists(t, old.HostPath)
	info, err := os.Stat(kept.HostPath + "/bin")
	require.NoError(t, err)
	assert.EqualValues(t, 0o755, info.Mode().Perm())

	printed, err := m.proxy.Server().Ask(t.Context(), "tool", "--version")
	require.NoError(t, err, "a preset can ask a package manager that the server lacked")
	assert.Equal(t, "tool 24.1.0", printed)
}

func TestWants(t *testing.T) {
	var got []string
	for _, w := range Wants([]*policy.Policy{{
		Toolchains: []policy.Toolchain{{Name: "node", Version: "22"}},
		Setup:      []policy.Command{{Run: []string{"sh", "-c", "echo ruby # go\ncd a && CI=1 cargo fetch"}}, {Run: []string{"pnpm", "install"}}},
		Commands:   []policy.Command{{Run: []string{".venv/bin/pytest", "go"}}},
		Services:   []policy.Service{{Use: policy.Redis, Version: "7"}, {Use: policy.Redis, Port: 6380}},
	}, {Toolchains: []policy.Toolchain{{Name: "node", Version: "18"}}}}, nil) {
		got = append(got, w.Name+w.Version)
	}
	assert.Equal(t, []string{"node22", "pnpm", "python", "rust", "redis7"}, got)
}
