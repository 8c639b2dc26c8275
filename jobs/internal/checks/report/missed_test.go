package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/errand-bot/errand/jobs/internal/checks/report"
)

func TestMissedLines(t *testing.T) {
	blocks := Blocks{}
	blocks.Add("example.test/m/a/x.go:1.1,3.9", 2, true)
	blocks.Add("example.test/m/a/x.go:3.9,5.2", 1, false)
	blocks.Add("example.test/m/b/x.go:1.1,9.2", 1, false)
	coverage, err := blocks.Sum()
	require.NoError(t, err)
	assert.Equal(t, []int{4}, coverage.Missed("a/x.go", []int{2, 3, 4, 7}))
	assert.Empty(t, coverage.Missed("x.go", []int{4}), "two files may be this one")

	coverage, err = LCOV([]byte("SF:lib/a.js\nDA:1,1\nDA:2,0\n"))
	require.NoError(t, err)
	assert.Equal(t, []int{2}, coverage.Missed("web/lib/a.js", []int{1, 2, 3}))
}
