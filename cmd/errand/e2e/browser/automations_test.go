//go:build slow

package browser

import (
	"regexp"
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAutomationsAreSeenAndSteered(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + `automations:
  weekly: {on: schedule, cron: "7 3 29 2 *", do: fix, prompt: "Mend a bug."}
  prove: {on: pull_request, do: check}
  odd: {on: "<b>", do: check}
`}}})
	w.Await("the automations to be read", func() bool { return len(w.Repo.Issues()) > 0 })
	b := open(t)
	b.visit(regexp.MustCompile(`http://\S+`).FindString(w.Must("dashboard", "--url", w.URL)))
	b.press("button.primary")
	b.press("nav a[href='/automations']")
	b.see(".notice", `"<b>"`)
	b.press("tbody button")
	w.AwaitJob(1, job.Succeeded)
	b.press("tbody button[formaction$=pause]")
	b.see("tbody", "Paused by the operator")
	b.see("tbody", "0 of 1 merged")
	b.inspect("automations")
	b.press("tbody button[formaction$=resume]")
	b.see("tbody", "Feb")
	b.press("tbody a")
	b.see("#state", "proven")
	b.inspect("automated-job")
}
