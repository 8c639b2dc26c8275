//go:build slow

package setup

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func write(t *testing.T, path, content string, mode os.FileMode) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
	require.NoError(t, os.Chmod(path, mode))
}

// says checks a command's exit status, and that it printed a match for each pattern.
func says(t *testing.T, output e2e.Output, code int, patterns ...string) {
	t.Helper()
	assert.Equal(t, code, output.Code, output.String())
	for _, pattern := range patterns {
		assert.Regexp(t, pattern, output.Stdout+output.Stderr)
	}
}

func TestDoctorOnASoundInstallationAndABrokenOne(t *testing.T) {
	t.Parallel()
	const presets = "egress: {presets: [go]}\n"
	// The preset's address is only read, never called.
	w := e2e.New(t, e2e.Options{Settings: presets, Env: []string{"GOPROXY=https://modules.example.com", "GOSUMDB=off"}})
	w.Repo.SetRules(githubtest.RequireReviews("main", 1))
	w.Repo.OpenIssue(w.Maintainer, "Hello", "")
	w.Settle()
	says(t, w.Errand("doctor"), 0, `ok +settings`, `ok +sandbox: bwrap starts`, `ok +toolchains: go \(go version`,
		`ok +egress: a sandbox`, `ok +egress: the go preset allows modules.example.com`, `ok +model`, `ok +app`,
		`ok +webhook: the last delivery`, `ok +acme: `, `main changes only with a review`, `no workflow gives`, `Failed: 0`)
	says(t, w.Errand("doctor", "--strict", "acme/widgets"), 1, `warn +sign-in`, `Failed: 0`)
	assert.Empty(t, w.Model.Requests(), "nothing was spent")
	left, err := filepath.Glob(filepath.Join(w.DataDir, ".doctor*"))
	require.NoError(t, err)
	assert.Empty(t, left)

	w.Stop()
	write(t, filepath.Join(w.Dir, "webhook-secret"), "not the App's", 0o644)
	w.Start()
	w.CreateRepo("acme/leaky", githubtest.RepoOptions{Files: map[string]string{
		".github/errand.yml":       "",
		".github/errand.yaml":      "base: main\ncomands: {}\n",
		".github/workflows/ci.yml": "on: [push]\njobs: {test: {steps: [{run: 'make ${{ secrets.DEPLOY }}'}]}}",
	}}).SetRules(githubtest.RequireReviews("errand/**", 1))
	w.CreateRepo("lagging/one", githubtest.RepoOptions{}).Installation().SetPermissions(w.Maintainer, map[string]string{"contents": "read"})
	w.CreateRepo("paused/one", githubtest.RepoOptions{}).Installation().Suspend(w.Maintainer)
	require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	w.Configure("{model: {api_key_env: HOME}, limits: {sandbox_disk: 900000GiB}, egress: {presets: []}, " +
		"secrets: {LICENSE: {env: UNSET, repositories: [a/b], commands: [test]}}}")
	says(t, w.Errand("doctor"), 1,
		`FAIL +secrets.LICENSE: the variable UNSET is not set\n +Fix: put`,
		`warn +secrets: every user .*webhook-secret\n +Fix: run chmod`,
		`warn +disk: .*\n +Fix: free`,
		`FAIL +model: the provider refused the key.*\n +Fix: put a key`,
		`FAIL +webhook: the last delivery .*\(40[01].*\n +Fix: put the same secret`,
		`FAIL +lagging: .*contents: write.*\n +Fix: .*/settings/installations/`,
		`FAIL +paused: the installation is suspended`,
		`FAIL +acme/leaky: .*errand.yaml:2: unknown key "comands".*\n +Fix: did you mean "commands"`,
		`warn +acme/leaky: main can change without a review`,
		`warn +acme/leaky: a ruleset restricts pushes to errand/`,
		`FAIL +acme/leaky: .*ci.yml: on push, the job test .* DEPLOY\n +Fix: move`)
}

func TestDoctorOnAMachineThatForbidsSandboxes(t *testing.T) {
	t.Parallel()
	// The sandbox's user must be able to reach this one, which it cannot below t.TempDir.
	bin, err := os.MkdirTemp("", "errand-bin-") //nolint:usetesting // as said above
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(bin) })
	require.NoError(t, os.Chmod(bin, 0o755))
	write(t, filepath.Join(bin, "bwrap"), `#!/bin/sh
[ "$1" = --help ] && echo --as-pid-1 && exit
echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1
`, 0o755)
	w := e2e.New(t, e2e.Options{Stopped: true, Env: []string{"PATH=" + bin}, Settings: "data_dir: app.pem/data"})
	says(t, w.Errand("doctor", "acme/typo"), 1, `FAIL +disk: .*\n +Fix: .*data_dir`, `FAIL +git: `,
		`FAIL +sandbox: .*restricts user namespaces\n +Fix: On Ubuntu.*apparmor_parser`, `not tried toolchains, egress`,
		`ok +model`, `FAIL +webhook: the App sends no webhooks`, `FAIL +acme/typo: the App is not installed`)

	w.Configure("github: {app_id: 99}")
	says(t, w.Errand("doctor"), 1, `FAIL +app: .*\n +Fix: .*App's id`, `not tried webhook, repositories`)

	w.Configure("{wokers: 2, listen: nowhere}")
	output := w.Errand("doctor", "--json")
	var findings []struct{ Status, Fix string }
	require.NoError(t, json.Unmarshal([]byte(output.Stdout), &findings))
	assert.Len(t, findings, 3)
	assert.Contains(t, findings, struct{ Status, Fix string }{"FAIL", "did you mean workers?"})
	assert.Equal(t, 1, output.Code)
}

func TestLiveTrial(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	live := []string{"doctor", "--live", "acme/widgets", "--yes"}
	assertTidy := func() {
		t.Helper()
		refs, err := w.Repo.Refs()
		require.NoError(t, err)
		for ref := range refs {
			assert.NotContains(t, ref, "errand/")
		}
		for _, pull := range w.Repo.Pulls() {
			assert.True(t, pull.View().Closed)
		}
		for _, issue := range w.Repo.Issues() {
			assert.Equal(t, issue.View().Author != "maintainer", issue.View().Closed)
			assert.Empty(t, issue.Labels())
		}
	}
	says(t, w.Errand(live[:3]...), 1, "nothing was tried")
	says(t, w.Errand("doctor", "--live", "widgets"), 1, "OWNER/REPO")
	assert.Empty(t, w.GitHub.Requests())

	says(t, w.Type("y\n", live[:3]...), 0, `ok +labelled issue`, `ok +token: it has \d{3} characters`, `ok +proof ref`,
		`ok +verified commit`, `ok +mark ready`, `ok +fresh push`, `ok +commit address`, `not tried branch behind`, `not tried re-run`,
		`ok +clean-up`, `not tried job log.*\n +How: `, `not tried private image`,
		`not tried timed-out delivery`, `not tried manifest`, `not tried form's label`, `not tried comment edits`,
		`not tried edit history`, `not tried merge queue`)
	assertTidy()

	// With what only a person can provide.
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer silent.Close()
	w.GitHub.SetWebhookURL(silent.URL)
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	w.Repo.OpenIssue(w.Maintainer, "A picture", "![it]("+w.Repo.Attach(picture.Bytes())+")")
	w.Repo.OpenIssue(w.Maintainer, "Edited", "At first.").Edit(w.Maintainer, "Edited", "Later.")
	_, err := w.Repo.ReportCheck("main", githubtest.Check{Name: "test", Conclusion: "success", Log: "fine\n"})
	require.NoError(t, err)
	require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	says(t, w.Errand(live...), 0, `ok +job log`, `ok +private image`, `ok +edit history`, `ok +timed-out delivery`)

	var faults []*githubtest.Fault
	for _, match := range []githubtest.Match{
		{Method: "POST", Path: "*/git-receive-pack", Body: "refs/errand/proofs/"}, {Method: "POST", Path: "*/git/commits"},
		{Path: "/graphql"}, {Path: "*/logs"}, {Path: "*/issues/events"}, {Path: "/app/hook/deliveries"},
		{Method: "GET", Path: "*/issues/*"},
	} {
		match.Times = githubtest.Always
		faults = append(faults, w.GitHub.Fail(match, http.StatusUnprocessableEntity))
	}
	says(t, w.Errand(live...), 1, `FAIL +labelled issue`, `FAIL +job log`, `FAIL +proof ref`, `FAIL +verified commit`,
		`FAIL +mark ready`, `FAIL +private image`, `FAIL +timed-out delivery`, `ok +clean-up`)
	assertTidy()

	for _, fault := range faults {
		fault.Clear()
	}
	w.GitHub.Fail(githubtest.Match{Method: "PATCH", Path: "*/issues/*"}, http.StatusBadGateway)
	w.GitHub.Fail(githubtest.Match{Path: "*/info/refs"}, http.StatusBadGateway)
	says(t, w.Errand(live...), 1, `FAIL +fetch`, `FAIL +clean-up: .*\n +Fix: close http.*/issues/\d+ yourself`)
}
