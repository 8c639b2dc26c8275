package githubtest_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

const R = fixture.R

func TestLinksNeitherTestingNorTheValidator(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, strings.Fields(string(out)), "net/http")
	assert.NotContains(t, strings.Fields(string(out)), "testing")
	assert.NotContains(t, string(out), "kin-openapi")
}

func TestJWT(t *testing.T) {
	w := fixture.New(t)
	now := time.Now().Unix()
	for message, claims := range map[string]jwt.MapClaims{
		"'Issuer'":              {"iss": "99", "iat": now, "exp": now + 500},
		"'Issued at'":           {"iss": "1234", "iat": now + 400, "exp": now + 500},
		"the future time":       {"iss": "1234", "iat": now - 500, "exp": now - 1},
		"too far in the future": {"iss": "1234", "iat": now, "exp": now + 3600},
	} {
		assert.Contains(t, w.As(w.Sign(claims)).Want(401, "GET /app", "").At("message"), message)
	}
	good := w.Sign(jwt.MapClaims{"iss": "1234", "iat": now, "exp": now + 500})
	assert.Equal(t, "errand", w.As(good).Get("/app").At("slug"))

	other := w.JWT()
	wronglySigned := good[:strings.LastIndex(good, ".")] + other[strings.LastIndex(other, "."):]
	w.As(wronglySigned).Want(401, "GET /app", "")
	w.Want(401, "GET /app", "")        // a token is no JWT
	w.As(good).Want(401, "GET "+R, "") // nor a JWT a token
}

func TestTokenScope(t *testing.T) {
	w := fixture.New(t)
	w.NewRepo("acme/secret", githubtest.RepoOptions{Private: true})
	w.NewRepo("acme/open", githubtest.RepoOptions{})
	w.NewRepo("other/theirs", githubtest.RepoOptions{})

	mint := fmt.Sprintf("POST /app/installations/%d/access_tokens", w.Repo.Installation().ID)
	for _, tooMuch := range []string{
		`{"permissions":{"workflows":"write"}}`, `{"permissions":{"actions":"write"}}`, `{"repositories":["theirs"]}`,
	} {
		w.As(w.JWT()).Want(422, mint, tooMuch)
	}

	narrow := w.Mint(`{"repositories":["widgets"],"permissions":{"issues":"write","checks":"read"}}`)
	assert.Regexp(t, `^ghs_1234_[\w-]+\.[\w-]{300,}\.[\w-]+$`, narrow.Token)
	assert.Equal(t, []int64{w.Repo.ID}, w.Tokens()[1].RepoIDs)
	assert.Equal(t, "[widgets]", narrow.Get("/installation/repositories").At("repositories.*.name"))
	narrow.Want(201, "POST "+R+"/issues", `{"title":"bug"}`)
	denied := narrow.Want(403, "POST "+R+"/check-runs", `{}`)
	assert.Equal(t, "checks=write", denied.Header.Get("X-Accepted-GitHub-Permissions"))
	narrow.Want(404, "GET /repos/acme/secret", "")
	narrow.Get("/repos/acme/open/issues")
	narrow.Want(403, "POST /repos/acme/open/issues", `{"title":"bug"}`)

	w.As("").Get("/repos/acme/open/issues")
	w.As("").Want(404, "GET "+R, "")
	w.As("").Want(401, "POST /repos/acme/open/issues", `{"title":"bug"}`)

	w.Repo.Installation().SetPermissions(w.Maintainer, map[string]string{"issues": "read"})
	narrow.Want(403, "POST "+R+"/issues", `{"title":"other"}`)
}

func TestTokensEnd(t *testing.T) {
	w := fixture.New(t)
	w.AgeTokens(30 * time.Minute)
	younger := w.Mint("")
	w.Get(R)
	w.AgeTokens(31 * time.Minute)
	w.Want(401, "GET "+R, "")
	younger.Get(R)
	w.ExpireTokens()
	younger.Want(401, "GET "+R, "")
}

func TestSuspendedAndRemovedInstallation(t *testing.T) {
	w := fixture.New(t)
	w.Listen()
	installation := w.Repo.Installation()
	app, mint := w.As(w.JWT()), fmt.Sprintf("POST /app/installations/%d/access_tokens", installation.ID)

	installation.Suspend(w.Maintainer)
	w.Repo.OpenIssue(w.Maintainer, "Unheard", "")
	assert.Contains(t, app.Want(403, mint, "").At("message"), "suspended")
	w.Want(403, "GET "+R, "")
	installation.Unsuspend(w.Maintainer)
	w.Get(R)

	installation.Remove(w.Maintainer)
	w.Repo.OpenIssue(w.Maintainer, "Unheard", "")
	app.Want(404, mint, "")
	app.Want(404, "GET "+R+"/installation", "")
	w.Want(401, "GET "+R, "")
	assert.Equal(t, []string{
		"installation suspend maintainer", "installation unsuspend maintainer", "installation deleted maintainer",
	}, w.Heard())

	assert.NotEqual(t, installation.ID, w.Install("acme").ID)
	w.Mint("").Get(R)
	w.Repo.Uninstall(w.Maintainer)
	app.Want(404, "GET "+R+"/installation", "")
}

func TestRoles(t *testing.T) {
	w := fixture.New(t)
	for role, permission := range map[githubtest.Role]string{
		githubtest.RoleAdmin: "admin", githubtest.RoleMaintain: "write", githubtest.RoleWrite: "write",
		githubtest.RoleTriage: "read", githubtest.RoleRead: "read", githubtest.RoleNone: "none",
	} {
		w.CreateUser("person", role)
		assert.Equal(t, permission, w.Get(R+"/collaborators/person/permission").At("permission"), role)
	}
	w.Repo.SetRole(w.Maintainer, githubtest.RoleTriage)
	assert.Equal(t, "triage", w.Get(R+"/collaborators/maintainer/permission").At("role_name"))
	w.Want(404, "GET "+R+"/collaborators/nobody/permission", "")
	assert.Equal(t, "Bot", w.Get("/users/%s", w.CreateBot("other").Login).At("type"))
}

func TestMovedRepository(t *testing.T) {
	w := fixture.New(t)
	issue, oldURL := w.Repo.OpenIssue(w.Maintainer, "Broken", ""), w.Repo.CloneURL()
	w.Listen()
	require.NoError(t, w.Repo.Rename(w.Maintainer, "gadgets"))

	byID := fmt.Sprint(w.APIURL(), "/repositories/", w.Repo.ID)
	assert.Equal(t, byID+"/issues?state=all", w.Want(301, "GET "+R+"/issues?state=all", "").Header.Get("Location"))
	assert.Equal(t, "acme/gadgets", w.Get("%s", byID).At("full_name"))
	location := w.Want(307, "POST "+R+"/issues/1/comments", `{"body":"Hello"}`).Header.Get("Location")
	assert.Empty(t, issue.Comments())
	w.Want(201, "POST "+location, `{"body":"Hello"}`)
	_, out, err := w.TryClone(oldURL)
	require.NoError(t, err, out)
	assert.Contains(t, out, "redirecting to")

	elsewhere := w.Install("elsewhere")
	require.NoError(t, w.Repo.Transfer(w.Maintainer, "elsewhere"))
	w.Want(404, "GET "+byID, "")
	assert.Equal(t, "elsewhere/gadgets", w.As(elsewhere.Token()).Get("%s", byID).At("full_name"))
	assert.Subset(t, w.Heard(), []string{"installation_repositories removed maintainer", "installation_repositories added maintainer"})

	successor := w.NewRepo("acme/widgets", githubtest.RepoOptions{})
	assert.Equal(t, fmt.Sprint(successor.ID), w.Get(R).At("id"))
	successor.Archive(w.Maintainer)
	assert.Contains(t, w.Want(403, "POST "+R+"/issues", `{"title":"bug"}`).At("message"), "archived")
}

func TestEnterpriseLayout(t *testing.T) {
	config := fixture.Config()
	config.Enterprise = true
	w := fixture.Start(t, config).Populate()
	assert.Equal(t, w.WebURL()+"/api/v3"+R, w.Get(R).At("url"))
	assert.Equal(t, w.WebURL()+"/api/graphql", w.GraphQLURL())
	pull := w.OpenPull()
	w.Want(200, "POST "+w.GraphQLURL(), mutation("convertPullRequestToDraft", w.Get(R+"/pulls/1").At("node_id")))
	assert.True(t, pull.View().Draft)
	w.Clone()
	assert.Empty(t, w.Problems())

	w.Want(404, "GET "+w.WebURL()+R, "")
	w.Want(404, "POST /graphql", "{}")
	assert.Len(t, w.Problems(), 2)
}

func TestWhatGitHubWouldIgnoreIsAProblem(t *testing.T) {
	w := fixture.Start(t, fixture.Config()).Populate()
	w.Want(404, "GET "+R+"/stargazers", "")
	w.Get(R + "/issues?label=bug")
	w.Get(R + "/issues?per_page=500")
	w.Get(R + "/pulls?head=topic")
	w.Want(201, "POST "+R+"/issues", `{"title":"bug","shade":"ff0000"}`)
	w.Want(200, "POST /graphql", `{"query":"{ viewer { login } }"}`)
	w.Want(200, "GET "+R+"/issues", "", "Accept", "application/vnd.github.html+json")
	w.Want(403, "GET "+R, "", "User-Agent", "")
	w.Want(400, "GET "+R, "", "X-GitHub-Api-Version", "2001-01-01")
	w.Want(400, "POST "+R+"/issues", `{"title"`)

	wants := []string{"unknown route", `"label"`, "per_page=500", "OWNER:BRANCH", `"shade"`, `expected "mutation"`, "media type"}
	require.Len(t, w.Problems(), len(wants))
	for i, want := range wants {
		assert.Contains(t, w.Problems()[i], want)
	}
}
