package dashboard_test

import (
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/handlers"
)

const loopback = "http://127.0.0.1:8080"

func TestALinkSurvivesAPreviewAndWorksOnce(t *testing.T) {
	s := newTestServer(t, loopback)
	secret := s.link()
	link, form := handlers.SignInLink(loopback, secret, "/audit"), url.Values{"token": {secret}, "next": {"/audit"}}
	preview := s.browser()
	require.Equal(t, http.StatusOK, preview.get(link).Code)
	require.Equal(t, "/auth/sign-in?next=%2F", preview.get("/").location)
	preview.jar.SetCookies(s.url, []*http.Cookie{{Name: "errand-session8080", Value: secret}})
	require.Equal(t, http.StatusSeeOther, preview.get("/").Code, "a link is not a session")

	v := s.browser()
	require.Equal(t, http.StatusForbidden, v.send("POST", "/auth/link", form, "Sec-Fetch-Site", "cross-site").Code)
	signedIn := v.send("POST", "/auth/link", form)
	require.Equal(t, "/audit", signedIn.location)
	assert.Regexp(t, `^errand-session8080=\w+; Path=/; Max-Age=86400; HttpOnly; SameSite=Lax$`, signedIn.Header().Get("Set-Cookie"))
	assert.Contains(t, v.get("/").text, "the operator")
	assert.Contains(t, s.browser().send("POST", "/auth/link", form).text, "has been used")

	cookies := v.jar.Cookies(s.url)
	files, err := filepath.Glob(filepath.Join(s.dataDir, "errand.db*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		stored, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotContains(t, string(stored), secret)
		assert.NotContains(t, string(stored), cookies[0].Value)
	}

	v.post("/auth/sign-out")
	assert.Empty(t, v.jar.Cookies(s.url))
	v.jar.SetCookies(s.url, cookies)
	assert.Equal(t, http.StatusSeeOther, v.get("/").Code, "the session ended on the server too")
}

func TestLinksAndSessionsExpire(t *testing.T) {
	s := newTestServer(t, loopback)
	db, err := sql.Open("sqlite", filepath.Join(s.dataDir, "errand.db"))
	require.NoError(t, err)
	defer db.Close()
	pass := func(span time.Duration) {
		_, err := db.ExecContext(t.Context(), `UPDATE sessions SET expires_at = expires_at - $1`, span.Milliseconds())
		require.NoError(t, err)
	}
	page, signedIn := s.submit("Open work", "acme/widgets"), []browser{s.asOperator(), s.asMaintainer()}
	secret, form := s.link(), url.Values{"csrf": {signedIn[0].token()}}
	link := handlers.SignInLink(loopback, secret, "")

	pass(8 * time.Minute)
	require.Equal(t, http.StatusOK, s.browser().get(link).Code)
	pass(2 * time.Minute)
	assert.Contains(t, s.browser().get(link).text, "has expired")
	assert.Equal(t, http.StatusForbidden, s.browser().send("POST", "/auth/link", url.Values{"token": {secret}}).Code)

	pass(23 * time.Hour)
	for _, v := range signedIn {
		require.Equal(t, http.StatusOK, v.get("/").Code)
	}
	pass(50 * time.Minute)
	for _, v := range signedIn {
		assert.Equal(t, "/auth/sign-in?next=%2F", v.get("/").location)
	}
	assert.Equal(t, http.StatusUnauthorized, signedIn[0].send("POST", page+"/cancel", form).Code)
}

func TestSigningInWithGitHubBehindAProxy(t *testing.T) {
	s := newTestServer(t, "https://errand.test")
	v, other := s.browser(), s.browser()
	begun, err := url.Parse(v.get("/auth/github").location)
	require.NoError(t, err)
	assert.Equal(t, "S256", begun.Query().Get("code_challenge_method"))

	back := v.authorize("maintainer", "/insights?days=7")
	assert.Equal(t, http.StatusForbidden, other.get(back.RequestURI()).Code, "it began no sign-in")
	assert.Equal(t, http.StatusForbidden, other.get("/auth/callback?state=&code="+back.Query().Get("code")).Code)
	own := other.authorize("maintainer", "/").Query()
	assert.Equal(t, http.StatusForbidden, other.get(back.RequestURI()).Code, "it began another")
	own.Set("code", back.Query().Get("code"))
	assert.Equal(t, http.StatusBadGateway, other.get("/auth/callback?"+own.Encode()).Code, "the code goes with its verifier")
	assert.Contains(t, other.get(other.authorize("", "/").RequestURI()).text, "declined")
	assert.Equal(t, http.StatusSeeOther, other.get("/").Code)

	finished := v.get(back.RequestURI())
	assert.Equal(t, "/insights?days=7", finished.location)
	assert.Regexp(t, `^__Host-errand-session=\w+; Path=/; .*HttpOnly; Secure; SameSite=Lax$`, finished.Header().Values("Set-Cookie")[1])
	assert.Contains(t, v.get("/").text, "maintainer")
	assert.Equal(t, http.StatusForbidden, v.get(back.RequestURI()).Code, "an attempt is used once")

	for _, next := range []string{"//127.0.0.1:1", `/\127.0.0.1:1`, "http://127.0.0.1:1/"} {
		assert.Equal(t, "/", v.get(v.authorize("maintainer", next).RequestURI()).location)
	}
}
