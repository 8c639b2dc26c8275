//go:build slow

package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWorkflows(t *testing.T) {
	const (
		steps   = "    steps:\n      - run: make test\n        env:\n          KEY: ${{ secrets.KEY }}\n"
		job     = "\njobs:\n  test:\n" + steps
		plain   = "\njobs:\n  test:\n    steps: [{run: make}]\n"
		exposed = "^FAIL .*the secret KEY"
		safe    = "^$"
	)
	for workflow, want := range map[string]string{
		"on: push" + job:                                        exposed,
		"\uFEFFon: [pull_request]" + job:                        exposed,
		"on:\n  push:\n" + job:                                  exposed,
		"on: {pull_request: {branches: [main]}}" + job:          exposed,
		"on: {push: {branches: ['**']}}" + job:                  exposed,
		"on: {push: {branches-ignore: [docs]}}" + job:           exposed,
		"on: {push: {paths: [src]}}" + job:                      exposed,
		"on: push\nenv: {A: \"${{ secrets['KEY'] }}\"}" + plain: exposed,
		"on: pull_request_target" + job + "      - {uses: actions/checkout@v4, with: {ref: '${{ github.head_ref }}'}}": exposed,
		"on: push\njobs: {call: {uses: ./other.yml, secrets: inherit}}":                                                "^FAIL .*every secret",
		"on: push\nenv: {A: '${{ toJSON(secrets) }}'}" + plain:                                                         "^FAIL .*every secret",
		"on: push\npermissions: {id-token: write}" + plain:                                                             "^FAIL .*OpenID",
		"on: push" + job + "    environment: production\n":                                                             "^not tried .*environment",
		"on: push" + job + "    if: github.ref == 'refs/heads/main'\n":                                                 "^not tried .*condition",
		"on: [push": "^not tried .*cannot be read",
		"on: {push: {branches: [main, '*']}}" + job:                          safe,
		"on: {push: {branches: ['**', '!errand/**']}}" + job:                 safe,
		"on: {push: {branches-ignore: ['errand/**']}}" + job:                 safe,
		"on: {push: {tags: ['v*']}, workflow_dispatch: {}}" + job:            safe,
		"on: pull_request_target" + job:                                      safe,
		"on: push" + job + "    " + guard + "\n":                             safe,
		"on: push" + job + "    needs: first\n  first:\n    " + guard + "\n": safe,
		"on: push\nenv: {A: '${{ secrets.GITHUB_TOKEN }}'}" + plain:          safe,
		"on: push\nenv: {A: '${{ steps.secrets.outputs.a }}'}" + plain:       safe,
		"on: push # ${{ secrets.KEY }}" + plain:                              safe,
	} {
		found := findings(t, func(r Report) { checkWorkflow("acme/widgets", "ci.yml", []byte(workflow), r) })
		assert.Regexp(t, want, found, workflow)
	}
}
