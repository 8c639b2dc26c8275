package job

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

func provenWork() []Work {
	return []Work{{Checkpoint: &Checkpoint{GitState: GitState{Tree: "checked"}}, Checked: &Checked{Verdict: proof.Proven, Ready: true}}}
}

func awaitingApproval(t *testing.T) *Record {
	r := running(t)
	r.Job.Work = provenWork()
	require.NoError(t, r.Advance(Push))
	require.NoError(t, r.Wait(Wait{For: ForApproval}))
	return r
}

func TestAVerdictGoesWithTheFilesThatItWasAbout(t *testing.T) {
	change := func(r *Record) { r.SetCheckpoint(0, &Checkpoint{GitState: GitState{Tree: "other"}}, "maintainer") }
	for name, do := range map[string]func(*Record){
		"changed while waiting": change,
		"changed once cancelled": func(r *Record) {
			require.NoError(t, r.Cancel(Stop{Reason: CancelAsked, By: "maintainer"}))
			change(r)
		},
		"discarded": func(r *Record) { require.NoError(t, r.Discard("maintainer")) },
	} {
		r := awaitingApproval(t)
		asked := r.Effects[len(r.Effects)-1]
		r.SetCheckpoint(0, &Checkpoint{GitState: GitState{Tree: "checked", Commit: "committed since"}}, "maintainer")
		require.Len(t, r.Verdicts(), 1, name)

		do(r)
		require.Empty(t, r.Verdicts(), name)
		require.True(t, slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Withdraws == asked.Key }), name)
		require.True(t, !r.Live() || r.Job.Step == Collect, "%s: what was not checked cannot be approved", name)
	}
}

func TestAPublishedUndoRetractsTheVerdictsThatCoveredItsChanges(t *testing.T) {
	r := running(t)
	r.Thread.Targets[0].Branch = "errand/7-leap"
	history := History{Thread: r.Thread}
	publish := func() {
		r.Job.Work = provenWork()
		r.Job.Work[0].Pushed = "commit"
		r.Job.Work[0].Branch = "errand/7-leap"
		r.AddEntry(HistoryEntry{Kind: EntryTurn})
		history.Jobs = append(history.Jobs, r.Job)
		history.Entries = r.Entries
		require.NoError(t, r.Begin())
		require.NoError(t, r.Succeed())
	}
	publish()
	for range 2 {
		require.NoError(t, r.Start(order()))
		publish()
	}
	verdicts := func() (all []proof.Verdict) {
		for _, one := range history.Jobs {
			all = append(all, (&Record{Thread: r.Thread, Job: one}).Verdicts()[0].Verdict)
		}
		return all
	}
	plan, err := history.Plan(Undo{Job: history.Jobs[1].ID})
	require.NoError(t, err)
	require.NoError(t, r.StartUndo(plan, "maintainer", issue))
	require.NotContains(t, verdicts(), proof.Unverified, "the branch is still as it was checked")

	r.Effects = nil
	publish()
	require.Equal(t, []proof.Verdict{proof.Proven, proof.Unverified, proof.Unverified, proof.Proven}, verdicts())
	require.True(t, slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Kind == ShowStatus && e.JobID == history.Jobs[1].ID }))
}
