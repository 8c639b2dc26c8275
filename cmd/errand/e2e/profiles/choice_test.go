//go:build slow

package profiles

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const settings = `
egress: {presets: [npm]}
default_profile: usual
public_profile: public
profiles:
  usual: {model: {name: usual-model}}
  team: {model: {name: team-model}}
  careful:
    model: {name: careful-model, max_output_tokens: 1234}
    instructions: Prefer tables to branches.
    limits: {max_budget_usd: 20}
    egress: {presets: [npm]}
  public: {model: {name: public-model}, capabilities: []}
  reserved: {repositories: [acme/secret]}
`

func naming(profile string) githubtest.RepoOptions {
	return githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "profile: " + profile + "\n"}}
}

func latest(w *e2e.World) modeltest.Request {
	requests := w.Model.Requests()
	require.NotEmpty(w.T, requests)
	return requests[len(requests)-1]
}

func newestProof(w *e2e.World) *proof.Statement {
	pulls := w.Repo.Pulls()
	require.NotEmpty(w.T, pulls)
	statement, _ := w.Proof(w.Repo, pulls[len(pulls)-1].View().HeadSHA)
	return statement
}

func jobPage(w *e2e.World, id string) string {
	token, err := w.Records().NewSignInLink(w.T.Context())
	require.NoError(w.T, err)
	jar, err := cookiejar.New(nil)
	require.NoError(w.T, err)
	response, err := (&http.Client{Jar: jar}).PostForm(w.URL+"/auth/link", url.Values{"token": {token}, "next": {"/jobs/" + id}})
	require.NoError(w.T, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(w.T, err)
	return string(page)
}

func TestAJobsChoiceWinsAndAVanishedProfileLosesNothing(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: settings, Repo: naming("team"), Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish())})
	issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	issue.Comment(w.Maintainer, "/errand profile:reserved fix it")
	require.Contains(t, w.AwaitComment(issue, "there is no profile").Body, "use careful or default or public or team or usual")
	require.Empty(t, w.Jobs())

	issue.Comment(w.Maintainer, "/errand profile:careful fix it")
	waiting := w.AwaitJob(1, job.Waiting)
	require.Equal(t, "careful-model", latest(w).Model)
	require.Contains(t, latest(w).Text(), "Prefer tables to branches.")
	require.Contains(t, latest(w).Text(), "Network: npm")
	require.Contains(t, string(latest(w).Body), `"max_tokens":1234`)
	require.False(t, latest(w).Offers("request_host"))
	w.AwaitComment(issue, "profile `careful`")
	require.Contains(t, w.Must("jobs", "show", waiting.ID), "Profile: careful")
	require.Contains(t, jobPage(w, waiting.ID), "<span>profile careful</span>")
	issue.Comment(w.Maintainer, "/errand budget 50")
	w.AwaitComment(issue, "$20.00")
	issue.Comment(w.Maintainer, "/errand profile:team go on")
	w.AwaitComment(issue, "keeps its profile")

	w.Stop()
	w.Configure("profiles: {team: {model: {name: team-model}}}")
	w.Start()
	calls := len(w.Model.Requests())
	issue.Comment(w.Maintainer, "Whole numbers only")
	require.Equal(t, job.NoProfile, w.AwaitJob(1, job.Failed).Reason)
	require.Len(t, w.Model.Requests(), calls, "nothing went to another profile's model")
	w.AwaitComment(issue, "retry profile:NAME")

	issue.Comment(w.Maintainer, "/errand retry profile:team")
	require.Equal(t, proof.Proven, w.AwaitJob(2, job.Succeeded).Results[0].Verdict)
	require.Equal(t, "team-model", latest(w).Model)
	require.Equal(t, "team", newestProof(w).Job.Profile)
}

func TestTheLabelTheFileTheDefaultAndTheCommandLine(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: settings, Repo: naming("team"), Script: modeltest.Steps(e2e.Ask())})
	w.Label()
	require.Equal(t, "team", w.AwaitJob(1, job.Waiting).Profile)
	w.Repo.OpenIssue(w.Maintainer, "Second", "", "errand:profile:careful", "errand")
	require.Equal(t, "careful", w.AwaitJob(2, job.Waiting).Profile)
	w.CreateRepo("acme/plain", githubtest.RepoOptions{Private: true}).OpenIssue(w.Maintainer, "Third", "", "errand")
	require.Equal(t, "usual", w.AwaitJob(3, job.Waiting).Profile)

	submit := []string{"jobs", "submit", "Add a flag", "--repo", "acme/widgets", "--accept", "It works", "--profile"}
	require.Contains(t, w.Errand(append(submit, "carful")...).Stderr, `nothing was queued, because there is no profile "carful" here`)
	w.Must(append(submit, "careful")...)
	require.Equal(t, "careful", w.AwaitJob(4, job.Waiting).Profile)

	w.CreateRepo("acme/greedy", githubtest.RepoOptions{Private: true, Files: naming("reserved").Files}).OpenIssue(w.Maintainer, "Fifth", "", "errand")
	require.Equal(t, job.NoProfile, w.AwaitJob(5, job.Failed).Reason)
	doctor := w.Errand("doctor").Stdout
	require.Regexp(t, `profile careful.* offers careful-model`, doctor)
	require.Regexp(t, `FAIL +acme/greedy.*no profile "reserved"`, doctor)
}

func TestAPublicRepositoryCannotLeaveItsProfile(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Settings: settings, Repo: naming("team"), Public: true, Script: modeltest.Steps(e2e.Fix(modeltest.Bash("touch escaped"))...),
	})
	issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	issue.Comment(w.Maintainer, "/errand profile:team")
	w.AwaitComment(issue, "holds public repositories to public")

	issue.Comment(w.Maintainer, "/errand")
	done := w.AwaitJob(1, job.Succeeded)
	require.Equal(t, "public", newestProof(w).Job.Profile)
	require.Equal(t, "public-model", latest(w).Model)
	require.False(t, latest(w).Offers("bash"))
	_, err := w.Repo.ReadFile(done.Results[0].Branch, "escaped")
	require.Error(t, err)
}
