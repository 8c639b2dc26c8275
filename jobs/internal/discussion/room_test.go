package discussion

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

func TestOutsidersCannotCrowdOutAMaintainersComment(t *testing.T) {
	outsider := job.Remark{Text: strings.Repeat("x", 65_000)}
	maintainer := job.Remark{Trusted: true, Text: strings.Repeat("y", 65_000)}
	short := job.Remark{Trusted: true, Text: "Keep the old flag."}

	assert.Equal(t, []bool{true, true, false, false, true, true},
		fitting([]job.Remark{outsider, outsider, outsider, outsider, maintainer, short}))
	assert.Equal(t, []bool{false, true, true, true, false, false},
		fitting([]job.Remark{outsider, maintainer, maintainer, maintainer, maintainer, short}))
}
