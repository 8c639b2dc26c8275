package ci

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

const (
	steps = "    steps:\n      - run: make test\n        env:\n          KEY: ${{ secrets.KEY }}\n"
	job   = "\njobs:\n  test:\n" + steps
	plain = "\njobs:\n  test:\n    steps: [{run: make}]\n"
)

func describe(workflow string, setting Setting) string {
	var said []string
	for _, exposure := range Workflows(map[string][]byte{
		WorkflowFolder + "/ci.yml":     []byte(workflow),
		WorkflowFolder + "/plain.yml":  []byte("on: workflow_call" + plain),
		WorkflowFolder + "/deploy.yml": []byte("on: workflow_call" + job + "    environment: staging\n"),
		WorkflowFolder + "/loop.yml":   []byte("on: workflow_call\njobs: {again: {uses: ./.github/workflows/loop.yml}}"),
	}, setting) {
		said = append(said, exposure.String())
	}
	return strings.Join(said, "\n")
}

func when(condition string) string { return job + "    if: " + condition + "\n" }

const exposed, safe = "the secret KEY$", "^$"

var samples = []struct{ workflow, want string }{
	{"on: push" + job, exposed},
	{"\uFEFFon: [pull_request]" + job, exposed},
	{"on:\n  push:\n" + job, exposed},
	{"on: {pull_request: {branches: [main]}}" + job, exposed},
	{"on: {push: {branches: ['**']}}" + job, exposed},
	{"on: {push: {branches: ['**/*-release']}}" + job, exposed},
	{"on: {push: {branches: ['[']}}" + job, exposed},
	{"on: {push: {branches-ignore: [docs]}}" + job, exposed},
	{"on: {push: {paths: [src]}}" + job, exposed},
	{"on: {workflow_run: {workflows: [Build]}}" + job, exposed},
	{"on: push\nenv: {A: \"${{ secrets['KEY'] }}\"}" + plain, exposed},
	{"on: push\nenv: {A: \"${{ format('}}{0}', secrets.KEY) }}\"}" + plain, exposed},
	{"on: pull_request_target" + job + "      - {uses: actions/checkout@v4, with: {ref: '${{ github.head_ref }}'}}", exposed},
	{"on: issue_comment" + job + "      - run: gh pr checkout 1", exposed},
	{"on: push\njobs: {call: {uses: ./.github/workflows/deploy.yml}}", exposed},
	{"on: push\njobs: {call: {uses: ./.github/workflows/plain.yml, secrets: inherit}}", "every secret$"},
	{"on: push\njobs: {call: {uses: acme/shared/.github/workflows/ci.yml@v1}}", "the workflow that it calls"},
	{"on: push\nenv: {A: '${{ toJSON(secrets) }}'}" + plain, "every secret$"},
	{"on: push\npermissions: {id-token: write}" + plain, "OpenID Connect token$"},
	{"on: push\npermissions: write-all" + plain, "a token that can write$"},
	{"on: push\npermissions: read-all" + plain + "    permissions: {packages: write}", "a token that can write$"},
	{"on: push" + plain + "    runs-on: [self-hosted, linux]", "runner"},
	{"on: push" + plain + "    runs-on: {group: deploy}", "runner"},
	{"on: push" + job + "    environment: production\n", "unless its environment"},
	{"on: push" + when("github.actor != 'someone'"), "unless its condition"},
	{"on: [push", "cannot be read"},

	// These look like guards, and are none.
	{"on: push" + when("${{ !startsWith(github.head_ref, 'errand/') }}"), exposed},
	{"on: push" + when("${{ !startsWith(github.ref, 'errand/') }}"), exposed},
	{"on: push" + when("${{ !startsWith(github.ref_name, 'errand/') || vars.ALL }}"), "unless its condition"},
	{"on: push" + when("${{ false }} && ${{ false }}"), "unless its condition"},
	{"on: [push, pull_request]" + when("github.event_name != 'push'"), "on pull_request.*" + exposed},
	{"on: push" + when("always()") + "    needs: first\n  first:\n    " + Guard + "\n", "unless its condition"},
	{"on: push" + job + "    needs: test\n", exposed},

	{"on: {push: {branches: [main, '*']}}" + job, safe},
	{"on: {push: {branches: ['**', '!errand/**']}}" + job, safe},
	{"on: {push: {branches-ignore: ['errand/**']}}" + job, safe},
	{"on: {push: {tags: ['v*']}, workflow_dispatch: {}}" + job, safe},
	{"on: pull_request_target" + job, safe},
	{"on: [push, pull_request]" + job + "    " + Guard + "\n", safe},
	{"on: [push, pull_request]" + when("github.ref == 'refs/heads/main' && success()"), safe},
	{"on: push" + when("(startsWith(github.ref, 'refs/tags/') || github.event_name == 'schedule')"), safe},
	{"on: push" + when("false"), safe},
	{"on: push" + job + "    needs: first\n  first:\n    " + Guard + "\n", safe},
	{"on: push\njobs: {call: {uses: ./.github/workflows/plain.yml}, again: {uses: ./.github/workflows/loop.yml}}", safe},
	{"on: push\npermissions: write-all" + plain + "    permissions: {contents: read}", safe},
	{"on: push\nenv: {A: '${{ secrets.GITHUB_TOKEN }}'}" + plain, safe},
	{"on: push\nenv: {A: '${{ steps.secrets.outputs.a }}'}" + plain, safe},
	{"on: push # ${{ secrets.KEY }}" + plain, safe},
}

var setting = Setting{Branch: "errand/7-next-release"}

func TestWorkflows(t *testing.T) {
	for _, sample := range samples {
		assert.Regexp(t, sample.want, describe(sample.workflow, setting), sample.workflow)
	}
}

func TestAGuardHoldsOnlyForTheBranchesThatItNames(t *testing.T) {
	assert.Regexp(t, exposed, describe("on: push"+job+"    "+Guard+"\n", Setting{Branch: "errand-7-fix"}))
}

func TestADefaultTokenCountsWhereItMayWrite(t *testing.T) {
	old := Setting{Branch: setting.Branch, TokenMayWrite: true}
	assert.Contains(t, describe("on: push"+plain, old), "may be able to write")
	assert.Empty(t, describe("on: push\npermissions: {contents: read}"+plain, old))
	assert.Empty(t, describe("on: push\npermissions: {}"+plain, old))
}

func TestAWorkflowTooLargeToGoThroughIsUnreadable(t *testing.T) {
	workflow := "on: push\nenv:\n  a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i <= 5; i++ {
		workflow += fmt.Sprintf("  a%d: &a%[1]d [%s x]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	assert.Contains(t, describe(workflow+plain, setting), "cannot be read")
}

func TestOtherSystemsAndOwnersGovern(t *testing.T) {
	for _, name := range []string{
		".circleci/config.yml", ".circleci", ".gitlab-ci.yml", ".travis.yml", "Jenkinsfile", "svc/Jenkinsfile.release", ".buildkite/hooks/pre-command",
		"azure-pipelines-pr.yaml", "api/cloudbuild.yaml", "appveyor.yml", ".drone.yml", "CODEOWNERS", "docs/CODEOWNERS", "a/b/codeowners",
	} {
		assert.True(t, Governs(name), name)
	}
	for _, name := range []string{"drone.go", "drones.yml", "fleet/drone.yml", "parser/jenkinsfile.go", "codeowners.py", "docs/travis.md"} {
		assert.False(t, Governs(name), name)
	}
}

func FuzzCondition(f *testing.F) {
	for _, seed := range []string{
		"github.ref == 'refs/heads/main' && !cancelled()", "!startsWith(github.head_ref || github.ref_name, 'errand/')", "'it''s' != (", "a[0] > 1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, condition string) {
		// What is sure without the context stays so with it.
		if blind := expression.Context(nil).Condition(condition); blind != expression.Maybe {
			require.Equal(t, blind, contextOf("push", setting.Branch).Condition(condition))
		}
	})
}
