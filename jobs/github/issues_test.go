package github_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestACommentIsPostedOnceWhoeverCopiesItsMarker(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	const forged = "Hello\n\n<!-- errand:job/1 -->"
	w.issue.Comment(w.server.CreateBot("echo"), forged)
	for range 101 {
		w.issue.Comment(w.maintainer, forged)
	}
	posted := loseReply(w, "POST", "*/comments", func() (github.Comment, error) {
		return w.repo.EnsureComment(t.Context(), 1, "job/1", "Hello")
	})
	ours := w.issue.CommentsBy(w.server.Bot())
	require.Len(t, ours, 1)
	assert.Equal(t, forged, ours[0].Body)
	assert.Equal(t, posted, must(w.repo.Comment(t.Context(), ours[0].ID))(t))
	assert.Equal(t, 1, posted.Issue)
	assert.True(t, posted.Author.Bot)
}

func TestAStatusCommentIsEditedAndReplacedIfDeleted(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	upsert := func(body string, id int64) int64 {
		return must(w.repo.UpsertComment(t.Context(), 1, "s", body, id))(t).ID
	}
	id := upsert("One", 0)
	assert.Equal(t, id, upsert("Two", 0))
	assert.Equal(t, []int{200}, w.statusesDuring(func() { upsert("Three", id) }))
	assert.Contains(t, w.issue.Comments()[0].Body, "Three")

	w.issue.DeleteComment(w.maintainer, id)
	assert.Equal(t, upsert("Four", id), upsert("Five", id))
	require.Len(t, w.issue.Comments(), 1)
	assert.Contains(t, w.issue.Comments()[0].Body, "Five")
}

func TestALongBodyIsClippedWithItsMarkupIntact(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	for key, test := range map[string]struct{ body, ending string }{
		"fence": {"````\n```\n" + strings.Repeat("日本語\n", 9000) + "````", "\n````\n\n…"},
		"span":  {"Start\n`<img src=x>" + strings.Repeat("x", 70000) + "`", "Start\n\n…"},
		"line":  {strings.Repeat("日", 30000), "日…\n\n…"},
	} {
		body := must(w.repo.EnsureComment(t.Context(), 1, key, test.body))(t).Body
		assert.LessOrEqual(t, len(body), 65000)
		assert.True(t, utf8.ValidString(body))
		assert.True(t, strings.Contains(body, test.ending) && strings.HasSuffix(body, key+" -->"), key)
	}
}

func TestLabelsAndReactionsCanBeRepeated(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	ctx := t.Context()
	comment := w.issue.Comment(w.maintainer, "/errand")
	w.issue.Label(w.maintainer, "area/a b?", "bug")
	family := []string{"errand:waiting", "area/a b?"}
	for range 2 {
		require.NoError(t, w.repo.SwitchLabel(ctx, 1, "errand:waiting", family))
		require.NoError(t, w.repo.React(ctx, 1, 0))
		require.NoError(t, w.repo.React(ctx, 1, comment.ID))
	}
	assert.ElementsMatch(t, []string{"bug", "errand:waiting"}, w.issue.Labels())
	require.NoError(t, w.repo.SwitchLabel(ctx, 1, "", family))
	assert.Equal(t, []string{"bug"}, w.issue.Labels())
	assert.Len(t, w.issue.View().Reactions, 1)
	assert.Len(t, w.issue.Comments()[0].Reactions, 1)
	w.issue.Lock(w.maintainer)
	assert.Error(t, w.repo.React(ctx, 1, 0))
}

func TestPollingIsConditionalAndStopsAtTheCursor(t *testing.T) {
	var ahead atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	w := newWorld(t, githubtest.RepoOptions{}, func(c *githubtest.Config) { c.Now = now })
	ctx := t.Context()
	ahead.Store(int64(-time.Hour))
	for range 150 {
		w.issue.Comment(w.maintainer, "Old")
	}
	ahead.Store(0)
	cursor := now()
	w.issue.Comment(w.maintainer, "New")
	w.issue.Label(w.maintainer, "errand")
	pull := w.openPull()

	poll := func() {
		comments := must(w.repo.CommentsSince(ctx, cursor))(t)
		require.Len(t, comments, 1)
		assert.Equal(t, "New", comments[0].Body)
		event := must(w.repo.IssueEventsSince(ctx, cursor))(t)[0]
		assert.Equal(t, []any{"labeled", "errand", "maintainer", 1},
			[]any{event.Event, event.Label, event.Actor.Login, event.Issue.Number})
		assert.Len(t, must(w.repo.IssuesSince(ctx, github.OpenAndClosed, cursor))(t), 2)
		assert.Equal(t, pull.Number, must(w.repo.PullsSince(ctx, github.OnlyOpen, cursor))(t)[0].Number)
	}
	assert.Equal(t, []int{200, 200, 200, 200}, w.statusesDuring(poll))
	assert.Equal(t, []int{304, 304, 304, 304}, w.statusesDuring(poll))
	assert.Len(t, must(w.repo.CommentsSince(ctx, time.Time{}))(t), 151)
}

func TestScreenshots(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	for name, private := range map[string]bool{"public": false, "private": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, githubtest.RepoOptions{Private: private})
			first, second := w.remote.Attach([]byte(png+"1")), w.remote.Attach([]byte(png+"2"))
			w.issue.Edit(w.maintainer, "Look", "![a]("+first+")\n<img width=9 src=\""+second+"\">")
			image := must(w.repo.DownloadImage(t.Context(), github.ImageRef{URL: second, Issue: 1}))(t)
			assert.Equal(t, github.Image{MediaType: "image/png", Data: []byte(png + "2")}, image)

			for address, why := range map[string]string{
				w.remote.Attach([]byte("<html>")):                                        "not a PNG",
				w.remote.Attach([]byte(png + strings.Repeat("x", github.MaxImageBytes))): "over 10 MiB",
				w.server.StorageURL() + "/a.png":                                         "uploaded to GitHub",
			} {
				comment := w.issue.Comment(w.maintainer, "![]("+address+")")
				_, err := w.repo.DownloadImage(t.Context(), github.ImageRef{URL: address, Issue: 1, CommentID: comment.ID})
				assert.ErrorContains(t, err, why)
			}
		})
	}
}
