package publish

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
)

const workflowFile = ".github/workflows/test.yml"

// scene is a job that has come to the push, in a repository with a workflow.
type scene struct {
	*threadtest.World
	*stagetest.Job
	publish Stage
}

// newScene has the agent write files, after whatever is to happen before the job.
func newScene(t *testing.T, written stagetest.Files, before ...func(*scene)) *scene {
	t.Parallel()
	s := &scene{World: threadtest.New(t)}
	s.commit("main", workflowFile, "on: push\n")
	for _, happen := range before {
		happen(s)
	}
	_, place := s.OpenIssue()
	s.Job = stagetest.OnGitHub(s.World, job.Fix, place)
	s.Settings.Limits.ChangeFiles = 1000
	require.NoError(t, s.Step(s.Prepare()))
	s.Limits.ChangeFiles = 1000
	// The agent's files are all that the base has, and its own.
	files := stagetest.Files{}
	for _, name := range []string{workflowFile, ".github/errand.yml"} {
		if content, err := s.Hosted.ReadFile(s.work().Start, name); err == nil {
			files[name] = content
		}
	}
	for name, content := range written {
		files[name] = content
	}
	s.Collect(files).ToPush()
	s.publish = Stage{GitHub: s.App, Bases: upstream.Bases{Sandboxes: s.Sandboxes}}
	return s
}

func (s *scene) commit(branch, name, content string) string {
	id, err := s.Hosted.Push(s.Maintainer, githubtest.Commit{Branch: branch, Files: map[string]string{name: content}})
	require.NoError(s.T, err)
	return id
}

func (s *scene) record() *job.Job { return s.Run.Job }

func (s *scene) work() job.Work { return s.record().Work[0] }

func (s *scene) branch() string { return s.Thread.Targets[0].Branch }

// stop pushes as often as the runner would, and returns what ends the job.
func (s *scene) stop() job.Stop {
	for {
		err := s.Step(s.publish)
		require.Error(s.T, err)
		if stop, attempts := failure.Explain(s.Run, err); s.record().Attempts >= attempts {
			return stop
		}
	}
}

// merge stands for the steps that merge a commit into the work and check it.
func (s *scene) merge(commit string) {
	head, err := s.Repos[0].Git.Merge(s.T.Context(), s.work().Head, commit, "Merge", s.Signature(s.T.Context()))
	require.NoError(s.T, err)
	s.Job.Change(func(record *job.Record) {
		work := &record.Job.Work[0]
		work.Head = head
		work.Base = commit
		work.BaseTip = commit
		work.Merged = commit
		work.Merge = ""
		work.Signed = ""
		require.NoError(s.T, record.Advance(job.Push))
	})
}

func (s *scene) requireMerging(tip string) {
	require.Equal(s.T, job.Agent, s.record().Step)
	require.Equal(s.T, tip, s.work().Merge)
	require.False(s.T, s.record().PushBegun)
	require.Empty(s.T, s.Hosted.Resolve(s.branch()))
}

func (s *scene) posts(route string) (count int) {
	for _, request := range s.GitHub.Requests() {
		if request.Method == http.MethodPost && strings.HasSuffix(request.Path, route) && request.Status == http.StatusCreated {
			count++
		}
	}
	return count
}

func signedOnly(s *scene) { s.Hosted.SetRules(githubtest.RequireSignatures("errand/**")) }

func TestABranchThatIsBehindOnAWorkflowCatchesUp(t *testing.T) {
	for name, before := range map[string]func(*scene){"pushed": func(*scene) {}, "signed": signedOnly} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, greeting, before)
			tip := s.commit("main", workflowFile, "on: [push]\n")
			require.NoError(t, s.Step(s.publish))
			s.requireMerging(tip)

			s.merge(tip)
			require.NoError(t, s.Step(s.publish))
			content, err := s.Hosted.ReadFile(s.branch(), workflowFile)
			require.NoError(t, err)
			assert.Equal(t, "on: [push]\n", content)
			assert.Equal(t, name == "signed", s.Hosted.Verified(s.work().Pushed))
		})
	}
}

func TestWorkInSeveralRepositoriesCatchesUpBeforeAnyIsPushed(t *testing.T) {
	s := newScene(t, greeting)
	tip := s.commit("main", workflowFile, "on: [push]\n")
	s.Job.Change(func(record *job.Record) { record.Job.Work = append(record.Job.Work, record.Job.Work[0]) })
	pushes := s.GitHub.Fail(githubtest.GitPush(), http.StatusBadGateway)
	require.NoError(t, s.Step(s.publish))
	s.requireMerging(tip)
	assert.Zero(t, pushes.Hits())
}

func TestABaseWithOtherWorkflowsIsNotBlamedOnTheChange(t *testing.T) {
	s := newScene(t, greeting, func(s *scene) {
		s.commit("main", ".github/errand.yml", "base: release\n")
		s.commit("release", workflowFile, "on: release\n")
	})
	assert.Equal(t, job.Stop{Reason: job.WorkflowsDiffer, Items: []string{workflowFile}}, s.stop())
	assert.False(t, s.record().PushBegun)

	s.Hosted.Installation().SetPermissions(s.Maintainer, map[string]string{
		"contents": "write", "workflows": "write", "issues": "read", "pull_requests": "read",
	})
	require.NoError(t, s.Step(s.publish))
	assert.Equal(t, s.work().Head, s.Hosted.Resolve(s.branch()))
}

func TestARefusedMergeOfTheBasesWorkflowsIsNotBlamedOnTheChange(t *testing.T) {
	s := newScene(t, greeting)
	require.NoError(t, s.Step(s.publish))
	s.Job.Change(func(record *job.Record) {
		record.Job.Work[0].RemoteHead = record.Job.Work[0].Pushed
		record.Job.Work[0].Pushed = ""
	})
	s.Hosted.RefuseMergedWorkflows()
	s.commit("main", workflowFile, "on: [push]\n")
	tip, err := s.Repos[0].FetchBranch(t.Context(), "main")
	require.NoError(t, err)
	s.merge(tip)
	assert.Equal(t, job.Stop{Reason: job.WorkflowsDiffer, Items: []string{workflowFile}}, s.stop())
}

func TestAWorkflowCheckThatTimesOutIsTriedAgainAndThenOnAFreshBase(t *testing.T) {
	s := newScene(t, greeting)
	s.Hosted.TimeOutWorkflowCheck(githubtest.Always)
	tip := s.commit("main", "other.txt", "other\n")
	for range failure.TimeoutAttempts - 1 {
		_, attempts := failure.Explain(s.Run, s.Step(s.publish))
		require.Greater(t, attempts, s.record().Attempts)
	}
	require.NoError(t, s.Step(s.publish))
	s.requireMerging(tip)

	s.merge(tip)
	s.commit("main", "other.txt", "the base is busy\n")
	assert.Equal(t, job.WorkflowTimeout, s.stop().Reason)
}

func TestARefusalIsNamedForItsCause(t *testing.T) {
	for want, happen := range map[job.Reason]func(*scene){
		job.PushProtection: func(s *scene) { s.Hosted.SeeSecretIn("README.md") },
		job.PullsOff:       func(s *scene) { s.Hosted.SetFeatures(true, false) },
		job.BranchQueued: func(s *scene) {
			pull, _ := s.OpenPull(s.Maintainer, s.branch(), "")
			pull.Enqueue()
			s.Job.Change(func(record *job.Record) {
				record.Job.Work[0].RemoteHead = pull.View().HeadSHA
				record.Job.Work[0].Carried = true
			})
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			s := newScene(t, greeting)
			happen(s)
			assert.Equal(t, want, s.stop().Reason)
		})
	}
}

func TestGitWaitsForANewToken(t *testing.T) {
	s := newScene(t, greeting)
	lag := s.GitHub.LagTokens("*/info/refs", http.StatusNotFound, 2)
	require.NoError(t, s.Step(s.publish))
	assert.GreaterOrEqual(t, lag.Hits(), 2)
	assert.Equal(t, s.work().Head, s.Hosted.Resolve(s.branch()))
}

func TestHundredsOfFilesAreSignedInAFewRequests(t *testing.T) {
	files := stagetest.Files{"copy.go": "package sum\n", "empty": "", "also-empty": "", "picture": "\x89PNG\x00"}
	for i := range 210 {
		files[fmt.Sprintf("notes/%d.txt", i)] = fmt.Sprintf("\ufeffnote é %d\r\n", i)
	}
	s := newScene(t, files, signedOnly)
	limit := s.GitHub.LimitContent()
	require.NoError(t, s.Step(s.publish))
	assert.True(t, s.Hosted.Verified(s.Hosted.Resolve(s.branch())))
	assert.Equal(t, []int{0, 2, 2}, []int{limit.Hits(), s.posts("/git/blobs"), s.posts("/git/trees")})
}

func TestUploadsArePacedAndRememberedAndCanBeCancelled(t *testing.T) {
	files := stagetest.Files{}
	for i := range 90 {
		files[fmt.Sprintf("pictures/%d", i)] = fmt.Sprintf("\x00%d", i)
	}
	s := newScene(t, files, signedOnly)
	limit := s.GitHub.LimitContent()
	for range 2 {
		notBefore, _ := github.Retry(s.Step(s.publish))
		assert.WithinRange(t, notBefore, time.Now(), time.Now().Add(time.Minute))
		assert.Equal(t, 70, s.posts("/git/blobs"))
	}
	assert.Zero(t, limit.Hits())
	assert.False(t, s.record().PushBegun)
	_, err := forge.New(s.App).For(s.World.Repo).Issue(t.Context(), 1)
	assert.NoError(t, err, "nothing else waits")
}

func TestASignedCommitGoesOnFromTheFilesThatItUploaded(t *testing.T) {
	s := newScene(t, stagetest.Files{"a": "\x00a", "b": "\x00b", "c": "\x00c"}, signedOnly)
	s.GitHub.Fail(githubtest.Match{Path: "*/git/blobs", Skip: 2}, http.StatusBadGateway)
	require.ErrorIs(t, s.Step(s.publish), github.ErrTemporary)
	require.NoError(t, s.Step(s.publish))
	assert.Equal(t, 3, s.posts("/git/blobs"))
}

func TestASignedMergeSendsNoFileThatGitHubHas(t *testing.T) {
	s := newScene(t, stagetest.Files{"ours": "\x00ours"})
	require.NoError(t, s.Step(s.publish))
	s.Job.Change(func(record *job.Record) {
		record.Job.Work[0].RemoteHead = record.Job.Work[0].Pushed
		record.Job.Work[0].Pushed = ""
	})
	signedOnly(s)
	s.commit("main", "theirs", "\x00theirs")
	s.commit("main", workflowFile, "on: [push]\n")
	tip, err := s.Repos[0].FetchBranch(t.Context(), "main")
	require.NoError(t, err)
	s.merge(tip)
	require.NoError(t, s.Step(s.publish))
	assert.True(t, s.Hosted.Verified(s.Hosted.Resolve(s.branch())))
	assert.Zero(t, s.posts("/git/blobs"))
}
