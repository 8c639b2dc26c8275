package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestAWorkflowAloneIsEnoughToProveAChange(t *testing.T) {
	t.Parallel()
	const workflow = ".github/workflows/ci.yml"
	p := newProject(t, files{
		workflow: `on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: sudo apt-get install -y dash
      - run: sh lint.sh
      - run: sh generate.sh
      - run: sh tests/run-tests.sh
        env: {WANTED: 2, TOKEN: "${{ secrets.TOKEN }}"}
      - run: sh publish.sh
`,
		"value.sh": "echo 1\n", "generate.sh": "sh value.sh >~/value\n", "lint.sh": "! grep -Hn TODO value.sh\n", "publish.sh": "exit 1\n",
		"tests/run-tests.sh": `echo 1..1; if [ "$(cat ~/value)${TOKEN+x}" = "$WANTED" ]; then echo ok 1 - it; else echo not ok 1 - it; exit 1; fi` + "\n",
	})
	r := p.expect(proven, files{"value.sh": "echo 2 # TODO\n", "lint.sh": "! grep -Hn TODO value.sh generate.sh\n"})
	assert.Contains(t, r.Repair, "- lint\n    value.sh:1:echo 2 # TODO")
	assert.Equal(t, []proof.Origin{{Name: "build", From: workflow + ":8"}, {Name: "test", From: workflow + ":9"}, {Name: "lint", From: workflow + ":7"}},
		r.Evidence.Origins)
}
