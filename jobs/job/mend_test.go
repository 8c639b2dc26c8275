package job

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWorkGoesBackOnlyWhileRoundsAreLeft(t *testing.T) {
	r := running(t)
	require.True(t, r.Job.MayRepair(1))
	require.NoError(t, r.SendBack(Refusal(Stop{Reason: SecretFound, Items: []string{"a.rb:2"}}, Stop{Reason: Litter, Items: []string{"a.o"}})))
	told := r.Job.Inputs[len(r.Job.Inputs)-1]
	require.Equal(t, "secret: a.rb:2\nlitter: a.o", told.Text)
	require.Equal(t, []Reason{SecretFound, Litter}, told.Reasons)
	require.Equal(t, Agent, r.Job.Step)
	require.False(t, r.Job.MayRepair(1))
	require.False(t, (&Job{Kind: Undoing}).MayRepair(1))
}

func TestARetryHearsOfAFullDiskButOfNoOtherLimit(t *testing.T) {
	for limit, want := range map[string]bool{SandboxDiskLimit: true, "limits.agent_time": false} {
		r := running(t)
		before := len(r.Job.Inputs)
		require.NoError(t, r.End(Stop{Reason: LimitReached, Items: []string{limit}}))
		require.NoError(t, r.Retry("maintainer", ""))
		require.Equal(t, want, len(r.Job.Inputs) > before, limit)
	}
}

func TestEachStrayIsToldOnce(t *testing.T) {
	faults, strays := Strays{Ignored: []string{"lib/a.py"}, Litter: []string{"b.o"}}.Tell()
	require.Len(t, faults, 2)
	strays.Litter = []string{"a.o", "b.o"}
	faults, strays = strays.Tell()
	require.Equal(t, []Stop{{Reason: Litter, Items: []string{"a.o"}}}, faults)
	faults, _ = strays.Tell()
	require.Empty(t, faults)
}
