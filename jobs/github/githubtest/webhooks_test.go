package githubtest_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-github/v66/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func TestAnotherLibraryAcceptsTheWebhooks(t *testing.T) {
	w := fixture.New(t)
	events := make(chan any, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		payload, err := github.ValidatePayload(r, []byte(w.WebhookSecret()))
		assert.NoError(t, err)
		event, err := github.ParseWebHook(github.WebHookType(r), payload)
		assert.NoError(t, err)
		events <- event
	}))
	t.Cleanup(receiver.Close)
	w.SetWebhookURL(receiver.URL)

	w.Repo.OpenIssue(w.Maintainer, "1 + 1 & more", "")
	event, ok := (<-events).(*github.IssuesEvent)
	require.True(t, ok)
	assert.Equal(t, "1 + 1 & more", event.GetIssue().GetTitle())
	assert.Equal(t, w.Repo.Installation().ID, event.GetInstallation().GetID())
}

func TestOnlySubscribedAndAutomaticEventsAreSent(t *testing.T) {
	config := fixture.Config()
	config.Events = []string{"issue_comment"}
	w := fixture.Start(t, config)
	w.Listen()
	w.Populate().Repo.OpenIssue(w.Maintainer, "Broken", "").Comment(w.Maintainer, "Hello")
	_, err := w.Repo.ReportCheck("main", githubtest.Check{Name: "test"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"installation created acme", "issue_comment created maintainer", "check_run created github-actions[bot]",
	}, w.Heard())
}

func TestHeldDroppedAndFailedDeliveries(t *testing.T) {
	w := fixture.New(t)
	issue := w.Repo.OpenIssue(w.Maintainer, "Nobody listens yet", "")
	w.Listen()
	w.HoldWebhooks(true)
	issue.Comment(w.Maintainer, "late")
	assert.Empty(t, w.Heard())
	w.HoldWebhooks(false)
	w.DropWebhooks(true)
	issue.Comment(w.Maintainer, "dropped")
	w.DropWebhooks(false)
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, handler := range []http.HandlerFunc{http.NotFound, hangUp} {
		broken := httptest.NewServer(handler)
		t.Cleanup(broken.Close)
		w.SetWebhookURL(broken.URL)
		issue.Comment(w.Maintainer, "refused")
	}
	require.Len(t, w.Heard(), 4)

	app := w.As(w.JWT())
	first := app.Get("/app/hook/deliveries?per_page=3")
	assert.Equal(t, "[0 404 0]", first.At("*.status_code"))
	second := app.Get("%s", nextPage(first))
	assert.Equal(t, "[OK]", second.At("*.status"))
	assert.Empty(t, nextPage(second))
	assert.Equal(t, "[404]", app.Get("/app/hook/deliveries?status=failure").At("*.status_code"))

	dropped := w.Deliveries()[1]
	assert.Len(t, fmt.Sprint(dropped.ID), 19)
	assert.Equal(t, "dropped", app.Get("/app/hook/deliveries/%d", dropped.ID).At("request.payload.comment.body"))
	w.Listen()
	require.NoError(t, w.Redeliver(dropped.ID))
	require.NoError(t, w.Redeliver(dropped.ID))
	require.Len(t, w.Heard(), 6)
	for _, again := range w.Deliveries()[4:] {
		assert.True(t, again.OK() && again.Redelivery)
		assert.Equal(t, dropped.GUID, again.GUID)
	}
}

func TestWait(t *testing.T) {
	w := fixture.New(t)
	issue := w.Repo.OpenIssue(w.Maintainer, "Broken", "")
	asked := 0
	require.NoError(t, w.Wait(w.Ctx, func() bool {
		closed := issue.View().Closed
		asked++
		if asked == 1 {
			go issue.Close(w.Maintainer)
		}
		return closed
	}))
	assert.Equal(t, 2, asked, "looking wakes nobody")

	ctx, cancel := context.WithCancel(w.Ctx)
	cancel()
	assert.ErrorIs(t, w.Wait(ctx, func() bool { return false }), context.Canceled)
}

func TestAnEventThatIsNeverFiredCannotBeSubscribedTo(t *testing.T) {
	_, err := githubtest.Start(githubtest.Config{Events: []string{"issues", "star"}})
	assert.ErrorContains(t, err, `"star"`)
}
