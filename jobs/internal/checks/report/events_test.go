package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestEventsOfARunThatWasCutOff(t *testing.T) {
	tests, err := Events([]byte(`{"event":"fail","id":"1","name":"a","output":"got 7"}
{"event":"pass","id":"1","name":"a"}
{"event":"pass","name":"b"}
{"event":"start","id":"2","name":"c"}
`))
	require.NoError(t, err)
	assert.Equal(t, []Case{
		{Name: "a", Status: proof.Fail, Output: "got 7\n"}, {Name: "b", Status: proof.Pass}, {Name: "c", Status: proof.Fail, Output: NeverEnded + "\n"},
	}, tests.Cases)
	assert.NotEmpty(t, tests.Incomplete)
}

func TestProveGivesEachFileItsOwnTests(t *testing.T) {
	tests, err := TAP([]byte("t/a.t .. \nok 1 - sums\n1..1\nok\nt/b.t .. \nok 1 - sums\nDubious, test returned 255\n" +
		"t/c.t .. skipped: later\n\nFiles=3, Tests=2\nResult: FAIL\n"))
	require.NoError(t, err)
	var ids []string
	for _, c := range tests.Cases {
		ids = append(ids, c.ID()+" "+string(c.Status))
	}
	assert.Equal(t, []string{"t/a.t sums pass", "t/b.t sums pass", "t/c.t skip"}, ids)
	require.Len(t, tests.Broken, 1)
	assert.Equal(t, "t/b.t", tests.Broken[0].Name)
	assert.Empty(t, tests.Incomplete)
}
