package dashboard_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

var (
	jobPages  = []string{"", "/log", "/log.txt", "/news", "/conversation", "/diff", "/diff?of=thread", "/history", "/resources"}
	jobForms  = []string{"/answer", "/continue", "/revise", "/grant", "/cancel", "/retry"}
	listings  = []string{"/", "/insights", "/audit", "/audit.jsonl"}
	olderLink = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

func TestPeopleSeeOnlyWhatTheyCanWriteTo(t *testing.T) {
	s := newTestServer(t, loopback)
	own := s.submit("Open work", "acme/widgets")
	hidden := []string{s.submit("Hidden work", "acme/vault"), s.submit("Hidden in part", "acme/widgets", "acme/vault")}
	nobody, maintainer, operator := s.browser(), s.asMaintainer(), s.asOperator()

	for _, path := range listings {
		assert.Equal(t, http.StatusSeeOther, nobody.get(path).Code, path)
		assert.Contains(t, operator.get(path).text, "acme/vault", path)
		seen := maintainer.get(path).text
		assert.Contains(t, seen, "acme/widgets", path)
		assert.NotRegexp(t, `vault|Hidden|signed in|`+hidden[1][len("/jobs/"):], seen, path)
	}
	assert.Empty(t, maintainer.get("/audit.jsonl?repository=acme/vault").text)
	for _, page := range jobPages {
		assert.Equal(t, http.StatusSeeOther, nobody.get(own+page).Code, page)
		assert.Equal(t, http.StatusOK, maintainer.get(own+page).Code, page)
		for _, other := range hidden {
			assert.Equal(t, http.StatusNotFound, maintainer.get(other+page).Code, page)
			assert.Equal(t, http.StatusOK, operator.get(other+page).Code, page)
		}
	}
	for _, form := range jobForms {
		assert.Equal(t, http.StatusUnauthorized, nobody.send("POST", own+form, nil).Code, form)
		assert.Equal(t, http.StatusNotFound, maintainer.post(hidden[0]+form).Code, form)
	}

	assert.NotContains(t, maintainer.get("/").text, "/pause")
	assert.Equal(t, http.StatusForbidden, maintainer.post("/pause").Code)
	assert.Equal(t, http.StatusSeeOther, operator.post("/pause").Code)
	assert.Equal(t, http.StatusForbidden, maintainer.post("/resume").Code)
	assert.Contains(t, maintainer.get("/").text, "New work is paused")

	s.widgets.SetRole(s.github.CreateUser("maintainer", githubtest.RoleRead), githubtest.RoleRead)
	assert.Equal(t, http.StatusNotFound, maintainer.post(own+"/cancel").Code)
	assert.Equal(t, job.Queued, s.state(own))
}

func TestFormsFromElsewhereDoNothing(t *testing.T) {
	s := newTestServer(t, loopback)
	page, v := s.submit("Open work", "acme/widgets"), s.asOperator()
	valid := url.Values{"csrf": {v.token()}}
	paths := []string{"/pause", "/resume", "/auth/sign-out"}
	for _, form := range jobForms {
		paths = append(paths, page+form)
	}
	another := url.Values{"csrf": {s.asOperator().token()}}
	for _, path := range paths {
		for why, refused := range map[string]reply{
			"no token":          v.send("POST", path, nil),
			"another's token":   v.send("POST", path, another),
			"another site":      v.send("POST", path, valid, "Sec-Fetch-Site", "cross-site"),
			"another port":      v.send("POST", path, valid, "Sec-Fetch-Site", "same-site"),
			"an older browser":  v.send("POST", path, valid, "Origin", "http://127.0.0.1:1"),
			"a token in a link": v.send("POST", path+"?"+valid.Encode(), nil),
		} {
			assert.Equal(t, http.StatusForbidden, refused.Code, "%s with %s", path, why)
		}
		assert.Equal(t, http.StatusMethodNotAllowed, v.get(path).Code, path)
	}
	require.Equal(t, job.Queued, s.state(page))
	require.Equal(t, page, v.send("POST", page+"/cancel", valid, "Origin", loopback).location)
	require.Equal(t, job.Cancelled, s.state(page))
}

func TestPeoplesTextStaysText(t *testing.T) {
	const text = `"></textarea></title><script>alert(1)</script>`
	s := newTestServer(t, loopback)
	page, v := s.submit(text, "acme/widgets"), s.asMaintainer()
	_, err := s.operator().Do(t.Context(), strings.TrimPrefix(page, "/jobs/"), command.Instruct{Text: text})
	require.NoError(t, err)
	stale := v.post(page+"/answer", "text", text, "wait", "an earlier one")
	assert.Equal(t, http.StatusConflict, stale.Code)
	query := url.QueryEscape(text)
	for i, shown := range []reply{
		stale, v.get("/"), v.get(page), v.get("/audit"), v.get("/?q=" + query), v.get("/?state=" + query),
		v.get("/audit?person=" + query), v.get("/jobs/" + query),
	} {
		assert.NotContains(t, shown.text, "<script>alert", i)
		assert.Contains(t, shown.text, "&lt;script&gt;alert(1)", i)
		assert.Contains(t, shown.Header().Get("Content-Security-Policy"), "default-src 'none'", i)
	}
	for _, path := range []string{"/?cursor=x", "/audit?cursor=x", "/insights?days=x", page + "/news?from=x", page + "/diff?from=x", page + "/conversation?from=-1", "/?q=%zz"} {
		assert.Equal(t, http.StatusBadRequest, v.get(path).Code, path)
	}
}

func TestPagesAndTheExportLoseNothing(t *testing.T) {
	s := newTestServer(t, loopback)
	v, page := s.asOperator(), s.submit("Open work", "acme/widgets")
	const retries = 26
	for range retries {
		v.post(page + "/cancel")
		page = v.post(page + "/retry").location
	}
	count := func(path, mark string) (total, pages int) {
		for ; path != ""; pages++ {
			text := v.get(path).text
			total, path = total+strings.Count(text, mark), ""
			if older := olderLink.FindStringSubmatch(text); older != nil {
				path = html.UnescapeString(older[1])
			}
		}
		return total, pages
	}
	for path, want := range map[string][2]int{
		"/": {retries + 1, 2}, "/?state=cancelled": {retries, 2}, "/?state=queued&q=open": {1, 1}, "/?kind=fix": {0, 1},
	} {
		total, pages := count(path, `class="title"`)
		assert.Equal(t, want, [2]int{total, pages}, path)
	}

	for i := range 500 { // more than one read of the export's
		require.NoError(t, s.operator().SetPaused(t.Context(), i%2 == 0))
	}
	actions, lines := map[string]int{}, 0
	for line := range strings.Lines(v.get("/audit.jsonl").text) {
		var entry struct {
			Action       string   `json:"action"`
			Repositories []string `json:"repositories"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		actions[fmt.Sprint(entry.Action, entry.Repositories)]++
		lines++
	}
	assert.Equal(t, 250, actions["paused[]"])
	assert.Equal(t, retries, actions["retried[acme/widgets]"])
	assert.Equal(t, 1, actions["signed in[]"])
	total, _ := count("/audit", `class="what"`)
	assert.Equal(t, lines, total)
}

func TestADoubleClickReportsNoFailure(t *testing.T) {
	s := newTestServer(t, loopback)
	page, v, other := s.submit("Open work", "acme/widgets"), s.asOperator(), s.asMaintainer()
	form := url.Values{"csrf": {v.token()}}
	for range 2 {
		assert.Equal(t, page, v.post(page+"/cancel").location)
	}
	assert.Equal(t, http.StatusConflict, other.post(page+"/cancel").Code, "someone else is told that they came too late")

	var clicks sync.WaitGroup
	var retries [2]string
	for i := range retries {
		clicks.Go(func() { retries[i] = v.send(http.MethodPost, page+"/retry", form).location })
	}
	clicks.Wait()
	require.Equal(t, retries[0], retries[1])
	assert.Equal(t, job.Queued, s.state(retries[0]))
	assert.Contains(t, v.get(page).text, `rel="next" href="`+retries[0])
	assert.Contains(t, v.get(retries[0]).text, `rel="prev" href="`+page)

	link := url.Values{"token": {s.link()}}
	for range 2 {
		assert.Equal(t, "/auth/sign-in", v.send(http.MethodPost, "/auth/sign-out", form).location)
	}
	for range 2 {
		assert.Equal(t, "/", v.send(http.MethodPost, "/auth/link", link).location)
	}
}

func TestTheOperatorIsFoundByTheNameThatIsShown(t *testing.T) {
	s := newTestServer(t, loopback)
	page, v := s.submit("Open work", "acme/widgets"), s.asOperator()
	for _, path := range []string{"/?q=the+operator", "/?q=Operator+open", "/?person=The+operator", "/audit?person=the+operator"} {
		assert.Contains(t, v.get(path).text, `href="`+page, path)
	}
	assert.NotContains(t, v.get("/?q=maintainer").text, `href="`+page)
	assert.Contains(t, v.get("/audit.jsonl?person=the+operator").text, "requested")
}
