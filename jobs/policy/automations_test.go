package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/job"
	. "github.com/errand-bot/errand/jobs/policy"
)

const standingWork = `automations:
  prove:  {on: pull_request, do: check}
  triage: {on: issue, labels: [bug], do: reproduce}
  bumps:  {on: ci_failure, authors: ["dependabot[bot]"], do: fix}
  weekly: {on: schedule, cron: "0 6 * * 1", do: coverage, prompt: "Cover the least tested package."}
max_open_pull_requests: 3
`

func ownFile(text string) File { return File{Name: fileName, Content: []byte(text)} }

func sharedFile(text string) File {
	return File{Repository: "acme/.github", Name: "errand.yml", Content: []byte(text)}
}

func TestAutomationsAreReadAndPrinted(t *testing.T) {
	p := parse(t, standingWork)
	require.Empty(t, p.Refused)
	assert.Equal(t, 3, p.MaxOpenPullRequests)
	assert.Equal(t, job.Automation{
		Name: "bumps", On: job.OnCIFailure, Do: job.Fix, Authors: []string{"dependabot[bot]"}, From: job.Definition{File: fileName, Line: 4},
	}, p.Automations[2])
	assert.Equal(t, p.Automations, Standing(ownFile(standingWork), File{}).Automations)
	printed := parse(t, string(p.YAML())).Automations
	for i := range printed {
		printed[i].From = p.Automations[i].From
	}
	assert.Equal(t, p.Automations, printed)
}

func TestABadAutomationIsRefusedAloneWithItsLine(t *testing.T) {
	for entry, want := range map[string]string{
		`{on: pull_requests, do: check}`:                               "pull_request",
		`{on: issue}`:                                                  "lacks do",
		`{on: issue, do: check}`:                                       "check cannot be done on issue",
		`{on: pull_request, do: fix}`:                                  "fix cannot be done on pull_request",
		`{on: issue, do: ask, cron: "* * * * *"}`:                      "cron means nothing",
		`{on: issue, do: ask, authors: ["a b"]}`:                       "is no login",
		`{on: issue, do: ask, lables: [bug]}`:                          "labels",
		`{on: schedule, do: fix, cron: "0 6 * * 1"}`:                   "lacks prompt",
		`{on: schedule, do: fix, prompt: x, cron: "0 6 * *"}`:          "is no schedule",
		`{on: schedule, do: fix, prompt: x, cron: "0 0 6 * * 1"}`:      "is no schedule",
		`{on: schedule, do: fix, prompt: x, cron: "0 6 31 2 *"}`:       "never comes",
		`{on: schedule, do: fix, prompt: x, cron: "61 6 * * MONDY"}`:   "is no schedule",
		`{on: schedule, do: fix, prompt: x, cron: "0 6 * * 5-1"}`:      "is no schedule",
		`{on: schedule, do: fix, prompt: x, cron: "TZ=CET 0 6 * * 1"}`: "no time zone",
		`{on: issue, do: ask, labels: }`:                               "names no label",
		`check`:                                                        "on: pull_request",
	} {
		text := "test: make test\nautomations:\n  good: {on: pull_request, do: check}\n  bad: " + entry + "\n"
		for _, p := range []*Policy{parse(t, text), Standing(ownFile(text), File{})} {
			require.Len(t, p.Automations, 1, entry)
			require.ErrorContains(t, p.RefusedError(), fileName+":4: ", entry)
			require.ErrorContains(t, p.RefusedError(), want, entry)
		}
		_, err := Check(ownFile(text), File{}, usualCeiling(), known.ForPolicy())
		require.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, Standing(ownFile("automation:\n  a: {on: issue, do: ask}\n"), File{}).RefusedError(), "automations")
	assert.Zero(t, Standing(ownFile("max_open_pull_requests: many\n"), File{}).MaxOpenPullRequests, "no guess may open more than was meant")
}

func TestASchedulesTimesAreInUTC(t *testing.T) {
	saturday := time.Date(2027, 1, 2, 23, 30, 0, 0, time.FixedZone("west", -5*3600))
	for cron, want := range map[string]string{
		"0 6 * * 1": "2027-01-04 06:00:00", "0 6 * * SUN": "2027-01-03 06:00:00", "0 6 * * 7": "2027-01-03 06:00:00", "0 6 * * 5-7": "2027-01-03 06:00:00",

		"*/15 * * * *": "2027-01-03 04:45:00", "@daily": "2027-01-04 00:00:00", "0 0 15 * 2": "2027-01-05 00:00:00",
	} {
		next, err := NextRun(cron, saturday)
		require.NoError(t, err, cron)
		assert.Equal(t, want, next.UTC().Format(time.DateTime), cron)
	}
}

func TestARepositoryBuildsOnItsOrganisation(t *testing.T) {
	shared := sharedFile("test: make check\nbase: dev\nlabels: [theirs]\nprotected_paths: [LICENSE]\n" + standingWork)
	own := ownFile("commands: {unit: {run: [go, test]}}\nlabels: [ours]\nprotected_paths: [NOTICE]\nautomations:\n  weekly: off\n  triage: {on: issue, do: ask}\n")
	p, err := ParseOver(own, shared, usualCeiling(), known.ForPolicy())
	require.NoError(t, err)
	assert.Equal(t, []any{"dev", []string{"ours"}, []string{"unit"}, 3}, []any{p.Base, p.Labels, names(p.Commands), p.MaxOpenPullRequests})
	assert.Subset(t, p.AddedProtectedPaths, []string{"LICENSE", "NOTICE"})
	var from []string
	for _, automation := range p.Automations {
		from = append(from, automation.Name+" "+automation.From.Repository)
	}
	assert.Equal(t, []string{"prove acme/.github", "bumps acme/.github", "triage "}, from)
	assert.Regexp(t, `acme/.github:errand.yml:2\b`, string(p.YAML()))
	assert.Regexp(t, `\.github/errand.yml:2\b`, string(p.YAML()))

	_, err = ParseOver(own, sharedFile("\nbsae: dev\n"), usualCeiling(), known.ForPolicy())
	require.ErrorContains(t, err, "acme/.github:errand.yml:2: ")
}

func TestAnAttemptToTurnOneOffNeverLeavesItOn(t *testing.T) {
	for _, own := range []string{"automations:\n  - prove: off\n", "automations:\n  prov: off\n", "automatons:\n  prove: off\n", "automations:\n\tprove: off\n"} {
		p := Standing(ownFile(own), sharedFile("automations: {prove: {on: pull_request, do: check}}"))
		assert.Empty(t, p.Automations, own)
		assert.NotEmpty(t, p.Refused, own)
	}
}

func FuzzStanding(f *testing.F) {
	f.Add(standingWork, "automations: {weekly: off}")
	f.Fuzz(func(t *testing.T, shared, own string) {
		for _, automation := range Standing(ownFile(own), sharedFile(shared)).Automations {
			require.Contains(t, automation.On.Kinds(), automation.Do)
			require.Equal(t, automation.On == job.OnSchedule, automation.Cron != "")
		}
	})
}

func FuzzNextRun(f *testing.F) {
	for _, cron := range []string{"0 6 * * 1", "@weekly", "*/0 5-1 L * 5#3", "0 0 15W * 1L", "5-1 * * 12-1 6-0"} {
		f.Add(cron)
	}
	f.Fuzz(func(t *testing.T, cron string) {
		now := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
		if next, err := NextRun(cron, now); err == nil {
			require.True(t, next.After(now), next)
			require.Zero(t, next.Second())
		}
	})
}
