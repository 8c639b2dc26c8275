package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/proof"
)

// tapOf is a project whose one test passes if a shell command does.
func tapOf(passes, settings string) files {
	return files{
		config:        settings,
		"value.sh":    "echo 1\n",
		"tests/it.sh": "echo 1..1; if " + passes + "; then echo ok 1 - it; else echo not ok 1 - it; exit 1; fi\n",
	}
}

const tapCommand = "commands:\n  test: {run: [sh, tests/it.sh], report: tap}\n"

func TestWhatIsOptionalCostsNoProof(t *testing.T) {
	t.Parallel()
	p := newProject(t, tapOf(`[ "$(sh value.sh)" = 2 ]`, `setup:
  - {run: [no-such-installer], required: false}
  - {run: ['true']}
`+tapCommand+`  lint-absent: {run: [no-such-linter], required: false}
  lint-old: {run: [sh, -c, 'echo "old.sh:1: error"; exit 1'], required: false}
  lint-new: {run: [sh, -c, '! grep -Hn TODO value.sh'], required: false}
`))
	r := p.expect(proven, files{"value.sh": "echo 2 # TODO\n"})
	assert.Contains(t, r.Repair, "- lint-new\n    value.sh:1:echo 2 # TODO")
	assert.NotContains(t, r.Repair, "lint-old")
	assert.NotContains(t, r.Repair, "lint-absent")
	assert.Contains(t, r.Evidence.NotProved, "The optional step setup-1 of set-up failed, so what needs it could not pass.")
	assert.Contains(t, r.Evidence.Origins, proof.Origin{Name: "setup-2", From: config})
}

func TestAnOptionalStepThatFailsOnOneSideProvesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, tapOf(`[ -f ~/fetched ]`, "setup: {run: [sh, -c, '[ $(cat val*) = 2 ] && touch ~/fetched'], required: false}\n"+tapCommand))
	p.expect("unverified, draft: setup fails only without the change", files{"value.sh": "2\n"})
}
