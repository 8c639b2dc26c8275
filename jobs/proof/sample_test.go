package proof

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/proof.schema.json")

func assertGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got, "if the change is meant, run: go test ./jobs/proof -update")
}

func newKey(t testing.TB) *Key {
	key, err := LoadOrCreateKey(filepath.Join(t.TempDir(), "key.pem"))
	require.NoError(t, err)
	return key
}

func sampleFiles() Files {
	return Files{
		"logs/test-head.log":       []byte("ok\n"),
		"logs/test-base.log":       []byte("FAIL\n"),
		"artifacts/out/report.bin": {0, 0xff, '\n'},
	}
}

func sampleProof(t testing.TB, key *Key) Files {
	files, err := build(sampleStatement(), sampleFiles(), key)
	require.NoError(t, err)
	return files
}

// bareStatement has only what Build insists on.
func bareStatement() Statement {
	return Statement{
		Evidence: Evidence{Verdict: Unverified, Reason: "no test ran"},
		Head:     Revision{Commit: strings.Repeat("c3", 20), Tree: strings.Repeat("d4", 20)},
	}
}

func sampleStatement() Statement {
	started := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
	base := Revision{Branch: "main", Commit: strings.Repeat("a1", 20), Tree: strings.Repeat("b2", 20)}
	head := bareStatement().Head
	args := []string{"go", "test", "-json", "./..."}
	return Statement{
		Evidence: Evidence{
			Verdict: Proven, Reason: "TestRound fails on the base and passes on the head", Ready: true,
			Runs: []Run{
				{Name: "test", Way: OnHead, Tree: head.Tree, Args: args, Required: true, Status: Fail, ExitCode: 1,
					DurationMS: 2340, Counts: &Counts{Passed: 41, Failed: 1, Skipped: 1}, Log: "logs/test-head.log"},
				{Name: "test", Way: OnBaseWithHeadTests, Tree: base.Tree, Args: args, Required: true, Status: Fail,
					ExitCode: 1, DurationMS: 870, Counts: &Counts{Failed: 2}, Log: "logs/test-base.log"},
				{Name: "test", Way: OnHeadWithMutant, Args: args, Required: true, Status: Pass},
				{Name: "lint", Way: OnHead, Args: []string{"sh", "-c", "lint | tee out"}, Dir: "web", Status: TimedOut,
					Detail: "stopped after 60 minutes", DurationMS: 3_600_000},
			},
			Tests: []Test{
				{Command: "test", Name: "TestClock", Role: AlreadyFailing, Results: map[Way]Status{OnBase: Fail, OnHead: Fail}},
				{Command: "test", Name: "TestRound", Role: Proves, Note: "edited",
					Results: map[Way]Status{OnBaseWithHeadTests: Fail, OnHead: Pass}},
			},
			Expectations: []Expectation{{File: "round_test.go", Diff: "@@ -7 +7 @@\n-\twant := 2\n+\twant := 3\n"}},
			BaseFailures: []string{"TestClock"},
			Concerns:     []Concern{{Kind: EditedOldTest, Path: "clock_test.go", Line: 3, Text: "In TestZone, lines were changed."}},
			EditedTests:  []EditedTest{{Path: "clock_test.go", Line: 3, Name: "TestZone", How: "lines were changed"}},
			Mutants:      &MutantCheck{Noticed: 2, Survivors: []Survivor{{File: "round.go", Line: 4, Was: "<", Now: "<="}}},
			Findings: []Finding{
				{Command: "lint", Rule: "unused", Level: "warning", Message: "x is unused", File: "round.go", StartLine: 5},
			},
			Artifacts:  []Artifact{{Command: "test", Path: "artifacts/out/report.bin"}},
			Toolchains: []Toolchain{{Name: "go", Version: "go1.26.8"}},
			Origins:    []Origin{{Name: "test", From: ".github/workflows/ci.yml:21"}},
			NotProved:  []string{"1 test was skipped."},
		},
		Job:        Job{ID: "j-1", Kind: "fix", Version: "0.1.0", Started: started, Finished: started.Add(time.Hour)},
		Repository: "owner/name",
		Base:       base,
		Head:       head,
		Request:    Request{Requester: "maintainer", URL: "https://github.example/owner/name/issues/1", Text: "2.5 → 2"},
		Questions: []Question{
			{Question: "Which way?", Options: []string{"Up", "To even"}, Answer: "1", AnsweredBy: "maintainer"},
			{Question: "And below zero?", Assumption: "Away from zero.", Assumed: true},
		},
		Grants: []Grant{{Kind: "budget", Value: "20", By: "maintainer", At: started}},
		Claims: Claims{Title: "Round halves up", Summary: "All tests pass."},
		Policy: Policy{Commit: base.Commit, Source: ".github/errand.yml"},
		Model:  Model{Provider: "anthropic", Name: "a-model", Turns: 12, InputTokens: 123_456_789_012, SpendUSD: 0.42},
		Sandbox: Sandbox{Backend: "bwrap", Isolation: "container", Seccomp: true,
			Limits: []Limit{{Resource: "memory", Value: "4 GiB", HeldBy: "cgroup"}}},
		Gates: []Gate{{Name: "delete_after_run", On: true, Outcome: "deleted"}},
		Egress: []Egress{
			{For: "setup", Host: "mirror.example", Allowed: true, Count: 3}, {For: "agent", Host: "other.example", Count: 1},
		},
		Credentials: []string{"MIRROR_TOKEN"},
	}
}
