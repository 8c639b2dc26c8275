package events

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestAMergeGroupIsOneActivityByEitherEvent(t *testing.T) {
	const branch = "gh-readonly-queue/release/2/pr-7-abc"
	parse := func(event, fields string) []job.Activity {
		body := `{"repository": {"id": 5}, ` + strings.ReplaceAll(fields, "REF", `"refs/heads/`+branch+`"`) + `}`
		activities, err := Parse(event, "", []byte(body))
		require.NoError(t, err)
		return activities
	}
	repo := job.Repo{ID: 5}
	assert.Equal(t, []job.Activity{job.MergeGroup(repo, branch, "c0ffee", job.Sender{Login: "github-merge-queue[bot]", Bot: true})},
		parse("push", `"ref": REF, "after": "c0ffee", "sender": {"login": "github-merge-queue[bot]"}`))
	assert.Equal(t, []job.Activity{job.MergeGroup(repo, branch, "c0ffee", job.Sender{})},
		parse("merge_group", `"action": "checks_requested", "merge_group": {"head_ref": REF, "head_sha": "c0ffee"}, "sender": {"login": "maintainer"}`))

	assert.Empty(t, parse("push", `"ref": REF, "after": "000000", "deleted": true`))
	assert.Empty(t, parse("merge_group", `"action": "destroyed", "merge_group": {"head_ref": REF, "head_sha": "c0ffee"}`))
}
