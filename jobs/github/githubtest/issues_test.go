package githubtest_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func nextPage(reply fixture.Reply) string {
	if match := regexp.MustCompile(`<([^>]+)>; rel="next"`).FindStringSubmatch(reply.Header.Get("Link")); match != nil {
		return match[1]
	}
	return ""
}

// withClock returns a World whose clock moves only when the returned function is called.
func withClock(t *testing.T) (*fixture.World, func(time.Duration)) {
	var elapsed atomic.Int64
	config := fixture.Config()
	config.Now = func() time.Time {
		return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(elapsed.Load()))
	}
	return fixture.Start(t, config).Populate(), func(d time.Duration) { elapsed.Add(int64(d)) }
}

func TestIssueConversation(t *testing.T) {
	w := fixture.New(t)
	w.Listen()
	issue := w.Repo.OpenIssue(w.Maintainer, "Broken", "It fails", "bug", "errand")

	comment := R + "/issues/comments/" + w.Want(201, "POST "+R+"/issues/1/comments", `{"body":"Working"}`).At("id")
	w.Want(200, "PATCH "+comment, `{"body":"Done"}`)
	w.Want(201, "POST "+comment+"/reactions", `{"content":"eyes"}`)
	w.Want(200, "POST "+comment+"/reactions", `{"content":"eyes"}`)
	w.Want(200, "POST "+R+"/issues/1/labels", `{"labels":["errand:waiting","BUG"]}`)
	w.Want(200, "DELETE "+R+"/issues/1/labels/errand", "")
	w.Want(404, "DELETE "+R+"/issues/1/labels/errand", "")
	issue.DeleteComment(w.Maintainer, issue.Comment(w.Maintainer, "Oops").ID)

	comments := issue.CommentsBy(w.Bot())
	require.Len(t, comments, 1)
	assert.Equal(t, "Done", comments[0].Body)
	assert.Equal(t, []string{"Working"}, comments[0].Earlier)
	assert.Len(t, comments[0].Reactions, 1)
	assert.Equal(t, []string{"bug", "errand:waiting"}, issue.Labels())
	assert.Equal(t, []string{
		"issues opened maintainer", "issues labeled maintainer", "issues labeled maintainer",
		"issue_comment created errand[bot]", "issue_comment edited errand[bot]",
		"issues labeled errand[bot]", "issues unlabeled errand[bot]",
		"issue_comment created maintainer", "issue_comment deleted maintainer",
	}, w.Heard())
	assert.Equal(t, "[bug errand]", fixture.JSON(w.Deliveries()[0].Payload).At("issue.labels.*.name"))
	assert.Equal(t, "Bot", fixture.JSON(w.Deliveries()[3].Payload).At("sender.type"))
	assert.Equal(t, "[bug errand errand:waiting errand]", w.Get(R+"/issues/1/events").At("*.label.name"))
	assert.Equal(t, "[unlabeled labeled labeled labeled]", w.Get(R+"/issues/events").At("*.event"))
}

func TestPeopleLabelPullRequestsAsIssues(t *testing.T) {
	w := fixture.New(t)
	pull := w.OpenPull()
	w.Listen()
	for range 2 { // the repeat changes nothing
		pull.Label(w.Maintainer, "errand:review")
	}
	assert.Equal(t, "[errand:review]", w.Get(R+"/pulls/1").At("labels.*.name"))
	pull.Unlabel(w.Maintainer, "errand:review")
	assert.Empty(t, pull.Labels())
	assert.Equal(t, []string{"pull_request labeled maintainer", "pull_request unlabeled maintainer"}, w.Heard())
}

func TestCommentLimitCountsBytes(t *testing.T) {
	w := fixture.New(t)
	w.Repo.OpenIssue(w.Maintainer, "Broken", "")
	longest := strings.Repeat("é", 65536/2)
	w.Want(201, "POST "+R+"/issues/1/comments", `{"body":"`+longest+`"}`)
	assert.Contains(t, w.Want(422, "POST "+R+"/issues/1/comments", `{"body":"`+longest+`!"}`).String(), "too long")
}

func TestLockedAndDeletedIssues(t *testing.T) {
	w := fixture.New(t)
	issue := w.Repo.OpenIssue(w.Maintainer, "Broken", "")
	comment := issue.Comment(w.Maintainer, "Hello")
	issue.Lock(w.Maintainer)
	assert.Contains(t, w.Want(403, "POST "+R+"/issues/1/comments", `{"body":"Hi"}`).At("message"), "locked")
	issue.Delete(w.Maintainer)
	w.Want(410, "GET "+R+"/issues/1", "")
	w.Want(410, "POST "+R+"/issues/1/comments", `{"body":"Hi"}`)
	w.Want(404, fmt.Sprint("GET ", R, "/issues/comments/", comment.ID), "")
	for _, list := range []string{"/issues?state=all", "/issues/comments", "/issues/events"} {
		assert.Equal(t, "[]", w.Get("%s", R+list).At("*"), list)
	}
}

func TestPaging(t *testing.T) {
	w := fixture.New(t)
	for n := range 31 {
		w.Repo.OpenIssue(w.Maintainer, fmt.Sprint("Issue ", n), "")
	}
	first := w.Get(R + "/issues?state=all")
	assert.Equal(t, "31", first.At("0.number"))
	assert.Contains(t, nextPage(first), "state=all")
	second := w.Get("%s", nextPage(first))
	assert.Equal(t, "[1]", second.At("*.number"))
	assert.Empty(t, nextPage(second))
	assert.Equal(t, "[]", w.Get(R+"/issues?page=3").At("*"))
}

func TestSortingAndFiltering(t *testing.T) {
	w, advance := withClock(t)
	older, newer := w.Repo.OpenIssue(w.Maintainer, "Older", "", "bug"), w.Repo.OpenIssue(w.Maintainer, "Newer", "")
	a := older.Comment(w.Maintainer, "a")
	advance(time.Minute)
	newer.Comment(w.Maintainer, "b")
	newer.Close(w.Maintainer)
	advance(time.Minute)
	older.EditComment(w.Maintainer, a.ID, "c")

	for query, want := range map[string]string{
		"": "[c b]", "sort=updated": "[b c]", "sort=created&direction=desc": "[b c]",
	} {
		assert.Equal(t, want, w.Get(R+"/issues/comments?%s", query).At("*.body"), query)
	}
	for query, want := range map[string]string{
		"": "[1]", "state=all": "[2 1]", "state=all&sort=updated": "[1 2]",
	} {
		assert.Equal(t, want, w.Get(R+"/issues?%s", query).At("*.number"), query)
	}
	assert.Empty(t, w.Problems())
}

func TestETags(t *testing.T) {
	w := fixture.New(t)
	first := w.Get(R + "/issues")
	tag := first.Header.Get("ETag")
	again := w.Want(304, "GET "+R+"/issues", "", "If-None-Match", tag)
	assert.Equal(t, "4999", first.Header.Get("X-RateLimit-Remaining"))
	assert.Equal(t, "4999", again.Header.Get("X-RateLimit-Remaining"))
	w.Mint("").Want(200, "GET "+R+"/issues", "", "If-None-Match", tag)
	w.Repo.OpenIssue(w.Maintainer, "News", "")
	w.Want(200, "GET "+R+"/issues", "", "If-None-Match", tag)
}

func TestAttachments(t *testing.T) {
	w, advance := withClock(t)
	const image = "\x89PNG\r\n\x1a\npixels"
	anonymous := w.As("")

	public := w.NewRepo("acme/open", githubtest.RepoOptions{}).Attach([]byte(image))
	assert.Equal(t, image, anonymous.Get("%s", anonymous.Want(302, "GET "+public, "").Header.Get("Location")).String())

	private := w.Repo.Attach([]byte(image))
	w.Repo.OpenIssue(w.Maintainer, "Looks wrong", "![screen]("+private+") <!-- unseen -->")
	w.Want(404, "GET "+private, "")
	assert.Equal(t, "<nil>", w.Get(R+"/issues/1").At("body_html"))
	page := w.Want(200, "GET "+R+"/issues/1", "", "Accept", "application/vnd.github.full+json").At("body_html")
	assert.NotContains(t, page, "unseen")
	source := regexp.MustCompile(`src="([^"]+)"`).FindStringSubmatch(page)[1]
	assert.Equal(t, "image/png", anonymous.Get("%s", source).Header.Get("Content-Type"))
	anonymous.Want(403, "GET "+source+"0", "")
	advance(6 * time.Minute)
	anonymous.Want(403, "GET "+source, "")
	assert.Empty(t, w.Problems())
}
