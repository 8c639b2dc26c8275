//go:build slow

package interfaces

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// The jobs here span both repositories.
var both = []string{"acme/widgets", "acme/gadgets"}

// allowed is the permission table as its users know it.
var allowed = map[string]bool{
	job.Operator: true,
	"maintainer": true,  // can write to both
	"neighbour":  false, // can write only to the one with the issue
	"stranger":   false, // can read both
	"leaver":     false, // could write to both when they were let in
}

// list is not in the table: it is seeing, by another route.
const list command.Action = "list jobs"

// visit tries an action on a job, and reports whether the entry point said yes.
type visit func(action command.Action, id string) bool

// entryPoint is one way in. To test another, add it to entryPoints.
type entryPoint struct {
	// admits are the people who have a way to use it, and lacks the actions that it does not offer.
	admits []string
	lacks  []command.Action
	open   func(w *e2e.World, user *githubtest.User) visit
}

var (
	operator = []string{job.Operator}
	users    = []string{"maintainer", "neighbour", "stranger", "leaver"}
	// forPeople are kept from assistants.
	forPeople = []command.Action{command.ToGrant, command.ToContinue, command.ToUndo}
)

var entryPoints = map[string]entryPoint{
	"command line": {operator, nil, commandLine},
	"HTTP API":     {users, nil, httpAPI},
	"MCP on stdio": {operator, forPeople, func(w *e2e.World, _ *githubtest.User) visit { return tools(overStdio(w)) }},
	"MCP over HTTP": {users, forPeople, func(w *e2e.World, user *githubtest.User) visit {
		return tools(overHTTP(w, tokenFor(w, user.Login)))
	}},
	"MCP relayed": {users, forPeople, func(w *e2e.World, user *githubtest.User) visit {
		return tools(overRelay(w, tokenFor(w, user.Login)))
	}},
	"dashboard": {users, []command.Action{command.ToSubmit}, dashboard},
	// Who can read an issue is for GitHub to decide. The commands about memory are tested with it.
	"comments": {users, []command.Action{command.ToSee, list, command.ToReadNotes, command.ToForget}, comments},
}

func TestEveryInterfaceKeepsToThePermissionTable(t *testing.T) {
	t.Parallel()
	for name, entryPoint := range entryPoints {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			walkThrough(t, entryPoint)
		})
	}
}

func walkThrough(t *testing.T, entryPoint entryPoint) {
	w := e2e.New(t, e2e.Options{Stopped: true, Script: func(modeltest.Conversation) modeltest.Reply { return e2e.Mend().And(e2e.Ask()) }})
	startWithSignIn(w)
	gadgets := w.CreateRepo("acme/gadgets", githubtest.RepoOptions{Private: true})
	people := map[string]*githubtest.User{"maintainer": w.Maintainer, "stranger": w.Stranger}
	for _, login := range []string{"neighbour", "leaver"} {
		people[login] = w.GitHub.CreateUser(login, githubtest.RoleWrite)
	}
	gadgets.SetRole(people["neighbour"], githubtest.RoleRead)
	visits := map[string]visit{}
	for _, login := range entryPoint.admits {
		visits[login] = entryPoint.open(w, people[login])
	}
	insider, id := entryPoint.admits[0], ""

	// try has each outsider try an action, which must change nothing, and then the insider.
	try := func(action command.Action, recordedAs string) {
		t.Helper()
		if slices.Contains(entryPoint.lacks, action) {
			return
		}
		before := deeds(w)
		for _, login := range entryPoint.admits[1:] {
			require.Equal(t, allowed[login], visits[login](action, id), "may %s %s?", login, action)
			require.Equal(t, before, deeds(w), "%s tried to %s", login, action)
		}
		require.Equal(t, allowed[insider], visits[insider](action, id), "may %s %s?", insider, action)
		if recordedAs != "" {
			require.Contains(t, deeds(w)[len(before):], insider+" "+recordedAs)
		}
	}

	w.GitHub.CreateUser("leaver", githubtest.RoleRead)
	try(command.ToSubmit, "requested")
	if len(w.Jobs()) == 0 {
		require.True(t, comments(w, w.Maintainer)(command.ToSubmit, ""))
	}
	id = w.AwaitJob(1, job.Waiting).ID
	issues := w.Repo.Issues()
	issue := issues[len(issues)-1]
	try(command.ToSee, "")
	try(list, "")
	try(command.ToUndo, "undone")
	try(command.ToGrant, "granted")
	try(command.ToAnswer, "resumed")
	w.AwaitJob(1, job.Waiting)
	require.Contains(t, strings.Join(edits(w), "\n"), "Decimals too", "the answer is shown on the issue")
	try(command.ToContinue, "resumed")
	w.AwaitJob(1, job.Waiting)
	try(command.ToCancel, "cancelled")
	w.AwaitJob(1, job.Cancelled)
	require.Contains(t, w.AwaitComment(issue, "Cancelled by").Body, strings.Trim(insider, "()"))
	try(command.ToRetry, "retried")
	require.Equal(t, insider, w.AwaitJob(2, job.Waiting).Requester)

	gadgets.OpenIssue(w.Maintainer, "Style", "").Comment(w.Maintainer, "/errand remember Use tabs.")
	w.Settle()
	notes := func() []jobs.Note {
		all, err := w.Records().Notes(t.Context(), "")
		require.NoError(t, err)
		return all
	}
	id = notes()[0].ID
	try(command.ToReadNotes, "")
	try(command.ToForget, "")
	require.Equal(t, slices.Contains(entryPoint.lacks, command.ToForget), len(notes()) == 1)
}

// deeds returns who did what to every job, oldest first, but for Errand's replies.
func deeds(w *e2e.World) (all []string) {
	for _, one := range slices.Backward(w.Jobs()) {
		events, err := w.Records().Events(w.T.Context(), one.ID)
		require.NoError(w.T, err)
		for _, event := range events {
			if event.Action != "replied" {
				all = append(all, event.Actor+" "+event.Action)
			}
		}
	}
	return all
}

// edits returns what the status comments have said of answers.
func edits(w *e2e.World) (texts []string) {
	for _, request := range w.GitHub.Requests() {
		if body := string(request.Body); strings.Contains(body, "as the answer") {
			texts = append(texts, body)
		}
	}
	return texts
}

func commandLine(w *e2e.World, _ *githubtest.User) visit {
	return func(action command.Action, id string) bool {
		switch action {
		case command.ToReadNotes:
			return strings.Contains(w.Must("memory", "list", both[1]), id)
		case command.ToForget:
			return w.Errand("memory", "forget", id).Code == 0
		}
		output := w.Errand(append([]string{"jobs"}, map[command.Action][]string{
			command.ToSubmit: {"submit", e2e.IssueTitle, "--repo", strings.Join(both, ","), "--accept", "It prints 4", "--reproduce", e2e.IssueBody},
			command.ToSee:    {"show", id}, list: {"list"}, command.ToGrant: {"continue", id, "--budget", "12"},
			command.ToAnswer: {"answer", id, "2"}, command.ToContinue: {"continue", id}, command.ToCancel: {"cancel", id}, command.ToRetry: {"retry", id},
			command.ToUndo: {"undo", id},
		}[action]...)...)
		return output.Code == 0 && (action != list || strings.Contains(output.Stdout, id))
	}
}

func httpAPI(w *e2e.World, user *githubtest.User) visit {
	api := newAPIClient(w, tokenFor(w, user.Login))
	return func(action command.Action, id string) bool {
		if action == list {
			return strings.Contains(string(api.want(http.StatusOK, "GET", "/jobs", nil)), id)
		}
		path, refusal := "/jobs/"+id, http.StatusNotFound
		var got reply
		switch action {
		case command.ToReadNotes:
			return strings.Contains(string(api.want(http.StatusOK, "GET", "/memory", nil)), id)
		case command.ToForget:
			got = api.call("POST", "/memory/"+id+"/forget", nil)
		case command.ToSubmit:
			got, refusal = api.call("POST", "/jobs", request(e2e.IssueTitle, both...)), http.StatusForbidden
		case command.ToSee:
			got = api.call("GET", path, nil)
			for _, part := range []string{"/events", "/log"} {
				api.want(got.status, "GET", path+part, nil)
			}
		case command.ToGrant:
			got = api.call("POST", path+"/grant", object{"budget_usd": 12})
		case command.ToAnswer:
			got = api.call("POST", path+"/answer", object{"text": "2"})
		case command.ToUndo:
			got = api.call("POST", path+"/undo", object{})
		case command.ToRetry:
			got = api.call("POST", path+"/retry", object{})
		default:
			got = api.call("POST", path+map[command.Action]string{command.ToContinue: "/continue", command.ToCancel: "/cancel"}[action], nil)
		}
		require.Contains(w.T, []int{http.StatusOK, http.StatusCreated, refusal}, got.status, "%s", got.body)
		return got.status != refusal
	}
}

func tools(a assistant) visit {
	return func(action command.Action, id string) bool {
		var arguments any = object{"id": id}
		switch action {
		case list:
			return strings.Contains(fmt.Sprint(use[object](a, "list_jobs", nil)), id)
		case command.ToReadNotes:
			return strings.Contains(fmt.Sprint(use[object](a, "list_notes", object{"repository": both[1]})), id)
		case command.ToSubmit:
			arguments = request(e2e.IssueTitle, both...)
		case command.ToAnswer:
			arguments = object{"id": id, "answer": "2"}
		}
		text, ok := a.try(map[command.Action]string{
			command.ToSubmit: "submit_job", command.ToSee: "get_job", command.ToAnswer: "answer_job", command.ToCancel: "cancel_job", command.ToRetry: "retry_job",
			command.ToForget: "forget_note",
		}[action], arguments)
		require.True(a.t, ok || strings.Contains(text, "write access"), text)
		return ok
	}
}

// comments says yes by reacting to the comment.
func comments(w *e2e.World, user *githubtest.User) visit {
	const react = "POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions"
	return func(action command.Action, _ string) bool {
		if action == command.ToSubmit {
			w.Repo.OpenIssue(user, e2e.IssueTitle, "### Repositories\n\n"+strings.Join(both, "\n"))
		}
		issues, reactions := w.Repo.Issues(), w.Count(react)
		issues[len(issues)-1].Comment(user, map[command.Action]string{
			command.ToSubmit: "/errand fix it", command.ToGrant: "/errand budget 12", command.ToAnswer: "2",
			command.ToContinue: "/errand continue", command.ToCancel: "/errand cancel", command.ToRetry: "/errand retry", command.ToUndo: "/errand undo",
		}[action])
		w.Settle()
		return w.Count(react) > reactions
	}
}
