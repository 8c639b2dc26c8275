//go:build slow

package pulls

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func note(name string) []modeltest.Reply {
	return []modeltest.Reply{modeltest.WriteFile(name+".md", "About "+name+"\n"), modeltest.Finish("Describe "+name, "It had no page.")}
}

// soon is a cron line for one minute, far enough off for a busy server to have read it.
func soon() (string, time.Time) {
	at := time.Now().UTC().Add(100 * time.Second).Truncate(time.Minute)
	return at.Format("4 15 2 1 *"), at
}

func TestAScheduleFiresOnceAfterDowntime(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		cron, at := soon()
		s.push(s.Maintainer, "main", files{policyFile: automations(`weekly: {on: schedule, cron: "` + cron + `", do: fix, prompt: "Mend a bug."}`)})
		s.read(1)
		require.Equal(t, at, s.listed().Automations[0].NextRun)
		s.Settle()
		s.Stop()
		s.Await("the time to pass", func() bool { return time.Now().After(at) })

		// This stands for the socket that systemd holds for a server which has exited when idle.
		socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		defer socket.Close()
		s.Configure("listen: " + socket.Addr().String())
		s.Must("wake")
		require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
		woken, err := socket.Accept()
		require.NoError(t, err)
		require.NoError(t, woken.Close())
		s.Configure("")

		s.will(e2e.Fix()...)
		s.Start()
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "Mend a bug.")
		s.proved(s.Pull(), "proven")
		s.Kill()
		s.Start()
		s.quiet()
		require.Greater(t, s.listed().Automations[0].NextRun.Year(), at.Year())

		// People steer the pull request like any other.
		s.willWrite("README.md", "Sums")
		s.Pull().Comment(s.Maintainer, "/errand say so in the README")
		s.ends(job.Succeeded)
		require.NoError(t, s.Pull().Merge(s.Maintainer))
		s.quiet()
		listed := s.listed().Automations[0]
		require.Equal(t, []int{1, 1, 1, 1}, []int{listed.Runs, listed.Succeeded, listed.Opened, listed.Merged})
		require.Positive(t, listed.SpendUSD)
		require.Empty(t, s.Repo.Issues())
	})
}

func TestReviewersAreNotFlooded(t *testing.T) {
	t.Parallel()
	options := automated(`tidy: {` + rarely + `, do: enhance, prompt: "Tidy up."}`)
	options.Repo.Files[policyFile] += "max_open_pull_requests: 2\n"
	s := newScene(t, options)
	s.read(1)
	s.run("tidy", job.Succeeded, modeltest.Finish("Nothing", "All is tidy."))
	require.NotContains(t, s.git("for-each-ref"), "errand")

	s.run("tidy", job.Succeeded, e2e.Fix()...)
	first := s.Pull()
	otherTest := modeltest.WriteFile("sum.sh", "echo  $(($1+$2))\n").And(modeltest.WriteFile("test/other.sh", e2e.SumTest))
	require.Equal(t, job.Repeated, s.run("tidy", job.Cancelled, otherTest, e2e.Finish()).Reason)
	require.Contains(t, s.told(), "#1 (open): Fix the sum")
	first.Close(s.Maintainer)
	s.Settle()
	require.Equal(t, job.Repeated, s.run("tidy", job.Cancelled, e2e.Fix()...).Reason)
	s.propose(s.Maintainer, "mine", files{"mine.md": "About mine\n"})
	require.Equal(t, job.Repeated, s.run("tidy", job.Cancelled, note("mine")...).Reason)

	s.run("tidy", job.Succeeded, note("one")...)
	s.run("tidy", job.Succeeded, note("two")...)
	s.review(s.newest(), s.Stranger, githubtest.Approve, "Fine.")
	s.Settle()
	s.Must("automations", "run", "tidy")
	s.quiet()
	require.Contains(t, s.listed().Automations[0].Skipped, "max_open_pull_requests is 2")
	s.review(s.newest(), s.Maintainer, githubtest.Approve, "Fine.")
	s.Settle()
	s.run("tidy", job.Succeeded, note("three")...)
	require.Empty(t, s.listed().Automations[0].Skipped)
	require.Empty(t, s.Repo.Issues())
}

func TestAScheduledJobSpeaksInAnIssueOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newScene(t, automated(`tidy: {`+rarely+`, do: fix, prompt: "Mend a bug."}`, `digest: {`+rarely+`, do: ask, prompt: "What is untested?"}`,
		`hunt: {`+rarely+`, do: reproduce, prompt: "Find a bug."}`))
	s.read(3)
	s.run("digest", job.Succeeded, modeltest.Finish(job.NothingToReport, "Nothing."))
	require.Empty(t, s.Repo.Issues())
	s.run("digest", job.Succeeded, modeltest.Finish("Answer", "The sum is."))
	s.AwaitComment(s.Repo.Issues()[0], "The sum is.")

	s.run("hunt", job.Succeeded, modeltest.WriteFile("test/zero.sh", "sh sum.sh 0 0\n"), modeltest.Finish("A test", "It passes."))
	require.NotContains(t, s.git("for-each-ref"), "errand")

	s.will(e2e.Fix(e2e.Ask())...)
	s.Must("automations", "run", "acme/widgets", "tidy")
	s.AwaitJob(4, job.Waiting)
	issue := s.Repo.Issues()[1]
	require.NotContains(t, s.AwaitComment(issue, e2e.Question).Body, "@")
	issue.Comment(s.Maintainer, "1")
	s.ends(job.Succeeded)
	require.Contains(t, s.proved(s.Pull(), "proven").Body, "Closes #2")
}

func TestAnAutomationPausesItselfAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, automated(`desk: {on: issue, do: ask}`))
	open := func() { s.Repo.OpenIssue(s.Maintainer, "A question", "") }
	for _, state := range []job.State{job.Failed, job.Failed, job.Succeeded, job.Failed, job.Failed, job.Failed} {
		require.Len(t, s.Repo.Issues(), s.ended)
		if state == job.Succeeded {
			s.will(modeltest.Finish("Answer", "Yes."))
		}
		open()
		s.ends(state)
	}
	open()
	s.quiet()
	require.Len(t, s.Repo.Issues(), 8)
	require.Equal(t, "Errand has paused the automation desk", s.Repo.Issues()[6].View().Title)
	require.Empty(t, s.Repo.Issues()[5].Comments())
	require.Contains(t, s.Must("automations", "list"), "paused after failures")

	s.Must("automations", "resume", "desk")
	open()
	s.ends(job.Failed)
	s.Settle()
	require.Empty(t, s.listed().Automations[0].PausedBy, "the count begins again")
	s.Must("automations", "pause", "desk")
	s.push(s.Maintainer, "main", files{policyFile: automations(`desk: {on: issue, do: reproduce}`)})
	open()
	s.quiet()
}

func TestAutomationsNeitherSpendPeoplesBudgetNorTakeTheirWorkers(t *testing.T) {
	t.Parallel()
	options := automated(`tidy: {`+rarely+`, do: enhance, prompt: "Tidy up."}`, prove)
	options.Settings = "workers: 1\nlimits: {automation_day_usd: 0.000001}"
	s := newScene(t, options)
	s.read(2)
	s.will(modeltest.WriteFile("one.md", "One\n"))
	s.Must("automations", "run", "tidy")
	s.AwaitJob(1, job.Waiting)
	sleeper := e2e.NewSleeper()
	slow := s.propose(s.Maintainer, "slow", files{"test/slow.sh": sleeper.String() + "\n"})
	s.Await("the slow test", sleeper.Running)

	s.mu.Lock()
	s.queue = e2e.Fix()
	s.mu.Unlock()
	s.Label()
	s.AwaitJob(3, job.Succeeded)
	require.Len(t, s.Repo.Issues(), 1, "a wait that ends by itself is not announced")
	slow.Close(s.Maintainer)
	require.Equal(t, job.PullClosed, s.AwaitJob(2, job.Cancelled).Reason)
}

func TestAnOrganisationSetsItOnce(t *testing.T) {
	options := e2e.Options{Stopped: true, Repo: githubtest.RepoOptions{Files: files{policyFile: "labels: [ours]\n"}}}
	inBothModes(t, options, func(t *testing.T, s *scene) {
		shared := automations(`tidy: {`+rarely+`, do: fix, prompt: "Mend a bug."}`, "odd: {on: schedul, do: fix}") + "labels: [theirs]\n"
		organisation := s.CreateRepo("acme/.github", githubtest.RepoOptions{Private: true, Files: files{
			"errand.yml": shared, "AGENTS.md": "Acme spells colour with a u.\n",
			".github/skills/release/SKILL.md": "---\nname: release\ndescription: How Acme cuts a release.\n---\nTag it.\n",
		}})
		s.CreateRepo("acme/public", githubtest.RepoOptions{})
		s.CreateRepo("acme/apart", githubtest.RepoOptions{Private: true, Files: files{policyFile: "automations: {tidy: off}\n"}})
		s.Start()
		s.read(1)
		s.run("tidy", job.Succeeded, e2e.Fix()...)
		system := s.Model.Requests()[0].System + s.told()
		require.Contains(t, system, "Acme spells colour with a u.")
		require.Contains(t, system, "How Acme cuts a release.")
		view := s.proved(s.Pull(), "proven")
		require.Equal(t, []string{"ours"}, view.Labels)
		statement, _ := s.Proof(s.Repo, view.HeadSHA)
		require.Equal(t, "acme/.github@"+organisation.Resolve("main"), statement.Policy.Organisation)
		require.Equal(t, organisation.Resolve("main"), statement.Job.Automation.Commit)

		_, err := organisation.Push(s.Maintainer, githubtest.Commit{Files: files{"errand.yml": "# Ours\n" + automations("odd: {on: schedul, do: fix}")}})
		require.NoError(t, err)
		s.read(0)
		s.Settle()
		require.Empty(t, s.Repo.Issues())
		require.Len(t, organisation.Issues(), 1)
		require.Contains(t, organisation.Issues()[0].View().Body, "errand.yml:5: ")
		require.Contains(t, s.Must("automations", "list"), "Refused in acme/.github: errand.yml:5: ")
	})
}

func TestIdlePollingWithAutomationsCostsNoQuota(t *testing.T) {
	t.Parallel()
	options := automated(prove, "triage: {on: issue, labels: [bug], do: reproduce}", "green: {on: ci_failure, do: fix}",
		`bumps: {on: ci_failure, authors: ["dependabot[bot]"], do: fix}`, `tidy: {`+rarely+`, do: fix, prompt: "Tidy up."}`)
	options.Poll = true
	s := newScene(t, options)
	s.CreateRepo("acme/.github", githubtest.RepoOptions{Files: files{"errand.yml": e2e.Policy}})
	s.propose(s.GitHub.CreateBot("dependabot"), "bump", files{"VERSION": "2\n"})
	s.propose(s.Maintainer, "mine", mended)
	s.ends(job.Succeeded)
	s.quiet()
	s.quiet()
	from := len(s.GitHub.Requests())
	s.quiet()
	s.quiet()
	for _, request := range s.GitHub.Requests()[from:] {
		if request.Route != "GET /app/installations" { // read in full whenever the App's own credential is renewed
			require.Equal(t, http.StatusNotModified, request.Status, "%s %s", request.Method, request.Path)
		}
	}
}

func TestFiftyRepositoriesAndTwentyKills(t *testing.T) {
	t.Parallel()
	subject := regexp.MustCompile(`Describe (\w+)\.`)
	needsNone := regexp.MustCompile(`acme/repo-\d*[13579]\b`)
	w := e2e.New(t, e2e.Options{Stopped: true, Script: func(c modeltest.Conversation) modeltest.Reply {
		if needsNone.MatchString(c.System + c.Text()) {
			return modeltest.Finish("Nothing", "It is described.")
		}
		return note(subject.FindStringSubmatch(c.Text())[1])[min(c.Turns(), 1)]
	}})
	want := map[*githubtest.Repo]int{}
	for i := range 50 {
		want[w.CreateRepo(fmt.Sprint("acme/repo-", i), githubtest.RepoOptions{})] = 1 - i%2
	}
	organisation := w.CreateRepo("acme/.github", githubtest.RepoOptions{})
	w.Start()
	w.Await("every repository to be surveyed", func() bool { return w.Count("GET /repos/{owner}/{repo}/git/blobs/{file_sha}") >= 52 })
	cron, at := soon()
	entry := func(name string) string {
		return fmt.Sprintf(`%s: {on: schedule, cron: "%s", do: enhance, prompt: "Describe %[1]s."}`, name, cron)
	}
	_, err := organisation.Push(w.Maintainer, githubtest.Commit{Files: files{"errand.yml": automations(entry("all"))}})
	require.NoError(t, err)
	// This one has four automations that all fire together, and room for two pull requests.
	crowded := automations(entry("one"), entry("two"), entry("three")) + "max_open_pull_requests: 2\n"
	_, err = w.Repo.Push(w.Maintainer, githubtest.Commit{Files: files{policyFile: crowded}})
	require.NoError(t, err)
	want[w.Repo] = 2
	w.Await("the automations to be read", func() bool {
		all, err := w.Records().Automations(t.Context(), "")
		return err == nil && len(all.Automations) == 54
	})
	w.Await("the time", func() bool { return time.Now().After(at) })

	isIdle := func() bool {
		due, err := w.Records().Due(t.Context(), time.Now().Add(time.Hour))
		return err == nil && !due
	}
	random := rand.New(rand.NewPCG(20, 50))
	for range 20 {
		next := len(w.GitHub.Requests()) + 10 + random.IntN(50)
		w.Await("some progress", func() bool { return len(w.GitHub.Requests()) >= next || isIdle() })
		w.Kill()
		w.Start()
	}
	w.Await("every job to end", isIdle)
	all, err := w.Records().Automations(t.Context(), "")
	require.NoError(t, err)
	succeeded := 0
	for _, one := range all.Automations {
		require.Equal(t, one.Runs, one.Succeeded, "%+v", one)
		require.LessOrEqual(t, one.Runs, 1)
		succeeded += one.Succeeded
	}
	require.Equal(t, 52, succeeded)
	for repo, pulls := range want {
		require.Len(t, repo.Pulls(), pulls, repo.FullName())
		require.Empty(t, repo.Issues())
	}
}
