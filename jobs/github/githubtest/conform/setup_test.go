//go:build slow

package conform_test

import (
	"net/http"
	"net/url"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func tourSetUp(w *fixture.World) {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(w.WebURL()+"/settings/apps/new?state=1", url.Values{
		"name": {"toured"}, "manifest": {`{"url":"https://example.com","redirect_url":"https://example.com/back"}`},
	})
	require.NoError(w.T, err)
	require.NoError(w.T, response.Body.Close())
	back, err := response.Location()
	require.NoError(w.T, err)
	conversion := "POST /app-manifests/" + back.Query().Get("code") + "/conversions"
	w.As("").Want(201, conversion, "")
	w.As("").Want(404, conversion, "")
	getAll(w.As(w.JWT()), "/app/hook/config", "")

	issue := w.Want(201, "POST "+R+"/issues", `{"title":"Trial","labels":["trial"]}`).At("number")
	w.Want(200, "PATCH "+R+"/issues/"+issue, `{"state":"closed"}`)
	w.Want(204, "DELETE "+R+"/labels/trial", "")

	blob := w.Want(201, "POST "+R+"/git/blobs", `{"content":"hi"}`).At("sha")
	getAll(w, R+"/git", "/trees/main", "/blobs/"+blob)
}
