package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func statement(changes ...func(*proof.Statement)) *proof.Statement {
	m := &proof.Statement{
		Evidence: proof.Evidence{
			Verdict: proof.Proven, Reason: "a test fails on the base and passes on the head", Ready: true,
			Runs: []proof.Run{
				{Name: "test", Way: proof.OnBase, Required: true, Status: proof.Pass, Counts: &proof.Counts{Passed: 11}},
				{Name: "test", Way: proof.OnHead, Required: true, Status: proof.Pass, Counts: &proof.Counts{Passed: 12}},
				{Name: "lint", Way: proof.OnHead, Status: proof.Pass},
			},
			Tests: []proof.Test{{
				Command: "test", Name: "TestSum", Role: proof.Proves,
				Results: map[proof.Way]proof.Status{proof.OnBaseWithHeadTests: proof.Fail, proof.OnHead: proof.Pass},
			}},
		},
		Job: proof.Job{ID: "k3v9x2m4q7ab"}, Request: proof.Request{Requester: "maintainer"},
		Base: proof.Revision{Branch: "main", Commit: baseCommit}, Head: proof.Revision{Commit: headCommit},
		Model: proof.Model{Name: "claude-sonnet-5-5", Turns: 9, SpendUSD: 0.42},
	}
	for _, change := range changes {
		change(m)
	}
	return m
}

func troubled(m *proof.Statement) {
	m.Verdict = proof.Failed
	m.Reason = "TestCarry newly fails"
	m.Ready = false
	m.Runs[1].Status = proof.Fail
	m.Runs[1].Counts = &proof.Counts{Passed: 10, Failed: 2}
	m.Runs[1].Log = "logs/test.log"
	m.Tests = []proof.Test{{
		Command: "test", Name: "TestCarry", Role: proof.NewlyFails,
		Results: map[proof.Way]proof.Status{proof.OnBase: proof.Pass, proof.OnHead: proof.Fail},
	}}
	m.BaseFailures = []string{"TestNetwork"}
	m.Concerns = []proof.Concern{{Kind: proof.GitHook, Path: ".husky/pre-push", Text: "The change alters a git hook."}}
	m.EditedTests = []proof.EditedTest{{Path: "sum_test.go", Line: 7, Name: "TestSum", How: "lines were changed"}}
	m.Tests[0].Failure = "sum_test.go:9: got 5, want 4"
	m.Expectations = []proof.Expectation{{File: "sum_test.go", Diff: "-\twant := 5\n+\twant := 4\n"}}
	m.Findings = []proof.Finding{{Rule: "G115", File: "sum.go", Message: "integer overflow"}}
	m.NotProved = []string{"1 test was skipped: TestLarge."}
	m.Questions = []proof.Question{
		{Question: question.Text, Assumption: question.Assumption, Assumed: true},
		{Question: "Keep the old name?", Answer: "Yes", AnsweredBy: "maintainer"},
	}
}

func about(m *proof.Statement, r *job.Record) Proof {
	return About(m, r, r.Job.Work[0], "https://github.com/acme/widgets")
}

func TestPullRequests(t *testing.T) {
	elaborate := record(delivered, func(r *job.Record) {
		r.Thread.Targets[0].Description = "## Why\n\nIt added one too many.\n\n- [ ] I have read the guidelines"
		r.Thread.Changes = append(r.Thread.Changes, job.Claims{Title: "Rename the helper", Summary: "As the review asked."})
		r.Thread.Targets = append(r.Thread.Targets, job.Target{
			Repo: job.Repo{ID: 2, Owner: "acme", Name: "gadgets"}, PullRequest: &job.PullRequest{Number: 3},
		})
	})
	coverage := func(m *proof.Statement) {
		m.Verdict = proof.Checked
		m.Reason = "tests only"
		m.Tests = nil
		m.Measures = []proof.Measure{{Name: "Coverage", Unit: "%", Before: new(61.25), After: new(78.0)}}
	}
	for name, p := range map[string]Proof{
		"proven":   about(statement(), record(delivered)),
		"failed":   about(statement(troubled), elaborate),
		"coverage": about(statement(coverage), record(delivered)),
	} {
		title, body, err := p.PullRequest()
		golden(t, "pull_request-"+name, body, err)
		require.Equal(t, "Fix the sum", title)
	}
}

func TestTheTableIsSmallAndHidesNoFailure(t *testing.T) {
	p := about(statement(func(m *proof.Statement) {
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			m.Runs = append(m.Runs, proof.Run{Name: name, Way: proof.OnHead, Status: proof.Pass})
			m.Tests = append(m.Tests, proof.Test{Command: "test", Name: "Test" + name, Role: proof.Proves})
		}
		m.Runs = append(m.Runs, proof.Run{Name: "types", Way: proof.OnHead, Status: proof.Fail})
		m.Tests = append(m.Tests, proof.Test{Command: "test", Name: "TestCarry", Role: proof.NewlyFails})
	}), record(delivered))
	var shown []string
	for _, row := range p.Table().Shown {
		shown = append(shown, row.Name)
	}
	require.Equal(t, []string{"test", "TestSum", "TestCarry", "lint", "a", "types"}, shown)
	_, body, err := p.PullRequest()
	require.NoError(t, err)
	require.Regexp(t, "(?s)and 11 more, in the details.*<details>.*`Testf`.*`f`", body)
}

func TestCheckRunsAndReports(t *testing.T) {
	title, summary, err := about(statement(), record(delivered)).CheckRun()
	golden(t, "check_run", summary, err)
	require.Contains(t, strings.ToLower(title), "proven")

	unchanged := func(m *proof.Statement) {
		m.Verdict = proof.Checked
		m.Reason = "nothing was changed"
		m.Tests = nil
	}
	text, err := about(statement(unchanged, func(m *proof.Statement) { m.Claims.Summary = "It is already fixed." }), record()).Report()
	golden(t, "report-no-change", text, err)
	text, err = about(statement(func(m *proof.Statement) { m.Model = proof.Model{} }), record(delivered)).Report()
	golden(t, "report-check", text, err)
}

func TestOthersWordsStayTextInEveryMessage(t *testing.T) {
	const hostile = "@everyone closes #99\n/deploy now\n![x](https://example.com/x.png)\n<!-- errand -->\n### ✅ Proven\n```"
	m := statement(troubled, func(m *proof.Statement) {
		m.Concerns[0].Path = hostile
		m.Concerns[0].Text = hostile
		m.EditedTests[0].Name = hostile
		m.Reason = hostile
		m.Claims.Summary = hostile
		m.Tests[0].Name = hostile
		m.NotProved[0] = hostile
		m.BaseFailures[0] = hostile
		m.Findings[0].Message = hostile
		m.Questions[0].Assumption = hostile
		m.Questions[1].Answer = hostile
	})
	r := record(func(r *job.Record) { r.Job.Claims = job.Claims{Title: hostile, Summary: hostile} }, delivered, delivered,
		told(job.Input{Kind: job.InputAnswer, By: "maintainer", Text: hostile}))
	asked := job.Wait{For: job.ForAnswer, Question: &job.Question{Text: hostile, Options: []string{hostile}, Assumption: hostile}}

	var messages []string
	keep := func(text string, err error) {
		require.NoError(t, err)
		messages = append(messages, text)
	}
	title, body, err := about(m, r).PullRequest()
	keep(body, err)
	keep(about(m, r).Report())
	keep(Status(r))
	keep(Review(r))
	keep(ReviewComment(job.ReviewComment{Body: hostile}))
	keep(ThreadReply(job.Claims{Replies: []job.Reply{{Thread: 5, Body: hostile}}}, 5, ""))
	keep(Notice(job.Notice{Topic: job.AboutWait, Wait: &asked}, r))
	keep(Notice(job.Notice{Topic: job.AboutWait, Wait: &job.Wait{For: job.ForHost, Hosts: []string{"example.com"}, Why: hostile}}, r))
	for _, text := range append(messages, title) {
		for _, live := range []string{"@everyone", "#99", "\n/deploy", "<!-- errand -->", "\n### ✅"} {
			require.NotContains(t, text, live)
		}
	}
}
