//go:build slow

package interfaces

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestEveryOperationIsAsDescribed(t *testing.T) {
	t.Parallel()
	// With a preset in the ceiling, granting a host would ask that registry for its hosts.
	w := e2e.New(t, e2e.Options{Settings: "egress: {presets: []}", Script: func(c modeltest.Conversation) modeltest.Reply {
		if c.Contains("Add decimals") {
			return modeltest.Finish("Decimals", "1. Add\n2. Round")
		}
		return modeltest.Steps(e2e.Fix(e2e.Ask(), e2e.Ask())...)(c)
	}})
	api := newAPIClient(w, tokenFor(w, "MAINTAINER"))
	api.as("").want(200, "GET", "/openapi.json", nil)
	require.JSONEq(t, fmt.Sprintf(`{"id": %d, "login": "maintainer"}`, w.Maintainer.ID), string(api.want(200, "GET", "/user", nil)))
	require.Equal(t, w.Must("key"), string(api.want(200, "GET", "/key", nil)))

	w.Must("jobs", "pause")
	path := "/jobs/" + api.job(201, "POST", "/jobs", request(e2e.IssueTitle, "acme/widgets")).ID
	api.want(200, "POST", path+"/instruct", object{"text": "Keep it short."})
	api.want(409, "POST", path+"/answer", object{"text": "1"})
	api.want(409, "POST", path+"/retry", nil)
	api.want(409, "POST", path+"/ask", object{"text": "Why?"})
	api.want(409, "POST", path+"/split", nil)
	api.want(404, "GET", path+"/proof", nil)
	api.want(200, "POST", path+"/grant", object{"budget_usd": 12})
	require.Contains(t, string(api.want(403, "POST", path+"/grant", object{"budget_usd": 9999})), "limits.max_budget_usd")
	require.Contains(t, string(api.want(403, "POST", path+"/grant", object{"host": "cdn.example.com"})), "egress.hosts")
	w.Must("jobs", "continue", filepath.Base(path), "--budget", "9999")
	require.Equal(t, job.Cancelled, api.job(200, "POST", path+"/cancel", nil).State)
	api.want(409, "POST", path+"/cancel", nil)
	next := api.job(201, "POST", path+"/retry", object{}).ID
	require.Contains(t, string(api.want(409, "POST", path+"/retry", nil)), next)
	w.Must("jobs", "resume")

	path = "/jobs/" + next
	w.AwaitJob(2, job.Waiting)
	require.Equal(t, e2e.Question, api.job(200, "GET", path+"?wait=5", nil).Question.Text)
	api.want(200, "POST", path+"/answer", object{"text": "1"})
	w.AwaitJob(2, job.Waiting)
	api.want(200, "POST", path+"/continue", nil)
	w.AwaitJob(2, job.Succeeded)

	require.NotContains(t, string(api.want(200, "GET", path, nil))+string(api.want(200, "GET", "/jobs", nil)), w.DataDir)
	require.Contains(t, string(api.want(200, "GET", path+"/events", nil)), `"succeeded"`)
	require.Contains(t, string(api.want(200, "GET", path+"/patch", nil)), "+"+e2e.FixedSum)
	log := decode[jobs.LogPage](t, api.want(200, "GET", path+"/log", nil))
	require.NotEmpty(t, log.Text)
	require.Equal(t, jobs.LogPage{Next: log.Next}, decode[jobs.LogPage](t, api.want(200, "GET", fmt.Sprint(path, "/log?offset=", log.Next), nil)))
	archive := api.want(200, "GET", path+"/proof", nil)
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	statement, err := proof.Verify(files, w.PublicKey())
	require.NoError(t, err)
	require.Equal(t, "maintainer", statement.Request.Requester)

	require.Contains(t, string(api.want(200, "POST", path+"/snapshot", nil)), next+"-")
	require.Contains(t, string(api.want(200, "GET", path+"/history", nil)), "test/sum.sh")
	api.want(409, "POST", path+"/undo", object{"since": 99})
	require.Equal(t, job.Undoing, api.job(200, "POST", path+"/undo", object{"file": "test"}).Kind)

	w.Repo.Issues()[0].Comment(w.Maintainer, "/errand remember Use tabs.")
	w.Settle()
	notes := decode[struct{ Notes []struct{ ID string } }](t, api.want(200, "GET", "/memory?repository=acme/widgets", nil)).Notes
	api.want(200, "POST", "/memory/"+notes[0].ID+"/forget", nil)
	api.want(404, "POST", "/memory/"+notes[0].ID+"/forget", nil)

	planned := request("Add decimals", "acme/widgets")
	planned.Plan = true
	path = "/jobs/" + api.job(201, "POST", "/jobs", planned).ID
	w.AwaitJob(4, job.Waiting)
	api.want(200, "POST", path+"/split", nil)
	w.AwaitJob(4, job.Succeeded)
	require.Len(t, api.job(200, "GET", path, nil).SubIssues, 2)
	require.Equal(t, job.Asking, api.job(200, "POST", path+"/ask", object{"text": "Why two?"}).Kind)
	w.AwaitJob(5, job.Succeeded)

	for path, item := range api.description.Paths.Map() {
		for method, operation := range item.Operations() {
			require.True(t, api.served[operation.OperationID], "%s %s was not tried", method, path)
		}
	}
}

func TestTokensAndBadRequests(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "limits: {api_request_size: 128KiB}"})
	token := decode[struct{ ID, Token string }](t, []byte(w.Must("token", "create", "maintainer", "--name", "laptop", "--json")))
	api := newAPIClient(w, token.Token)
	long := request("Long", "acme/widgets")
	long.Description = strings.Repeat("x", 70_000)
	for _, c := range []struct {
		status             int
		method, path, says string
		body               any
	}{
		{400, "POST", "/jobs", `"missing":["title","repositories","acceptance_criteria","reproduction"]`, nil},
		{400, "POST", "/jobs", `"missing":["repositories","acceptance_criteria"]`, object{"title": "Add a flag"}},
		{400, "POST", "/jobs", "titel", object{"titel": "x"}},
		{400, "POST", "/jobs", "cannot hold a JSON string", object{"repositories": "acme/widgets"}},
		{400, "POST", "/jobs", "cannot be read", []byte(`{"title":`)},
		{400, "POST", "/jobs", "errand:review", object{"kind": "review"}},
		{400, "POST", "/jobs", "owner/name", request("x", "widgets")},
		{400, "POST", "/jobs", "an issue can hold", long},
		{403, "POST", "/jobs", "App is installed", request("x", "acme/absent")},
		{413, "POST", "/jobs", "limits.api_request_size", bytes.Repeat([]byte(" "), 128<<10+1)},
		{400, "GET", "/jobs?state=done", "succeeded", nil},
		{400, "GET", "/jobs?limit=0", "from 1 to 100", nil},
		{400, "GET", "/jobs?cursor=x", "cursor", nil},
		{400, "GET", "/jobs?repo=x", "repository", nil},
		{404, "GET", "/jobs/absent", "no job", nil},
	} {
		require.Contains(t, string(api.want(c.status, c.method, c.path, c.body)), c.says)
	}
	require.Empty(t, w.Repo.Issues())
	_, unknown := api.send("GET", "/api/v1/job", nil)
	require.Contains(t, string(unknown.body), "openapi.json")

	for path, item := range api.description.Paths.Map() {
		for method, operation := range item.Operations() {
			if operation.Security == nil {
				api.as("").want(401, method, strings.ReplaceAll(path, "{id}", "x"), nil)
			}
		}
	}
	_, refused := api.as("").send("POST", "/mcp", nil)
	require.Equal(t, 401, refused.status)
	service, err := jobs.Open(t.Context(), jobs.Config{DataDir: w.DataDir, Log: slog.New(slog.DiscardHandler), GitHub: &github.Config{
		AppID: w.GitHub.AppID(), PrivateKey: w.GitHub.PrivateKey(), APIURL: w.GitHub.APIURL(), WebURL: w.GitHub.WebURL(),
	}})
	require.NoError(t, err)
	defer service.Close()
	_, expired, err := service.As(command.Operator()).CreateToken(t.Context(), "maintainer", "", -time.Hour)
	require.NoError(t, err)
	require.Contains(t, string(api.as(expired).want(401, "GET", "/user", nil)), "expired")
	for _, login := range []string{"nobody", "acme", w.GitHub.Bot().Login} {
		require.Contains(t, w.Errand("token", "create", login).Stderr, "person")
	}

	stored, err := filepath.Glob(filepath.Join(w.DataDir, "errand.db*"))
	require.NoError(t, err)
	require.NotEmpty(t, stored)
	for _, path := range stored {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.False(t, bytes.Contains(content, []byte(token.Token)), "%s holds the token", path)
	}
	w.Must("token", "revoke", token.ID)
	require.Contains(t, string(api.want(401, "GET", "/user", nil)), "revoked")
	require.Regexp(t, token.ID+` +maintainer +revoked +\S+ +\d{4}-\S+ +laptop`, w.Must("token", "list"))
}

func TestListsArePagedFilteredAndFailClosed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	w.Must("jobs", "pause")
	gadgets := w.CreateRepo("acme/gadgets", githubtest.RepoOptions{Private: true})
	api := newAPIClient(w, tokenFor(w, "maintainer"))
	first := api.job(201, "POST", "/jobs", request("Über 100% wrong", "acme/widgets")).ID
	second := api.job(201, "POST", "/jobs", request("Add a flag", both...)).ID
	third := api.job(201, "POST", "/jobs", request("Crash", "acme/widgets")).ID
	api.want(200, "POST", "/jobs/"+third+"/cancel", nil)
	local, err := w.Records().SubmitLocal(t.Context(), jobs.LocalRequest{Folder: w.Dir, Task: "A local task"})
	require.NoError(t, err)
	api.want(404, "GET", "/jobs/"+local, nil)

	ids := func(query string) (ids []string, next string) {
		page := decode[struct {
			Jobs []jobs.Summary
			Next string `json:"next_cursor"`
		}](t, api.want(200, "GET", "/jobs?"+query, nil))
		for _, one := range page.Jobs {
			ids = append(ids, one.ID)
		}
		return ids, page.Next
	}
	for query, want := range map[string][]string{
		"": {third, second, first}, "state=cancelled&state=failed": {third}, "kind=enhance": {second},
		"repository=ACME/gadgets": {second}, "requester=stranger": nil, "requester=Maintainer&q=%C3%BCber": {first}, "q=%25": {first},
	} {
		got, _ := ids(query)
		require.Equal(t, want, got, query)
	}
	got, cursor := ids("limit=2")
	require.Equal(t, []string{third, second}, got)
	fourth := api.job(201, "POST", "/jobs", request("Meanwhile", "acme/widgets")).ID
	got, cursor = ids("limit=2&cursor=" + cursor)
	require.Equal(t, []string{first}, got)
	require.Empty(t, cursor)

	outage := w.GitHub.Fail(githubtest.Match{Path: "*/permission", Times: 100}, 502)
	api.want(200, "GET", "/jobs/"+first, nil) // from the cache
	api.want(503, "POST", "/jobs/"+first+"/cancel", nil)
	outage.Clear()
	gadgets.SetRole(w.Maintainer, githubtest.RoleRead)
	api.want(404, "POST", "/jobs/"+second+"/cancel", nil)
	got, _ = ids("state=queued")
	require.Equal(t, []string{fourth, first}, got)
}
