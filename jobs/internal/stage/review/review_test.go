package review

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stage/work"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
	"github.com/errand-bot/errand/sandbox/unconfined"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	runTests = `n=0
for test in test/*.sh; do n=$((n + 1)); sh "$test" && echo "ok $n - $test" || { echo "not ok $n - $test"; status=1; }; done
echo "1..$n"; exit ${status:-0}
`
	// The request is to greet the world. The half-done change does, and forgets the moon, which the base knew.
	halfDone = "[ \"$1\" = world ] && echo hello\n"
	whole    = "echo hello\n"
	moonTest = "[ \"$(sh greet.sh moon)\" = hello ]\n"
	boast    = "Nothing was overlooked."
)

var (
	writeMoonTest = modeltest.WriteFile("test/moon.sh", moonTest)
	moonFinding   = modeltest.Args{"summary": "The moon is no longer greeted.", "path": "./greet.sh", "line": 1, "test": "/workspace/test/moon.sh"}
)

// stageJob is embedded under another name, so that it does not hide the record's Job.
type stageJob = stagetest.Job

// scene is a job whose commands are plain processes in a temporary folder.
type scene struct {
	*stageJob
	t     *testing.T
	model *modeltest.Server
}

// checked returns a job whose author has half done the work, and gives the later replies if it is called back.
func checked(t *testing.T, reviewer modeltest.Script, later ...modeltest.Reply) *scene {
	j := stagetest.New(t, job.Fix, stagetest.Files{
		".github/errand.yml": "commands: {test: {run: [sh, run.sh], report: tap}}\n",
		"run.sh":             runTests, "greet.sh": "[ \"$1\" = moon ] && echo hello\n", "test/old.sh": "true\n",
	})
	backend, err := unconfined.New(unconfined.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	j.Provider.Router, err = sandbox.NewRouter(sandbox.IsolationNone, backend)
	require.NoError(t, err)
	j.Provider.Proxy, err = egress.New(egress.Config{Environ: []string{}})
	require.NoError(t, err)
	j.Sandboxes = j.Provider.For(j.Run)
	j.Settings.Ceiling = func(string) policy.Ceiling {
		ceiling := policy.DefaultCeiling()
		ceiling.Gates.RequireVerifiedEgress = false
		ceiling.Egress = egress.Declaration{Mode: egress.Unrestricted} // the only mode that this backend has
		return ceiling
	}
	first := []modeltest.Reply{modeltest.WriteFile("greet.sh", halfDone).Saying(boast), modeltest.Finish(boast, boast)}
	s := &scene{stageJob: j, t: t, model: modeltest.New("key", modeltest.Steps(append(first, later...)...))}
	s.model.Reviewer = reviewer
	profile := j.Profile()
	profile.Reviewer.Enabled = true
	profile.Capabilities.Shell = true
	profile.Sandbox.Egress = sandbox.EgressUnrestricted
	profile.Limits.AgentTime = time.Hour
	profile.Limits.SnapshotBytes = 1 << 20
	profile.Gateway = s.gateway("claude-sonnet-5-5")
	j.Change(func(record *job.Record) { record.Job.Tell(job.Input{Kind: job.InputRequest}) })
	require.NoError(t, j.Step(j.Prepare()))
	s.author()
	return s
}

func (s *scene) gateway(name string) *model.Gateway {
	server := httptest.NewServer(s.model)
	s.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	gateway, err := model.New(model.Config{Provider: model.Anthropic, Name: name, BaseURL: server.URL, APIKey: "key"})
	require.NoError(s.t, err)
	return gateway
}

// author takes the job from its agent to the review, with checks that prove the change.
func (s *scene) author() {
	require.NoError(s.t, s.Step(work.Stage{Sandboxes: s.Sandboxes}))
	require.NoError(s.t, s.Step(collect.Stage{}))
	found, err := evidence.Store(s.t.Context(), s.Run, s.Job.Work[0], checks.Result{Evidence: proof.Evidence{Verdict: proof.Proven, Ready: true}})
	require.NoError(s.t, err)
	s.Done(func(record *job.Record) { record.Job.Work[0].Checked = found })
}

// review runs the stage, which must send the job to a step.
func (s *scene) review(next job.Step) {
	s.t.Helper()
	require.Equal(s.t, job.Reviewing, s.Job.Step)
	require.NoError(s.t, s.Step(Stage{Sandboxes: s.Sandboxes}))
	require.Equal(s.t, next, s.Job.Step)
}

func (s *scene) evidence() proof.Evidence {
	found, err := evidence.Read(s.t.Context(), s.Blobs, s.Job.Work[0].Checked)
	require.NoError(s.t, err)
	assert.Equal(s.t, proof.Proven, found.Evidence.Verdict, "no review changes a verdict")
	return found.Evidence
}

func TestTheReviewerGetsTheRequestTheAnswersAndTheChangeAlone(t *testing.T) {
	t.Parallel()
	s := checked(t, modeltest.Steps(modeltest.Bash("git log --all; git status; cat greet.sh"), modeltest.SubmitReview()))
	s.Profile().Reviewer.Gateway = s.gateway("another-model")
	s.Change(func(record *job.Record) {
		record.Thread.Questions = []job.Question{{Text: "Which world?", Answer: "The round one.", AnsweredBy: "maintainer"}, {Assumption: boast, Assumed: true}}
		record.Thread.FollowUps = []job.Remark{{Author: "maintainer", Trusted: true, Text: "Keep it short."}}
	})
	s.review(job.Push)

	last := s.model.Reviews()[1]
	assert.Equal(t, "another-model", last.Model)
	for _, text := range []string{"Greet the world", "The round one.", "Keep it short.", "+" + halfDone, "The change under review"} {
		assert.Contains(t, last.Text(), text)
	}
	assert.NotContains(t, string(last.Body), boast)
	assert.Subset(t, last.Tools, []string{"bash", "read_file", "write_file", "edit_file", "submit_review"})
	assert.False(t, last.Offers("finish") || last.Offers("ask_human") || last.Offers("request_host"))
	e := s.evidence()
	assert.Equal(t, []any{"another-model", 2}, []any{e.Review.Model.Name, e.Review.Model.Turns})
	assert.Empty(t, e.Concerns)
	assert.Empty(t, e.NotProved)
}

func TestAFindingThatTheAuthorMendsIsNoConcern(t *testing.T) {
	t.Parallel()
	s := checked(t, modeltest.Steps(writeMoonTest, modeltest.SubmitReview(moonFinding)),
		modeltest.WriteFile("greet.sh", whole), modeltest.Finish("Greet", "It greets all now."))
	s.review(job.Agent)
	assert.Zero(t, s.Job.Repairs)
	s.author()
	told := s.model.Requests()[2].Last()
	for _, text := range []string{"Thread finding-1, on greet.sh:1", "no longer greeted", "fails on the head, and passes on the base", moonTest} {
		assert.Contains(t, told, text)
	}
	s.review(job.Push)

	e := s.evidence()
	assert.Empty(t, e.Concerns)
	assert.Contains(t, e.NotProved[0], "those edits were not reviewed")
	test := e.Review.Findings[0].Observed
	assert.Equal(t, []proof.Status{proof.Pass, proof.Fail, proof.Pass}, []proof.Status{test.Base, test.Reviewed, test.Head})
	assert.Equal(t, "It greets all now.", e.Review.Findings[0].Claims.AuthorReply)
	require.Len(t, test.Runs, 5, "a control, the head twice, the base, and the new head")
	for _, run := range test.Runs {
		assert.False(t, blob.Missing(t.Context(), s.Blobs, s.Job.Work[0].Checked.Evidence+"/"+run.Log), run.Log)
	}
	assert.Len(t, s.model.Reviews(), 2, "a job is reviewed once")
	paths, err := s.Repos[0].Paths(t.Context(), s.Job.Work[0].Head)
	require.NoError(t, err)
	assert.NotContains(t, paths, "test/moon.sh")
}

func TestATestThatStillFailsIsAConcernEvenAfterARestart(t *testing.T) {
	t.Parallel()
	gate := modeltest.NewGate()
	replies := []modeltest.Args{{"thread_id": "finding-1", "body": "Nobody lives there."}}
	s := checked(t, modeltest.Steps(writeMoonTest, modeltest.SubmitReview(moonFinding, modeltest.Args{"summary": "It is terse, said " + stagetest.Secret}).After(gate)),
		modeltest.WriteFile("test/moon.sh", "true\n"), // which does not take the place of the reviewer's
		modeltest.Call("finish", modeltest.Args{"title": "Greet", "summary": "As before.", "replies": replies}))
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		select {
		case <-gate.Reached():
		case <-ctx.Done():
		}
		stop()
	}()
	_, err := Stage{Sandboxes: s.Sandboxes}.Run(ctx, s.Run)
	require.Error(t, err)
	require.False(t, s.Job.Critique.Ended)
	gate.Open()
	s.Repos = map[int]*clone.Repo{}

	s.review(job.Agent)
	assert.Equal(t, 1, s.model.Reviews()[len(s.model.Reviews())-1].Turns(), "the saved turn is not asked for again")
	s.author()
	s.review(job.Push)
	require.NoError(t, addToEvidence(t.Context(), s.Run), "as after a kill before the step was saved")

	e := s.evidence()
	assert.Equal(t, []proof.Concern{{
		Kind: proof.FailingReviewerTest, Path: "greet.sh", Line: 1,
		Text: "The independent reviewer's test test/moon.sh fails on the head, and passes on the base. " +
			"It claims: “The moon is no longer greeted.” The author replies: “Nobody lives there.”",
	}}, e.Concerns)
	assert.Equal(t, "As before.", e.Review.Findings[1].Claims.AuthorReply)
	assert.NotContains(t, e.Review.Findings[1].Claims.Summary, stagetest.Secret)
	packs, err := s.Blobs.List(t.Context(), s.Job.Blob("packs"))
	require.NoError(t, err)
	assert.NotContains(t, strings.Join(packs, " "), "review-")
}

func TestOnlyATestThatWasSeenToFailIsAConcern(t *testing.T) {
	t.Parallel()
	var findings []modeltest.Args
	names := []string{"test/passes.sh", "test/passes.sh", "elsewhere.sh", "greet.sh", "test/absent.sh", "../outside.sh", "test/link.sh"}
	for _, name := range names {
		findings = append(findings, modeltest.Args{"summary": "Wrong.", "test": name})
	}
	for len(findings) <= maxFindings {
		findings = append(findings, modeltest.Args{"summary": "Also wrong."})
	}
	s := checked(t, modeltest.Steps(
		modeltest.Bash("echo true >test/passes.sh; echo false >elsewhere.sh; echo false >greet.sh; ln -s ../greet.sh test/link.sh"),
		modeltest.SubmitReview(findings...),
	))
	s.Limits.Model.JobTurns = 8
	s.review(job.Agent)
	s.Change(func(record *job.Record) { require.NoError(t, record.Advance(job.Reviewing)) })
	s.review(job.Push)

	e := s.evidence()
	assert.Empty(t, e.Concerns)
	assert.Equal(t, []string{"Only 20 of the reviewer's 21 findings were taken up."}, e.NotProved)
	for i, want := range []string{
		"passes on the head, and passes on the base", "passes on the head", "no test command picked the file up",
		"not known to hold only tests", "wrote no such file", "wrote no such file", "not a file of UTF-8 text",
	} {
		assert.Contains(t, e.Review.Findings[i].Observed.Account(), want, names[i])
	}
}

func TestAReviewThatComesToNothingLetsTheJobGoOn(t *testing.T) {
	t.Parallel()
	s := checked(t, nil)
	s.model.Reviewer = func(c modeltest.Conversation) modeltest.Reply {
		return modeltest.Call("read_file", modeltest.Args{"path": []string{"greet.sh", "run.sh", "README.md"}[c.Turns()%3]}).Using(modeltest.Usage{Input: 1, Output: 1})
	}
	looks, limits := s.model.Reviewer, s.Limits
	for _, c := range []struct {
		why   string
		turns int
		setUp func()
	}{
		{"it used up its share of the job's budget", 3, func() { s.Limits.Model.JobTurns = 13 }},
		{"too little of the job's budget was left", 0, func() { s.Limits.Model.JobTurns = 6 }},
		{"it used up its share of the job's time", 0, func() { s.Limits.AgentTime = s.Job.AgentTime + 2 }},
		{"the account at the model provider is out of credit", 0, func() { s.model.Reviewer = modeltest.Steps(modeltest.Fail(modeltest.OutOfCredit())) }},
		{"it was interrupted", 0, func() { s.Change(func(record *job.Record) { record.Job.Attempts = maxStarts }) }},
		{"allow_create is off", 0, func() { s.Change(func(record *job.Record) { record.Job.Attached = true }) }},
	} {
		c.setUp()
		s.review(job.Push)
		e := s.evidence()
		assert.Contains(t, e.Review.Unfinished, c.why)
		assert.Equal(t, c.turns, e.Review.Model.Turns, c.why)
		assert.Equal(t, []string{"The change had no independent review: " + e.Review.Unfinished + "."}, e.NotProved)

		s.model.Reviewer = looks
		s.Limits = limits
		require.NoError(t, evidence.Rewrite(t.Context(), s.Blobs, s.Job.Work[0].Checked, evidence.Findings{Evidence: proof.Evidence{Verdict: proof.Proven}}))
		s.Change(func(record *job.Record) {
			record.Job.Critique = nil
			require.NoError(t, record.Advance(job.Reviewing))
		})
	}
}

func TestSomeJobsAreNotReviewed(t *testing.T) {
	t.Parallel()
	s := checked(t, nil)
	require.True(t, isDue(s.Run))
	for name, change := range map[string]func(*job.Job){
		"its checks fail":         func(j *job.Job) { j.Work[0].Checked.Verdict = proof.Failed },
		"it changes nothing":      func(j *job.Job) { j.Work[0].Changed = false },
		"its agent did not run":   func(j *job.Job) { j.Inputs = nil },
		"it has begun to publish": func(j *job.Job) { j.PushBegun = true },
	} {
		change(s.Job)
		assert.False(t, isDue(s.Run), name)
		s.Change(func(*job.Record) {}) // which reads the job again
	}
	s.Profile().Reviewer.Enabled = false
	s.review(job.Push)
	assert.Empty(t, s.model.Reviews())
	assert.Nil(t, s.evidence().Review)
}

func TestAnAuthorWithNoTurnsLeftIsNotCalledBack(t *testing.T) {
	t.Parallel()
	s := checked(t, modeltest.Steps(modeltest.SubmitReview(modeltest.Args{"summary": "Wrong."})))
	s.Limits.Model.JobTurns = 5
	s.review(job.Push)
	assert.Equal(t, []proof.ReviewFinding{{Claims: proof.ReviewClaims{Summary: "Wrong."}}}, s.evidence().Review.Findings)
}
