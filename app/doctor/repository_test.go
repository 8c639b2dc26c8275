package doctor

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/conform"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// scratch is a repository on a stand-in, whose workflow has just been edited, with a branch from before that.
type scratch struct {
	*githubtest.Repo
	server *githubtest.Server
	app    *github.App
}

func newScratch(t *testing.T) scratch {
	manifest, err := templates.AppManifest()
	require.NoError(t, err)
	server, err := githubtest.Start(githubtest.Config{Permissions: manifest.Permissions})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	conform.Watch(t, server)
	const workflow = ".github/workflows/ci.yml"
	repo, err := server.CreateRepo("acme/scratch", githubtest.RepoOptions{Private: true, Files: map[string]string{workflow: "on: push"}})
	require.NoError(t, err)
	for _, commit := range []githubtest.Commit{{Branch: "release"}, {Files: map[string]string{workflow: "on: [push]"}}} {
		_, err = repo.Push(server.CreateUser("maintainer", githubtest.RoleWrite), commit)
		require.NoError(t, err)
	}
	app, err := github.NewApp(github.Config{AppID: server.AppID(), PrivateKey: server.PrivateKey(), APIURL: server.APIURL(), WebURL: server.WebURL()})
	require.NoError(t, err)
	return scratch{repo, server, app}
}

func (s scratch) examine(t *testing.T, check func(repository)) string {
	info, err := s.app.FindRepo(t.Context(), "acme", "scratch")
	require.NoError(t, err)
	return findings(t, func(r Report) { check(repository{client: s.app.Repo(info.RepoRef), RepoInfo: info, report: r}) })
}

func TestSettingsOfARepositoryThatWillStopJobs(t *testing.T) {
	s := newScratch(t)
	check := func(r repository) {
		r.checkFeatures()
		r.checkProtection(t.Context(), "main", false)
		r.checkBaseWorkflows(t.Context(), "release")
	}
	s.SetFeatures(false, false)
	s.SetRules(githubtest.RequireCheck("main", job.ProofCheck), githubtest.MergeQueue("main"))
	found := s.examine(t, check)
	for _, want := range []string{"pull requests are switched off", "issues are switched off", "waits until someone comments", "ci.yml on the base release"} {
		assert.Regexp(t, "warn acme/scratch: .*"+want, found)
	}

	s.SetFeatures(true, true)
	s.SetRules(githubtest.RequireCheck("main", "test"), githubtest.MergeQueue("main"), githubtest.RequireReviews("main", 1))
	s.Installation().SetPermissions(s.server.Bot(), map[string]string{"contents": "write", "workflows": "write"})
	assert.NotContains(t, s.examine(t, check), "warn")
}

func TestTheTrialsOfPushes(t *testing.T) {
	s := newScratch(t)
	s.server.LagTokens("*/info/refs", http.StatusNotFound, 1)
	found := s.examine(t, func(r repository) {
		one := &trial{app: s.app, repository: r, name: "doctor-test"}
		one.tryCode(t.Context())
		one.cleanUp(t.Context())
	})
	for _, want := range []string{
		"ok token: .*while it was new: 1", "ok branch behind: GitHub refuses a new branch", "ok verified commit", "ok fresh push",
		`ok commit address: .* \d+\+errand\[bot\]@`, "ok clean-up",
	} {
		assert.Regexp(t, want, found)
	}
	refs, err := s.Refs()
	require.NoError(t, err)
	for ref := range refs {
		assert.NotContains(t, ref, "errand/")
	}

	s.TimeOutWorkflowCheck(githubtest.Always)
	assert.Contains(t, s.examine(t, func(r repository) {
		one := &trial{app: s.app, repository: r, name: "doctor-again"}
		git, change, _ := one.tryFetch(t.Context())
		one.tryBehind(t.Context(), git, change.Parents[0], change.Tree)
		one.cleanUp(t.Context())
	}), "FAIL branch behind")
}
