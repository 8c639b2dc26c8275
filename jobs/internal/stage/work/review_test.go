package work

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAReviewCommentKeepsItsRange(t *testing.T) {
	j := concluded(t, &agent.Outcome{Finished: &agent.Finished{Comments: []job.ReviewComment{{Path: "sum.go", StartLine: 2, Line: 4, Body: "Off by one."}}}})
	assert.Equal(t, []job.ReviewComment{{Path: "sum.go", StartLine: 2, Line: 4, Body: "Off by one."}}, j.Job.Claims.Comments)
}
