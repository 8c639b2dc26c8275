//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// figures are what was measured at one size, in order.
type figures struct {
	names []string
	took  map[string]times
	peak  megabytes
}

func (f *figures) add(name string, took time.Duration) {
	if f.took == nil {
		f.took = map[string]times{}
	}
	if f.took[name] == nil {
		f.names = append(f.names, name)
	}
	f.took[name] = append(f.took[name], took)
}

func (f *figures) repeat(name string, samples int, do func()) {
	for range samples {
		f.add(name, timed(do))
	}
}

// compareGrowth adds the rows for a tenfold size. Nothing may cost more than ten times as much.
func compareGrowth(large figures, largeName string, small figures, smallName string) {
	for _, name := range large.names {
		compareTimes(largeName+": "+name, large.took[name], smallName, small.took[name], 10)
	}
	ratio := float64(large.peak / small.peak)
	table = append(table, row{
		what: largeName + ": the server's peak memory", ours: large.peak.String(), baseline: smallName + ": " + small.peak.String(),
		ratio: fmt.Sprintf("%.3f", ratio), target: "at most 10", missed: ratio > 10,
	})
}

// TestManyJobs fills the database with copies of two real jobs: nine that succeeded for each one that waits.
func TestManyJobs(t *testing.T) {
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish())})
	answered := w.Label()
	w.AwaitJob(1, job.Waiting)
	answered.Comment(w.Maintainer, "1")
	done := w.AwaitJob(1, job.Succeeded).ID
	w.Label()
	waiting := w.AwaitJob(2, job.Waiting).ID
	w.Stop()

	db, size := openDatabase(t, w), 0
	measure := func(jobs int) (f figures) {
		split := size + (jobs-size)*9/10
		multiply(t, w, done, size+1, split)
		multiply(t, w, waiting, split+1, jobs)
		size = jobs
		require.GreaterOrEqual(t, count(t, db, `SELECT COUNT(*) FROM jobs`), jobs)

		for range 3 {
			f.add("start-up", timed(w.Start))
			process(w.PID()).awaitQuiet(t)
			f.add("CPU for start-up and the first sweeps", process(w.PID()).cpu())
			w.Stop()
		}
		w.Start()
		server := process(w.PID())
		server.awaitQuiet(t)
		for range 3 {
			var issue *githubtest.Issue
			f.add("a label to its question", timed(func() { issue = w.Label(); w.AwaitComment(issue, e2e.Question) }))
			server.awaitQuiet(t)
		}
		pages := signIn(t, w)
		for _, page := range [][3]string{
			{"the list of jobs", "/", e2e.IssueTitle}, {"one repository's", "/?repository=acme/widgets", e2e.IssueTitle},
			{"a search that finds nothing", "/?q=absent", "absent"}, {"a job's page", "/jobs/" + done, e2e.IssueTitle},
			{"the audit trail", "/audit", "maintainer"}, {"insights", "/insights", "acme/widgets"},
			{"the workspaces", "/workspaces", waiting}, {"/metrics", "/metrics", `errand_jobs{state="waiting"}`},
		} {
			f.repeat(page[0], 5, func() { require.True(t, strings.Contains(pages.get(page[1]), page[2]), page[0]) })
		}
		f.repeat("errand jobs list", 3, func() { require.Contains(t, w.Must("jobs", "list"), e2e.IssueTitle) })
		f.peak = server.peak()
		w.Stop()
		f.add("200 turns of the queue", queueTurns(t, w, 200))
		return f
	}
	small := measure(1000)
	compareGrowth(measure(10_000), "10,000 jobs", small, "1,000")
	require.NotContains(t, w.ServerLog(), "ERROR")
}

// queueTurns wakes every job that has ended, as though of 20 repositories, and times some of their turns. A worker has
// nothing to do for such a job, so that is the queue's own time.
func queueTurns(t *testing.T, w *e2e.World, turns int) time.Duration {
	db := openDatabase(t, w)
	for _, statement := range []string{
		`INSERT INTO lanes (kind, name, epoch, river_id, run_at, share)
			SELECT 'job', id, id, (` + lastTicket + `) + rowid, created_us / 1000, rowid % 20 FROM jobs WHERE state = 'succeeded'`,
		`INSERT INTO river_job (id, kind, queue, max_attempts, args)
			SELECT river_id, 'lane', 'job', 25, jsonb_object('of', 'job', 'epoch', epoch) FROM lanes WHERE kind = 'job'`,
	} {
		_, err := db.Exec(statement)
		require.NoError(t, err)
	}
	const turn = `SELECT COALESCE(MAX(turn), 0) FROM turns WHERE kind = 'job'`
	await := func(target int) {
		require.Eventually(t, func() bool { return count(t, db, turn) >= target }, e2e.WaitLimit, 5*time.Millisecond)
	}
	before := count(t, db, turn)
	w.Start()
	await(before + turns)
	before = count(t, db, turn)
	took := timed(func() { await(before + turns) })
	w.Stop()
	_, err := db.Exec(`DELETE FROM lanes WHERE kind = 'job'; DELETE FROM river_job WHERE queue = 'job'`)
	require.NoError(t, err)
	return took
}

// TestLongIssues has ten people write on an issue before it is labelled.
func TestLongIssues(t *testing.T) {
	measure := func(comments int) (f figures) {
		w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(e2e.Ask(), e2e.Ask())})
		var people []*githubtest.User
		for n := range 10 {
			people = append(people, w.GitHub.CreateUser(fmt.Sprint("person", n), githubtest.RoleRead))
		}
		discuss := func() *githubtest.Issue {
			issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
			for n := range comments {
				issue.Comment(people[n%len(people)], fmt.Sprintf("Remark %d. %s", n, strings.Repeat("I see this too. ", 10)))
			}
			return issue
		}
		issues := []*githubtest.Issue{discuss(), discuss(), discuss()}
		w.Start()
		for n, issue := range issues {
			toModel := func(act func()) time.Duration {
				process(w.PID()).awaitQuiet(t)
				asked := len(w.Model.Requests())
				defer w.AwaitJob(n+1, job.Waiting)
				return timed(func() {
					act()
					require.Eventually(t, func() bool { return len(w.Model.Requests()) > asked }, e2e.WaitLimit, time.Millisecond)
				})
			}
			f.add("a label to the model", toModel(func() { issue.Label(w.Maintainer, "errand") }))
			told := w.Model.Requests()[len(w.Model.Requests())-1]
			require.True(t, told.Contains("Remark 0.") && told.Contains(fmt.Sprintf("Remark %d.", comments-1)))
			f.add("a reply to the model", toModel(func() { issue.Comment(w.Maintainer, "1") }))
		}
		f.peak = process(w.PID()).peak()
		w.Stop()

		// A poll reads the last two minutes again, so each of these rounds meets all of one issue's comments.
		w.GitHub.SetWebhookURL("")
		w.Configure("github: {mode: poll, poll_interval: 1s}")
		time.Sleep(time.Second) // nothing from before the first poll's second is read
		w.Start()
		w.GitHub.SetWebhookURL("")
		discuss()
		awaitRounds(w, 2)
		server := process(w.PID())
		for range 3 {
			before := server.cpu()
			awaitRounds(w, 1)
			f.add("CPU for a poll", server.cpu()-before)
		}
		require.GreaterOrEqual(t, count(t, openDatabase(t, w), `SELECT COUNT(*) FROM mail WHERE key LIKE 'commented %' AND box = 'inbox'`), comments)
		f.peak = max(f.peak, server.peak())
		w.Stop()
		return f
	}
	small := measure(100)
	compareGrowth(measure(1000), "1,000 comments", small, "100")
}

// awaitRounds returns as a later round of polling begins.
func awaitRounds(w *e2e.World, rounds int) {
	const first = "GET /app/installations"
	target := w.Count(first) + rounds
	w.Await("a round of polling", func() bool { return w.Count(first) >= target })
}

// browser is the operator's, signed in to the dashboard.
type browser struct {
	w      *e2e.World
	client *http.Client
}

func signIn(t *testing.T, w *e2e.World) browser {
	secret, err := w.Records().NewSignInLink(t.Context())
	require.NoError(t, err)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	b := browser{w, &http.Client{Jar: jar}}
	b.read(b.client.PostForm(w.URL+"/auth/link", url.Values{"token": {secret}}))
	return b
}

func (b browser) get(path string) string { return b.read(b.client.Get(b.w.URL + path)) }

func (b browser) read(reply *http.Response, err error) string {
	require.NoError(b.w.T, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(b.w.T, err)
	require.Equal(b.w.T, http.StatusOK, reply.StatusCode, "%s", text)
	return string(text)
}
