package githubtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func annotated(count int) string {
	const annotation = `,{"path":"list.txt","start_line":1,"end_line":1,"annotation_level":"notice","message":"Note"}`
	return `{"output":{"summary":"Notes","annotations":[` + strings.Repeat(annotation, count)[1:] + `]}}`
}

func TestCheckRuns(t *testing.T) {
	w := fixture.New(t)
	pull := w.OpenPull()
	w.Want(422, "POST "+R+"/check-runs", `{"name":"Proof","head_sha":"`+strings.Repeat("a", 40)+`"}`)
	created := w.Want(201, "POST "+R+"/check-runs", `{"name":"Proof","head_sha":"`+pull.View().HeadSHA+`"}`)
	assert.Equal(t, "[1]", created.At("pull_requests.*.number"))
	update := "PATCH " + R + "/check-runs/" + created.At("id")

	for message, body := range map[string]string{
		"conclusion":       `{"status":"completed"}`,
		"maximum bytesize": `{"output":{"summary":"` + strings.Repeat("é", 65536/2) + `"}}`,
		"start at 1":       strings.Replace(annotated(1), `"start_line":1`, `"start_line":0`, 1),
		"64 KB":            strings.Replace(annotated(1), `"Note"`, `"`+strings.Repeat("x", 64<<10+1)+`"`, 1),
		"51 were supplied": annotated(51),
	} {
		assert.Contains(t, w.Want(422, update, body).At("message"), message)
	}
	w.Want(200, update, annotated(50))
	w.Want(200, update, annotated(1))
	w.Want(200, update, `{"conclusion":"success"}`)
	runs := pull.CheckRuns()
	require.Len(t, runs, 1)
	assert.Equal(t, "completed", runs[0].Status)
	assert.Len(t, runs[0].Annotations, 51)
}

func TestCIResultsAndLogs(t *testing.T) {
	w, advance := withClock(t)
	report := func(conclusion string) githubtest.CheckRun {
		run, err := w.Repo.ReportCheck("main", githubtest.Check{Name: "test", Conclusion: conclusion, Log: "FAIL"})
		require.NoError(t, err)
		return run
	}
	running, failed := report(""), report("failure")
	assert.Equal(t, running.ID, failed.ID)
	report("success")
	assert.Equal(t, "[success]", w.Get(R+"/commits/main/check-runs").At("check_runs.*.conclusion"))
	assert.Equal(t, "[success failure]", w.Get(R+"/commits/main/check-runs?filter=all").At("check_runs.*.conclusion"))
	assert.Equal(t, "0", w.Get(R+"/commits/main/check-runs?check_name=lint").At("total_count"))
	w.Want(403, fmt.Sprint("PATCH ", R, "/check-runs/", failed.ID), `{"conclusion":"success"}`)

	location := w.Want(302, fmt.Sprintf("GET %s/actions/jobs/%d/logs", R, failed.ID), "").Header.Get("Location")
	assert.True(t, strings.HasPrefix(location, w.StorageURL()+"/"), location)
	assert.Equal(t, "FAIL", w.As("").Get("%s", location).String())
	assert.Empty(t, w.Problems())
	w.Want(401, "GET "+location, "")
	assert.Len(t, w.Problems(), 1)
	advance(61 * time.Second)
	w.As("").Want(403, "GET "+location, "")
}

func TestStatuses(t *testing.T) {
	w := fixture.New(t)
	assert.Equal(t, "pending", w.Get(R+"/commits/main/status").At("state"))
	for _, step := range []struct{ context, state, combined string }{
		{"build", "error", "failure"}, {"lint", "pending", "failure"}, {"build", "success", "pending"},
		{"lint", "success", "success"},
	} {
		status := githubtest.Status{Context: step.context, State: step.state}
		require.NoError(t, w.Repo.ReportStatus(w.CreateBot("ci"), "main", status))
		assert.Equal(t, step.combined, w.Get(R+"/commits/main/status").At("state"))
	}
}
