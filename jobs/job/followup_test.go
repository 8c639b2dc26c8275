package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPredecessor(t *testing.T) {
	agentRan := []Input{{Taken: true}}
	archived := []Snapshot{{Archive: Archive{Key: "archive"}}}
	worked := &Job{ID: "worked", State: Succeeded, Inputs: agentRan, Snapshots: archived}
	failed := &Job{ID: "failed", State: Failed, Inputs: agentRan, Snapshots: archived}
	for name, test := range map[string]struct {
		jobs []*Job
		want *Job
	}{
		"a first job":              {[]*Job{worked}, nil},
		"the job before":           {[]*Job{worked, {ID: "new"}}, worked},
		"past a check":             {[]*Job{worked, {ID: "check", State: Failed}, {ID: "new"}}, worked},
		"past one with no sandbox": {[]*Job{worked, {ID: "talk", State: Succeeded, Inputs: agentRan}, {ID: "new"}}, worked},
		"past the job it retries":  {[]*Job{worked, failed, {ID: "new", RetryOf: "failed"}}, worked},
		"another conversation":     {[]*Job{worked, failed, {ID: "new"}}, nil},
		"removed work":             {[]*Job{{ID: "old", State: Succeeded, Inputs: agentRan, Snapshots: archived, WorkRemoved: true}, {ID: "new"}}, nil},
	} {
		assert.Same(t, test.want, History{Thread: &Thread{Conversation: "key"}, Jobs: test.jobs}.Predecessor(), name)
		assert.Nil(t, History{Thread: &Thread{}, Jobs: test.jobs}.Predecessor(), name)
	}
}

func TestAHomeFolderPassesOnlyBetweenLikeJobs(t *testing.T) {
	plain := &Job{Profile: "default", Work: []Work{{}}}
	assert.True(t, plain.MayInheritHome(plain))
	for name, other := range map[string]*Job{
		"profile":  {Profile: "deploy"},
		"fork":     {Profile: "default", Work: []Work{{Fork: true}}},
		"shared":   {Profile: "default", Shared: "shared-1"},
		"attached": {Profile: "default", Attached: true},
	} {
		assert.False(t, plain.MayInheritHome(other), name)
		assert.False(t, other.MayInheritHome(plain), name)
	}
}

func TestALossIsToldThoughTheSandboxStartsAgain(t *testing.T) {
	r := &Record{Thread: &Thread{Conversation: "key"}, Job: &Job{ID: "new"}}
	earlier := &Job{Snapshots: []Snapshot{{ID: "old-1", Archive: Archive{LeftOut: 2}}}, Observed: Observed{Credentials: []string{"TOKEN"}}}
	r.FollowOn(earlier, nil)
	r.Restore(FromWorkspace, false, nil)
	r.Restore(FromWorkspace, false, nil)

	require.Len(t, r.Thread.PendingNotes, 2)
	assert.Regexp(t, `Survived: .*the home folder.*\nDid not survive: .*ignored files.*2 files that were too large`, r.Thread.PendingNotes[0].Text)
	assert.Equal(t, []string{"TOKEN"}, r.Job.Observed.Credentials)
}
