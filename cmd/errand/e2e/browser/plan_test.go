//go:build slow

package browser

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestJobsWithNoVerdictReadWell(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		switch {
		case c.Contains("Add a test too"):
			return modeltest.Finish("Mend and test the sum", "- [ ] Drop the extra one\n- [ ] Test two and two")
		case c.Contains("Where does it add?"):
			return modeltest.Finish("In sum.sh", "It adds in `sum.sh`, and nowhere else.")
		}
		return modeltest.Finish("Mend the sum", "- [ ] Drop the extra one")
	}})
	w.Repo.OpenIssue(w.Maintainer, "How sums work", "").Comment(w.Maintainer, "/errand ask Where does it add?")
	answered := w.AwaitJob(1, job.Succeeded).ID
	w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody).Comment(w.Maintainer, "/errand plan")
	w.AwaitJob(2, job.Waiting)
	b := open(t)
	b.visit(strings.TrimSpace(w.Must("dashboard", "--url", w.URL)))
	b.press("button.primary")
	b.see("#waiting", "Errand has a plan")
	b.see("[aria-label=Jobs]", "answered")

	b.press("#waiting a.title")
	b.write("#wait textarea", "Add a test too")
	b.press("#wait button:not(.primary)")
	b.see("#wait", "Test two and two")
	assert.Equal(t, "Approve and build", b.text("#wait button[form=continue]"))
	b.inspect("plan")

	b.visit(w.URL + "/jobs/" + answered)
	assert.Equal(t, "answered", b.text("#state"))
	assert.Regexp(t, `^The agent's answer .* Where does it add\? In sum.sh It adds in`, b.text(".columns"))
	assert.NotRegexp(t, `verdict|test results`, b.text("main"))
	b.inspect("answer")
}
