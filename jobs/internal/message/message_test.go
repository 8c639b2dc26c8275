package message

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// phoneBytes is about two screens of a phone.
const phoneBytes = 2000

func golden(t *testing.T, name, text string, err error) {
	t.Helper()
	require.NoError(t, err, name)
	require.Less(t, len(text), phoneBytes, "%s is too long to read on a phone", name)
	path := filepath.Join("testdata", name+".md")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err, "run with -update to make it")
	require.Equal(t, string(want), text+"\n", name)
}

const (
	headCommit = "1111111111111111111111111111111111111111"
	baseCommit = "2222222222222222222222222222222222222222"
)

var (
	widgets  = job.Repo{ID: 1, Owner: "acme", Name: "widgets", Private: true}
	question = job.Question{
		Text: "Which numbers must it add?", Options: []string{"Whole numbers only", "Decimals too"}, Assumption: "Whole numbers only.",
	}
)

// record returns a running job that has changed something, after further changes to it.
func record(changes ...func(*job.Record)) *job.Record {
	place := job.Place{Repo: widgets, Number: 7}
	r := job.NewThread(place, time.Time{})
	r.Thread.Request = job.Request{Title: "Sum is off by one", Requester: "maintainer"}
	r.Job = &job.Job{
		ID: "k3v9x2m4q7ab", Kind: job.Fix, Cause: job.ByPerson, Requester: "maintainer", Place: place, State: job.Running, Step: job.Agent,
		Claims: job.Claims{Title: "Fix the sum", Summary: "It added one too many."},
		Work:   []job.Work{{Checkpoint: &job.Checkpoint{Patch: "jobs/k3v9x2m4q7ab/changes.patch"}}},
	}
	for _, change := range changes {
		change(r)
	}
	return r
}

func in(state job.State, step job.Step) func(*job.Record) {
	return func(r *job.Record) {
		r.Job.State = state
		r.Job.Step = step
	}
}

func waiting(wait job.Wait) func(*job.Record) {
	return func(r *job.Record) {
		r.Job.State = job.Waiting
		r.Job.Wait = &wait
	}
}

func told(input job.Input) func(*job.Record) { return func(r *job.Record) { r.Job.Tell(input) } }

func checked(r *job.Record) {
	r.Job.Work[0].Checked = &job.Checked{Verdict: proof.Proven, Reason: "a test fails on the base and passes on the head", Ready: true}
}

func delivered(r *job.Record) {
	checked(r)
	r.Job.State = job.Succeeded
	r.Job.Outcome = job.Changed
	r.Job.Work[0].Pushed = headCommit
	r.Job.Work[0].ProofCommit = "3333333333333333333333333333333333333333"
	r.Thread.Changes = append(r.Thread.Changes, r.Job.Claims)
	r.Thread.Targets[0].Head = headCommit
	r.Thread.Targets[0].PullRequest = &job.PullRequest{Number: 8, URL: "https://github.com/acme/widgets/pull/8"}
}

func local(r *job.Record) {
	r.Job.Place = job.Place{Repo: job.Repo{Name: "widgets", Folder: "/src/widgets"}}
}

func TestStatus(t *testing.T) {
	heard := &job.Remark{Author: "maintainer", Text: "looking tomorrow"}
	for name, r := range map[string]*job.Record{
		"queued":    record(in(job.Queued, job.Prepare)),
		"preparing": record(in(job.Running, job.Prepare), func(r *job.Record) { r.Thread.Request.Edited = true }),
		"answered":  record(told(job.Input{Kind: job.InputAnswer, By: "maintainer", Text: "2. Decimals too"})),
		"accepted":  record(told(job.Input{Kind: job.InputAnswer, By: "maintainer", Author: "stranger", Text: "Decimals"})),
		"assumed":   record(in(job.Running, job.Check), told(job.Input{Kind: job.InputAssume, Text: question.Assumption})),
		"repairing": record(func(r *job.Record) {
			r.Job.Repairs = 1
			r.Job.Cause = job.ByCI
		}),
		"waiting":     record(waiting(job.Wait{For: job.ForAnswer, Question: &question, Heard: heard})),
		"done":        record(delivered),
		"second-done": record(delivered, delivered),
		"failed":      record(in(job.Failed, job.Agent)),
		"cancelled":   record(in(job.Cancelled, job.Agent)),
	} {
		text, err := Status(r)
		golden(t, "status-"+name, text, err)
	}
}

func TestWaits(t *testing.T) {
	for name, wait := range map[string]job.Wait{
		"answer":      {For: job.ForAnswer, Question: &question, Timeout: 24 * time.Hour},
		"answer-stop": {For: job.ForAnswer, Question: &job.Question{Text: question.Text}, Timeout: 72 * time.Hour, StopAtDeadline: true},
		"budget":      {For: job.ForBudget, Limit: "job", LimitUSD: 10},
		"budget-day":  {For: job.ForBudget, Limit: "day", LimitUSD: 100},
		"host-setup":  {For: job.ForHost, Hosts: []string{"packages.example.com"}},
		"host-agent":  {For: job.ForHost, Hosts: []string{"docs.example.com"}, Why: "The format is described there."},
		"host-checks": {
			For: job.ForHost, InChecks: true, Listed: []string{"go"},
			Hosts: []string{"packages.example.com:8443"}, Barred: []string{"packages.example.com:8443"},
		},
		"approval": {For: job.ForApproval},
	} {
		text, err := Notice(job.Notice{Topic: job.AboutWait, To: "maintainer", Wait: &wait}, record(waiting(wait), checked))
		golden(t, "wait-"+name, text, err)
	}
}

var stops = []job.Stop{
	{Reason: job.CancelAsked, By: "maintainer"},
	{Reason: job.LabelRemoved},
	{Reason: job.IssueClosed},
	{Reason: job.PullClosed},
	{Reason: job.NobodyAnswered},
	{Reason: job.Superseded, By: "maintainer"},
	{Reason: job.AutomationGone, Items: []string{"weekly"}},
	{Reason: job.Repeated, Detail: "#12"},
	{Reason: job.NoAuthority, Items: []string{"acme/widgets"}},
	{Reason: job.BadPolicy, Detail: `.github/errand.yml:2: unknown key "comands": did you mean "commands"?`},
	{Reason: job.NoBranch, Items: []string{"dev"}},
	{Reason: job.MissingTool, Detail: "the command test", Items: []string{"pytest"}},
	{Reason: job.SetupFailed, Detail: "exit code 1", Items: []string{"npm ci"}, Log: "npm error missing lock file"},
	{Reason: job.BadWorkspace, Detail: "its repository has no branch or tag v2", Items: []string{"/workspace/docs"}},
	{Reason: job.WorkspaceStopped},
	{Reason: job.SandboxFailed},
	{Reason: job.GateClosed, Items: []string{"allow_create"}},
	{Reason: job.ModelFailed, Detail: "The account has no credit.", Advice: "Add some."},
	{Reason: job.EngineFailed, Detail: "The program codex ended with exit code 1.", Advice: "Read the log.", Log: "no such flag"},
	{Reason: job.GitHubFailed, Advice: "The App lacks the permission `checks: write`."},
	{Reason: job.GitFailed, Detail: "the remote is unavailable"},
	{Reason: job.GitRefused, Detail: "RPC failed; HTTP 413"},
	{Reason: job.BranchBlocked, Items: []string{"errand"}},
	{Reason: job.MixedVisibility},
	{Reason: job.WorkflowFiles},
	{Reason: job.WorkflowsDiffer, Items: []string{".github/workflows/ci.yml"}},
	{Reason: job.WorkflowTimeout},
	{Reason: job.BranchQueued},
	{Reason: job.PushProtection, Detail: "Push cannot contain secrets"},
	{Reason: job.PullsOff, Items: []string{"acme/widgets"}},
	{Reason: job.LimitReached, Detail: "250 model turns", Items: []string{"limits.agent_turns"}},
	{Reason: job.ProtectedPath, Items: []string{".github/errand.yml"}},
	{Reason: job.SecretFound, Items: []string{"config.py:3 (aws-access-token)"}},
	{Reason: job.ChangeRefused, Detail: "the change has 1,001 files, and the limit is 1,000", Items: []string{"limits.change_files"}},
	{Reason: job.PushRejected, Detail: "Branch names must start with feature/."},
	{Reason: job.Conflicted, Items: []string{"sum.sh"}},
	{Reason: job.NoProfile, Detail: `there is no profile "fast" here: use default or deep`},
	{Reason: job.NoCredential, Detail: "there is no credential model-key; add it with: errand credentials add model-key"},
	{Reason: job.Internal, Detail: "The server's disk is full."},
}

func TestStops(t *testing.T) {
	for _, stop := range stops {
		text, err := Notice(job.Notice{Topic: job.AboutStop, To: "maintainer", Stop: &stop}, record())
		golden(t, "stopped-"+string(stop.Reason), text, err)
	}
	text, err := Notice(job.Notice{Topic: job.AboutStop, Stop: &job.Stop{Reason: job.CancelAsked, By: job.Operator}}, record(local))
	golden(t, "stopped-in-a-terminal", text, err)
	for _, stop := range stops {
		switch stop.Reason {
		case job.BadPolicy, job.MissingTool, job.SetupFailed, job.SandboxFailed, job.ModelFailed, job.GitFailed, job.PushRejected,
			job.LimitReached, job.ProtectedPath, job.SecretFound, job.ChangeRefused, job.Internal:
			text, err := Notice(job.Notice{Topic: job.AboutStop, Stop: &stop}, record(local))
			require.NoError(t, err)
			require.NotRegexp(t, `GitHub|[Oo]perator|pushed|restart|/errand `, text)
		default:
		}
	}
}

func TestReplies(t *testing.T) {
	for topic, subject := range map[job.Topic]string{
		job.AboutHelp: "", job.AboutHint: "Did you mean `/errand cancel`?", job.AboutNoAccess: "", job.AboutNoJob: "",
		job.AboutNotes: "", job.AboutRemembered: "abcdefgh2345", job.AboutForgotten: "abcdefgh2345", job.AboutNoNote: "abcdefgh2345", job.AboutNotesFull: "50",
		job.AboutBusy: "", job.AboutPutOff: "", job.AboutTooLate: "", job.AboutNothingToDo: "retry",
		job.AboutUndone: "the changes to sum.sh", job.AboutCannotUndo: "There is nothing to undo.",
		job.AboutNeedsPull: "review", job.AboutFork: "", job.AboutClosed: "", job.AboutWorkRemoved: "", job.AboutEdited: "",
		job.AboutProfile:    `there is no profile "fast" here: use default or deep`,
		job.AboutRepository: "acme/gadgets", job.AboutVisibility: "", job.AboutBudgetCeiling: "$100.00",
		job.AboutHostCeiling: "docs.example.com", job.AboutRoundsSpent: "ci", job.AboutGitHubError: "The issue is locked.",
		job.AboutAddressed: "#12, #15", job.AboutUnstarted: "",
		job.AboutPullsOff: "acme/widgets", job.AboutPullOnlyCheck: "license/cla", job.AboutUnposted: "abcdefgh2345",
	} {
		text, err := Notice(job.Notice{Topic: topic, To: "maintainer", Subject: subject}, nil)
		golden(t, string(topic), text, err)
	}
}

func TestMessagesOnAPullRequest(t *testing.T) {
	text, err := Review(record())
	golden(t, "review", text, err)
	text, err = ReviewComment(job.ReviewComment{Body: "This overflows for large sums."})
	golden(t, "review_comment", text, err)
	text, err = ThreadReply(job.Claims{Replies: []job.Reply{{Thread: 5, Body: "Renamed."}}}, 5, headCommit)
	golden(t, "thread_reply", text, err)
	text, err = ThreadReply(job.Claims{}, 5, "")
	golden(t, "thread_reply-silent", text, err)
	title, text, err := Stale(headCommit)
	golden(t, "stale_title", title, err)
	golden(t, "stale", text, err)
	title, text, err = MergeGroup()
	golden(t, "merge_group_title", title, err)
	golden(t, "merge_group", text, err)
	text, err = StaleBlock(headCommit, record(delivered).Thread, job.Target{PullRequest: &job.PullRequest{Written: job.Written{Parts: map[string]string{}}}})
	golden(t, "stale_block", text, err)
	text, err = Withdrawn(job.Notice{Topic: job.AboutWait, To: "maintainer", Wait: &job.Wait{For: job.ForApproval}}, record(checked))
	golden(t, "withdrawn", text, err)
	text, err = NoDraft()
	golden(t, "no_draft", text, err)
}

func TestEveryTemplateAndEveryReasonHasAGoldenFile(t *testing.T) {
	templates, err := filepath.Glob("../../../templates/comments/*.md.tmpl")
	require.NoError(t, err)
	require.NotEmpty(t, templates)
	var names []string
	for _, template := range templates {
		names = append(names, strings.TrimSuffix(filepath.Base(template), ".md.tmpl"))
	}
	source, err := os.ReadFile("../../job/stop.go")
	require.NoError(t, err)
	for _, reason := range regexp.MustCompile(`Reason = "(.+)"`).FindAllSubmatch(source, -1) {
		names = append(names, "stopped-"+string(reason[1]))
	}
	for _, name := range names {
		found, err := filepath.Glob(filepath.Join("testdata", name+`[.\-]*`))
		require.NoError(t, err)
		require.NotEmpty(t, found, "%s has no golden file", name)
	}
}
