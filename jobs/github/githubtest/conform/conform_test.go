//go:build slow

package conform_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/conform"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

const R = fixture.R

var descriptionDir = cmp.Or(os.Getenv(conform.DirVariable), "../../../../.tools/openapi")

func validator(t *testing.T) *conform.Validator {
	v, err := conform.Load(descriptionDir)
	require.NoError(t, err)
	return v
}

func TestEveryRouteAndWebhookConforms(t *testing.T) {
	for _, enterprise := range []bool{false, true} {
		t.Run(fmt.Sprint("enterprise=", enterprise), func(t *testing.T) {
			t.Setenv(conform.DirVariable, descriptionDir)
			config := fixture.Config()
			config.Enterprise = enterprise
			w := fixture.Start(t, config)
			conform.Watch(t, w.Server)
			w.Listen()
			w.Populate()

			tourIssues(w)
			tourPulls(w)
			tourChecks(w)
			tourGitData(w)
			tourRefusals(w)
			tourSetUp(w)
			tourApp(w)

			var served, fired []string
			for _, request := range w.Requests() {
				if request.Status < http.StatusBadRequest {
					served = append(served, request.Route)
				}
			}
			for _, route := range githubtest.Routes() {
				assert.True(t, slices.Contains(served, route), "the tour misses %s", route)
			}
			require.NoError(t, w.FlushWebhooks(w.Ctx))
			for _, delivery := range w.Deliveries() {
				fired = append(fired, delivery.Event+" "+delivery.Action)
			}
			for event, actions := range githubtest.Webhooks() {
				for _, action := range actions {
					assert.True(t, slices.Contains(fired, event+" "+action), "the tour misses %s %s", event, action)
				}
			}
		})
	}
}

// getAll fetches paths that must not be empty lists, which would satisfy any schema.
func getAll(w *fixture.World, prefix string, paths ...string) {
	for _, path := range paths {
		for _, accept := range []string{"application/vnd.github+json", "application/vnd.github.full+json"} {
			reply := w.Want(200, "GET "+prefix+path, "", "Accept", accept)
			require.NotEqual(w.T, "[]\n", reply.String(), path)
		}
	}
}

func tourTopic(w *fixture.World, issue *githubtest.Issue) {
	by, path := w.Maintainer, fmt.Sprintf("%s/issues/%d", R, issue.Number)
	issue.Edit(by, "Another title", "Another body")
	issue.Lock(by)
	issue.Unlock(by)
	issue.Close(by)
	issue.Reopen(by)
	issue.EditComment(by, issue.Comment(by, "First").ID, "Second")

	w.Want(200, "POST "+path+"/labels", `{"labels":["one","a/b"]}`)
	w.Want(200, "DELETE "+path+"/labels/a%2Fb", "")
	w.Want(201, "POST "+path+"/reactions", `{"content":"eyes"}`)
	w.Want(200, "POST "+path+"/reactions", `{"content":"eyes"}`)
	comment := R + "/issues/comments/" + w.Want(201, "POST "+path+"/comments", `{"body":"Working"}`).At("id")
	w.Want(200, "PATCH "+comment, `{"body":"Done"}`)
	w.Want(201, "POST "+comment+"/reactions", `{"content":"+1"}`)
	getAll(w, comment, "")
	getAll(w, path, "", "/events", "/comments")
	getAll(w, R, "/issues?state=all&sort=updated", "/issues/events", "/issues/comments?sort=updated&direction=desc")
	w.Want(204, "DELETE "+comment, "")
}

func tourIssues(w *fixture.World) {
	child := w.Want(201, "POST "+R+"/issues", `{"title":"Asked for","body":"By another door"}`).At("id")
	parent := w.Repo.OpenIssue(w.Maintainer, "Broken", "", "bug")
	tourTopic(w, parent)
	w.Want(201, fmt.Sprintf("POST %s/issues/%d/sub_issues", R, parent.Number), `{"sub_issue_id":`+child+`}`)
	typed := w.Repo.OpenIssue(w.Maintainer, "Typed", "The description of a search has no null body.")
	typed.SetType("Bug")
	getAll(w, "", fmt.Sprint(R, "/issues/", typed.Number), "/search/issues?q=repo:acme/widgets+is:issue+typed")
	elsewhere := w.NewRepo("acme/elsewhere", githubtest.RepoOptions{Private: true})
	_, err := w.Repo.OpenIssue(w.Maintainer, "Misplaced", "").Transfer(w.Maintainer, elsewhere)
	require.NoError(w.T, err)
}

func tourPulls(w *fixture.World) {
	t, by := w.T, w.Maintainer
	w.Push("errand/1-fix", "list.txt", fixture.Lines(10))
	path := R + "/pulls/" +
		w.Want(201, "POST "+R+"/pulls", `{"title":"Fix","head":"errand/1-fix","base":"main","draft":true}`).At("number")
	pull := w.Repo.Pulls()[0]
	tourTopic(w, pull.Issue)
	pull.SetDraft(by, false)
	pull.SetDraft(by, true)
	pull.SetDraft(by, false)
	w.Want(200, "PATCH "+path, `{"body":"Closes #1"}`)

	w.Want(200, "POST "+path+"/reviews",
		`{"event":"COMMENT","body":"Notes","comments":[{"path":"list.txt","start_line":8,"line":10,"body":"Range"},
		{"path":"list.txt","line":10,"side":"LEFT","body":"Old"}]}`)
	review, err := pull.Review(by, githubtest.RequestChanges, "",
		githubtest.InlineComment{Path: "list.txt", Line: 10, Body: "Why?"})
	require.NoError(t, err)
	thread := fmt.Sprint("/comments/", review.Comments[0].ID)
	w.Want(201, "POST "+path+"/requested_reviewers", `{"reviewers":["maintainer"]}`)
	repeated := w.Want(201, "POST "+path+thread+"/replies", `{"body":"Said twice"}`)
	w.Want(204, "DELETE "+R+"/pulls/comments/"+repeated.At("id"), "")
	for range 2 { // the second time, the comments are outdated
		w.Want(201, "POST "+path+thread+"/replies", `{"body":"Because"}`)
		getAll(w, path, "", "/files", "/comments", "/reviews")
		getAll(w, R+"/pulls", "")
		w.Push("errand/1-fix", "list.txt", fixture.Lines(1))
	}
	require.NoError(t, pull.Merge(by))
	getAll(w, path, "")
	require.NoError(t, w.Repo.DeleteBranch(by, "errand/1-fix"))

	fork := w.NewRepo("stranger/widgets", githubtest.RepoOptions{ForkOf: w.Repo})
	_, err = fork.Push(by, githubtest.Commit{Branch: "patch", Files: map[string]string{"new.txt": "new"}})
	require.NoError(t, err)
	_, err = w.Repo.OpenPull(by, githubtest.PullOptions{Title: "From a fork", From: fork, Head: "patch"})
	require.NoError(t, err)
}

func tourChecks(w *fixture.World) {
	head := w.OpenPull().View().HeadSHA
	run := R + "/check-runs/" +
		w.Want(201, "POST "+R+"/check-runs", fmt.Sprintf(`{"name":"Proof","head_sha":%q}`, head)).At("id")
	w.Want(200, "PATCH "+run, `{"status":"completed","conclusion":"success","output":{"title":"Fine","summary":"Fine",
		"annotations":[{"path":"list.txt","start_line":1,"end_line":1,"annotation_level":"notice","message":"Note"}]}}`)
	for _, all := range []bool{false, true} {
		require.NoError(w.T, w.Repo.Rerun(w.Maintainer, w.Repo.CheckRuns()[0].ID, all))
	}
	job, err := w.Repo.ReportCheck(head, githubtest.Check{Name: "test", Conclusion: "failure", Log: "FAIL"})
	require.NoError(w.T, err)
	w.Want(302, fmt.Sprintf("GET %s/actions/jobs/%d/logs", R, job.ID), "")
	require.NoError(w.T, w.Repo.ReportStatus(w.Maintainer, head, githubtest.Status{State: "failure", Context: "ci"}))
	getAll(w, run, "/annotations")
	_, ofRun, _ := strings.Cut(job.DetailsURL, "/actions/")
	ofRun, _, _ = strings.Cut(ofRun, "/job/")
	getAll(w, R, "/actions/"+ofRun+"/jobs", "/commits/"+head)
	getAll(w, R+"/commits/heads/topic", "/check-runs", "/status")
	getAll(w, R+"/commits/main", "/check-runs", "/status")
}

func tourGitData(w *fixture.World) {
	base := w.Repo.Resolve("main")
	blob := w.Want(201, "POST "+R+"/git/blobs", `{"content":"aGk=","encoding":"base64"}`).At("sha")
	tree := w.Want(201, "POST "+R+"/git/trees", fmt.Sprintf(`{"base_tree":%q,"tree":[
		{"path":"bin/hi","mode":"100755","type":"blob","sha":%q},
		{"path":"list.txt","mode":"100644","type":"blob","sha":null}]}`, base, blob)).At("sha")
	commit := w.Want(201, "POST "+R+"/git/commits",
		fmt.Sprintf(`{"message":"Hi","tree":%q,"parents":[%q]}`, tree, base)).At("sha")
	w.Want(201, "POST "+R+"/git/refs", fmt.Sprintf(`{"ref":"refs/heads/errand/data","sha":%q}`, base))
	w.Want(200, "PATCH "+R+"/git/refs/heads/errand/data", fmt.Sprintf(`{"sha":%q}`, commit))
	w.Repo.SetRules(
		githubtest.RequireSignatures("**"), githubtest.RequireReviews("main", 1), githubtest.UnfamiliarRule("**"),
		githubtest.RequireCheck("main", "test"), githubtest.MergeQueue("main"))
	getAll(w, R, "/git/ref/heads/errand/data", "/git/matching-refs/heads/errand/", "/branches/errand/data", "/rules/branches/main")
	require.NoError(w.T, w.Repo.DeleteBranch(w.Maintainer, "errand/data"))
	getAll(w, R, "/activity?ref=errand/data")
}

func tourRefusals(w *fixture.World) {
	w.Want(422, "POST "+R+"/pulls", `{"title":"Again","head":"topic","base":"main"}`)
	pull := fmt.Sprint(R, "/pulls/", w.Repo.Pulls()[2].Number)
	w.Want(422, "POST "+pull+"/reviews",
		`{"event":"COMMENT","body":"x","comments":[{"path":"list.txt","line":20,"body":"x"}]}`)
	w.Want(422, "POST "+R+"/issues/1/comments", `{"body":" "}`)
	w.Want(404, "GET "+R+"/issues/99", "")
	w.Mint(`{"permissions":{"issues":"read"}}`).Want(403, "POST "+R+"/issues/1/comments", `{"body":"x"}`)
	w.Want(304, "GET "+R+"/issues/1", "", "If-None-Match", w.Get(R+"/issues/1").Header.Get("ETag"))
	w.RateLimit(githubtest.Match{Times: 1}, time.Now())
	w.Want(403, "GET "+R, "")
	w.Fail(githubtest.Match{}, 503)
	w.Want(503, "GET "+pull+"/files", "")

	doomed := w.Repo.OpenIssue(w.Maintainer, "Spam", "Spam")
	doomed.Delete(w.Maintainer)
	w.Want(410, fmt.Sprint("GET ", R, "/issues/", doomed.Number), "")
}

func tourApp(w *fixture.World) {
	t, by, app, installation := w.T, w.Maintainer, w.As(w.JWT()), w.Repo.Installation()
	getAll(w, "", R, R+"/collaborators/maintainer/permission", "/users/errand%5Bbot%5D", "/installation/repositories")
	getAll(app, "", "/app", "/app/installations", R+"/installation")
	w.Mint("").Get(R)
	require.Equal(t, by.Login, w.SignIn().Get("/user").At("login"))
	w.Mint(`{"repositories":["widgets"],"permissions":{"contents":"read"}}`).Get(R)

	require.NoError(t, w.FlushWebhooks(w.Ctx))
	first := fmt.Sprint("/app/hook/deliveries/", w.Deliveries()[0].ID)
	getAll(app, "", "/app/hook/deliveries?per_page=100", first)

	require.NoError(t, w.Repo.Rename(by, "gadgets"))
	w.Get("%s", w.Want(301, "GET "+R+"/issues/1", "").Header.Get("Location"))
	w.Install("elsewhere")
	require.NoError(t, w.Repo.Transfer(by, "elsewhere"))
	w.Repo.Archive(by)
	installation.SetPermissions(by, map[string]string{"issues": "read"})
	installation.Suspend(by)
	getAll(app, "", "/app/installations")
	installation.Unsuspend(by)
	installation.Remove(by)
}

func TestWrongRequestsBecomeProblems(t *testing.T) {
	for request, c := range map[string]struct{ body, want string }{
		"POST R/pulls":              {`{"head":"topic","base":"main","is_draft":true}`, `"is_draft" is unsupported`},
		"PATCH R/pulls/1":           {`{"draft":false}`, `"draft" is unsupported`},
		"POST R/issues/1/reactions": {`{"content":"wink"}`, "at /content: value is not one of the allowed values"},
		"POST R/issues/1/comments":  {`{}`, `"body" is missing`},
		"GET R/issues?state=merged": {"", `parameter "state"`},
		"GET R/issues?label=bug":    {"", `no query parameter "label"`},
	} {
		t.Run(request, func(t *testing.T) {
			w := fixture.Start(t, fixture.Config()).Populate()
			w.SetInspector(validator(t))
			_, err := w.Send(strings.Replace(request, " R", " "+R, 1), c.body)
			require.NoError(t, err)
			assert.Regexp(t, "the request departs from GitHub's description: .*"+c.want, w.Problems())
		})
	}
}

// saboteur changes the stand-in's output on its way to the validator.
type saboteur struct {
	*conform.Validator
	old, new string
	status   int
}

func (s saboteur) spoil(body []byte) []byte {
	return []byte(strings.ReplaceAll(string(body), s.old, s.new))
}

func (s saboteur) InspectExchange(exchange githubtest.Exchange) error {
	exchange.ReplyBody = s.spoil(exchange.ReplyBody)
	exchange.Status = cmp.Or(s.status, exchange.Status)
	return s.Validator.InspectExchange(exchange)
}

func (s saboteur) InspectWebhook(event, action string, payload []byte) error {
	return s.Validator.InspectWebhook(event, action, s.spoil(payload))
}

func TestWrongRepliesAndWebhooksBecomeProblems(t *testing.T) {
	for name, c := range map[string]struct {
		saboteur saboteur
		want     []string
	}{
		"missing field": {saboteur{old: `"issue_url"`, new: `"issue"`},
			[]string{`payload departs.*"issue_url" is missing`, `reply departs.*"issue_url" is missing`}},
		"wrong type": {saboteur{old: `"site_admin":false`, new: `"site_admin":"no"`},
			[]string{`payload departs.*site_admin`, `reply departs.*site_admin`}},
		"wrong status": {saboteur{status: 200}, []string{`reply departs.*status 200 is not declared`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := fixture.Start(t, fixture.Config()).Populate()
			w.Repo.OpenIssue(w.Maintainer, "Broken", "")
			w.Listen()
			c.saboteur.Validator = validator(t)
			w.SetInspector(c.saboteur)
			w.Want(201, "POST "+R+"/issues/1/comments", `{"body":"Hello"}`)
			problems := w.Problems()
			require.Len(t, problems, len(c.want))
			for i, want := range c.want {
				assert.Regexp(t, want, problems[i])
			}
		})
	}
}

// recorder notes what Watch does to a test.
type recorder struct {
	testing.TB
	cleanup func()
	errors  []string
}

func (r *recorder) Cleanup(f func()) { r.cleanup = f }

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestWatchValidatesOnlyWithTheVariable(t *testing.T) {
	for dir, want := range map[string]int{"": 0, descriptionDir: 1} {
		t.Setenv(conform.DirVariable, dir)
		w, test := fixture.Start(t, fixture.Config()).Populate(), &recorder{TB: t}
		conform.Watch(test, w.Server)
		w.Want(422, "POST "+R+"/issues", `{}`)
		test.cleanup()
		assert.Len(t, test.errors, want)
	}
}

func TestMissingDescriptionNamesTheScript(t *testing.T) {
	_, err := conform.Load(t.TempDir())
	assert.ErrorContains(t, err, ".ci/tools/openapi.sh")
}
