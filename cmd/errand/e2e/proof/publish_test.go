//go:build slow

package proof

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// approve requires that a case waits with nothing shown, and then lets it go on.
func approve(s *scene, label, name string, over files) *errand {
	account := "The flaw in " + name
	e := s.beginAs(label, name, over, e2e.Mend(), modeltest.Finish(account, account))
	e.await(job.Waiting)
	e.issue.Comment(s.Stranger, "/errand continue")
	s.Settle()
	e.await(job.Waiting)
	e.requireNothingPushed()
	assert.NotContains(s.T, e.everythingSent(), account)
	assert.Empty(s.T, s.Posted(e.issue, "sum.sh"))
	assert.Len(s.T, s.Posted(e.issue, "`/errand continue` publishes"), 1)

	e.issue.Comment(s.Maintainer, "/errand continue")
	r := e.result()
	assert.Contains(s.T, r.pull.Body, account)
	require.Len(s.T, r.Grants, 1)
	assert.Equal(s.T, "maintainer", r.Grants[0].By)
	return e
}

func TestTheRepositoryOrTheOperatorCanAskForApproval(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	approve(s, "errand", "asks", files{".github/errand.yml": e2e.Policy + "publish: approve\n"})
	s.restart("publish: approve")
	approve(s, "errand", "told", nil)
}

func TestAPublicRepositoryHasCarefulDefaults(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Public: true, Settings: grantLicense, Env: []string{"E2E_LICENSE=" + license}})
	approve(s, "errand:security", "security", nil)
	approve(s, "errand", "licensed", files{".github/errand.yml": e2e.Policy + "  report: {run: [true], requires: [LICENSE]}\n"})

	r := s.begin("hashes", nil, e2e.Mend()).result()
	assert.NoDirExists(t, filepath.Join(r.dir, "logs"))
	assert.Len(t, r.Runs[0].LogSHA256, 64)
	assert.Contains(t, r.pull.Body, "Logs are published as hashes.")
	// A reviewer needs neither settings nor a token for it.
	output, err := reviewer(s, t.TempDir(), "--key", s.KeyFile(), r.pull.URL).CombinedOutput()
	assert.NoError(t, err, "%s", output)

	r = s.begin("opted-in", files{".github/errand.yml": e2e.Policy + "publish_logs: true\n"}, e2e.Mend()).result()
	assert.Contains(t, read(t, r.dir, "logs/head/test.log"), "ok 2 - test/sum.sh")
	assert.NotContains(t, r.pull.Body, "as hashes")
}

func TestReadingAPrivateRegistryNeedsApproval(t *testing.T) {
	t.Parallel()
	private := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	listed, inURL, open := newHost(t, private), newHost(t, private), newHost(t, func(http.ResponseWriter, *http.Request) {})
	s := newScene(t, e2e.Options{
		Public: true,
		Settings: "egress: {hosts: ['" + listed + "', '" + open + "'], private_addresses: [127.0.0.1/32], " +
			"registries: [{url: 'http://" + listed + "', env: E2E_REGISTRY}]}",
		Env: []string{"E2E_REGISTRY=" + license, "GOPROXY=http://reader:for-reading-only@" + inURL, "GOSUMDB=off"},
	})
	reading := func(host, egress string) files {
		return files{
			".github/errand.yml": e2e.Policy + "setup: {run: [sh, -e, get.sh], egress: ['" + egress + "']}\n",
			"get.sh":             "test -d ~/go/pkg/mod && exit\n" + fetch(host) + "mkdir -p ~/go/pkg/mod\n",
		}
	}
	approve(s, "errand", "listed", reading(listed, listed))
	e := approve(s, "errand", "in-url", reading(inURL, "go"))

	// The next job has the downloads from the warm caches.
	e.repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e.tag, "errand")
	s.jobs++
	s.AwaitJob(s.jobs, job.Waiting)

	assert.Empty(t, s.begin("open", reading(open, open), e2e.Mend()).result().Grants)
}
