package actions

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

const workflowFile = ".github/workflows/ci.yml"

func treeOf(files ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return tree
}

func read(files ...string) []Job { return Read(treeOf(files...), "/w") }

func TestTheMostOrdinaryLegComesFirst(t *testing.T) {
	for matrix, want := range map[string]string{
		`{os: [windows-latest, macos-14, ubuntu-22.04], v: [3.9, "3.10"]}`:          "3.10",
		`{v: [pypy3.11, 3.14t, 3.15-dev, "3.13", "3.12", "3.11"]}`:                  "3.12",
		`{v: [nightly, 1.70.0, stable]}`:                                            "stable",
		`{node: [20, 21, 22, 23]}`:                                                  "22",
		`{v: [1, 2], x: [-race, ""], exclude: [{v: 2}]}`:                            "1",
		`{v: [1], include: [{v: 1, x: added}, {v: 9, os: windows-2022}]}`:           "1added",
		`{include: [{v: 7, os: macos-latest}, {v: 8, experimental: true}, {v: 6}]}`: "6",
		`{v: "${{ fromJSON('[4, 5]') }}"}`:                                          "5",
		`{v: "${{ fromJSON(needs.list.outputs.versions) }}", x: [a]}`:               expression.Gap + "a",
	} {
		jobs := read(workflowFile, "on: push\njobs:\n  t:\n    runs-on: ${{ matrix.os || 'ubuntu-latest' }}\n    strategy:\n      matrix: "+matrix+
			"\n    steps:\n      - run: ${{ matrix.v }}${{ matrix.node }}${{ matrix.x }}\n")
		require.NotEmpty(t, jobs, matrix)
		assert.Equal(t, want, jobs[0].Steps[0].Run, matrix)
		assert.False(t, jobs[0].Unusual, matrix)
	}
}

func TestJobsThatNoChangeRunsOnLinuxAreLeftOut(t *testing.T) {
	const steps = "steps: [{run: t}]"
	for _, workflow := range []string{
		"on: {push: {tags: ['v*']}}\njobs: {t: {runs-on: ubuntu-latest, " + steps + "}}",
		"on: [release, workflow_dispatch]\njobs: {t: {runs-on: ubuntu-latest, " + steps + "}}",
		"on: push\njobs: {t: {runs-on: [self-hosted, macOS], " + steps + "}}",
		"on: push\njobs: {t: {runs-on: ubuntu-latest, environment: production, " + steps + "}}",
		"on: pull_request\njobs: {t: {runs-on: ubuntu-latest, if: \"startsWith(github.ref, 'refs/tags/')\", " + steps + "}}",
		"on: push\njobs: {t: {uses: other/repo/.github/workflows/a.yml@v1}, u: {uses: ./.github/workflows/ci.yml}}",
		"on: push\njobs: [", "jobs: 3", "",
	} {
		assert.Empty(t, read(workflowFile, workflow), workflow)
	}
}

func TestStepsAreWrittenOut(t *testing.T) {
	jobs := read(workflowFile, `on: pull_request
jobs:
  call:
    uses: ./.github/workflows/shared.yml
    with: {folder: api}
    secrets: inherit
`, ".github/workflows/shared.yml", `on:
  workflow_call:
    inputs: {folder: {type: string}, mode: {default: quick}}
env: {MODE: "${{ inputs.mode }}", TOKEN: "${{ secrets.TOKEN }}"}
defaults: {run: {working-directory: "code/${{ inputs.folder }}"}}
jobs:
  unit:
    runs-on: ubuntu-latest
    services:
      db: {image: "postgres:16", ports: ["5433:5432"], env: {POSTGRES_DB: app, POSTGRES_PASSWORD: "${{ secrets.DB }}"}}
      none: {image: "${{ matrix.cache }}"}
    steps:
      - uses: actions/checkout@v4
        with: {path: code}
      - uses: ./code/.github/actions/tools
        with: {Version: 22}
      - {run: windows, if: "runner.os == 'Windows'"}
      - {run: after a failure, if: failure()}
      - {run: print(1), shell: python}
      - run: t ${{ env.MODE }} ${{ env.TOKEN }}
        if: steps.cache.outputs.hit != 'true'
        env: {PORT: "${{ job.services.db.ports[5432] }}"}
`, ".github/actions/tools/action.yml", `inputs: {version: {default: 18}}
runs:
  using: composite
  steps:
    - uses: Actions/Setup-Node@v4
      with: {node-version: "${{ inputs.version }}", token: "${{ github.token }}"}
    - {run: echo ADDED=$MODE >> $GITHUB_ENV, shell: bash}
`)
	require.Len(t, jobs, 1)
	j := jobs[0]
	assert.Equal(t, []string{workflowFile, "call", "unit"}, []string{j.File, j.ID, j.Title})
	assert.Equal(t, []Service{{
		File: ".github/workflows/shared.yml", Line: 10, Name: "db", Image: "postgres:16", Port: 5433, Env: map[string]string{"POSTGRES_DB": "app"},
	}}, j.Services)
	require.Len(t, j.Steps, 4)
	assert.Equal(t, Step{
		File: ".github/actions/tools/action.yml", Line: 5, Uses: "actions/setup-node", Ref: "v4", Dir: "/w",
		With: map[string]string{"node-version": "22"}, Env: map[string]string{"MODE": "quick"},
	}, j.Steps[1])
	assert.Equal(t, "t quick "+expression.Gap, j.Steps[3].Run)
	assert.Equal(t, "/w/api", j.Steps[3].Dir)
	assert.Equal(t, map[string]string{"MODE": "quick", "ADDED": "quick", "PORT": "5433"}, j.Steps[3].Env)
}

func TestAContainersServicesAreOnTheLoopback(t *testing.T) {
	jobs := read(workflowFile, `on: push
jobs:
  t:
    runs-on: ubuntu-latest
    container: node:22
    services: {postgres: {image: postgres, ports: ["1:5432"]}}
    env: {URL: "postgres://postgres:postgres@postgres:5432/postgres", PGHOST: postgres, PGUSER: postgres}
    steps: [{run: t}]
`)
	assert.Zero(t, jobs[0].Services[0].Port)
	assert.Equal(t, map[string]string{"URL": "postgres://postgres:postgres@127.0.0.1:5432/postgres", "PGHOST": "127.0.0.1", "PGUSER": "postgres"},
		jobs[0].Steps[0].Env)
}

func TestActionsAndLegsCannotMultiplyAFile(t *testing.T) {
	axis := "[" + strings.Repeat("a,", 99) + "b]"
	uses := strings.Repeat("{uses: ./a}, {run: t},", 200)
	jobs := read(workflowFile, "on: push\njobs: {t: {strategy: {matrix: {a: "+axis+", b: "+axis+", c: "+axis+"}}, steps: ["+uses+"]}}",
		"a/action.yml", "runs: {using: composite, steps: ["+uses+"]}")
	steps := 0
	for _, j := range jobs {
		steps += len(j.Steps)
	}
	assert.Positive(t, steps)
	assert.Less(t, steps, maxWork/50)
}

func TestComposed(t *testing.T) {
	const file = "services:\n  db: {image: mysql, environment: [A=1, B=$B]}\n  cache: {image: redis, environment: {C: 2}}\n"
	assert.Equal(t, []Service{
		{File: "c.yml", Line: 2, Name: "db", Image: "mysql", Env: map[string]string{"A": "1"}},
		{File: "c.yml", Line: 3, Name: "cache", Image: "redis", Env: map[string]string{"C": "2"}},
	}, Composed(treeOf("c.yml", file), "c.yml"))
}

func FuzzRead(f *testing.F) {
	f.Add("on: push\njobs: {t: {container: a, services: {s: {image: b, ports: [1]}}, strategy: {matrix: {v: [1, 2], include: [{v: 3}]}}, " +
		"steps: [{run: '${{ matrix.v }}', env: {A: b}}, {uses: ./a}]}}\nruns: {using: composite, steps: [{run: a}]}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, j := range read(workflowFile, text, "a/action.yml", text) {
			for _, s := range j.Steps {
				for _, value := range s.Env {
					require.NotContains(t, value, expression.Gap)
				}
			}
		}
	})
}
