package ci

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestIncludedFilesAreFollowed(t *testing.T) {
	tree := fstest.MapFS{
		".gitlab-ci.yml": {Data: []byte("include:\n  - local: '/ops/ship.yml'\n  - jobs/*.yaml\ntest:\n  script: docker compose -f compose.yml up\n")},
		"ops/ship.yml":   {Data: []byte("include: ops/keys.yml\r\n")},
	}
	assert.Equal(t, []string{"ops/ship.yml", "jobs/*.yaml", "ops/keys.yml"}, Included(tree))
	assert.Empty(t, Included(fstest.MapFS{}))
}

func TestARunnerOrAnActionOfTheRepositorysOwnMayExpose(t *testing.T) {
	const secret = "{run: make, env: {K: '${{ secrets.K }}'}}"
	for workflow, exposes := range map[string]bool{
		"{on: push, jobs: {a: {runs-on: big-iron}}}":                                                               true,
		"{on: push, jobs: {a: {runs-on: ubuntu-24.04}}}":                                                           false,
		"{on: pull_request_target, jobs: {a: {runs-on: ubuntu-latest, steps: [{uses: ./fetch}, " + secret + "]}}}": true,
		"{on: pull_request_target, jobs: {a: {runs-on: ubuntu-latest, steps: [" + secret + "]}}}":                  false,
	} {
		found := Workflows(map[string][]byte{WorkflowFolder + "/a.yml": []byte(workflow)}, Setting{Branch: "errand/1-a"})
		assert.Equal(t, exposes, len(found) > 0, workflow)
	}
}
