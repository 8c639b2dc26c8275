package githubtest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

func mutation(name, id string) string {
	query := "mutation Change($id: ID!) { result: " + name + "(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"
	return fmt.Sprintf(`{"query":%q,"variables":{"id":%q}}`, query, id)
}

func TestCreatePull(t *testing.T) {
	w := fixture.New(t)
	head := w.Push("topic", "list.txt", fixture.Lines(10))
	create := func(status int, head, base string) fixture.Reply {
		return w.Want(status, "POST "+R+"/pulls", fmt.Sprintf(`{"title":"Fix","head":%q,"base":%q}`, head, base))
	}
	assert.Equal(t, "head", create(422, "missing", "main").At("errors.0.field"))
	assert.Equal(t, "base", create(422, "topic", "missing").At("errors.0.field"))
	assert.Equal(t, "No commits between topic and main", create(422, "main", "topic").At("errors.0.message"))

	created := create(201, "acme:topic", "main")
	assert.Equal(t, "1", created.At("number"))
	assert.Equal(t, head, created.At("head.sha"))
	assert.Equal(t, head, w.Repo.Resolve("refs/pull/1/head"))
	assert.Equal(t, "A pull request already exists for acme:topic.", create(422, "topic", "main").At("errors.0.message"))
	assert.Equal(t, "[1]", w.Get(R+"/pulls?head=acme:topic").At("*.number"))
	assert.Equal(t, "[]", w.Get(R+"/pulls?head=acme:other").At("*.number"))

	w.Want(200, "PATCH "+R+"/pulls/1", `{"state":"closed"}`)
	w.Push("topic", "more.txt", "more")
	assert.Equal(t, head, w.Get(R+"/pulls/1").At("head.sha"), "a closed pull request does not follow its branch")
	create(201, "topic", "main")
}

func TestDrafts(t *testing.T) {
	w := fixture.New(t)
	pull := w.OpenPull()
	id := w.Get(R + "/pulls/1").At("node_id")
	w.Listen()

	assert.JSONEq(t, `{"data":{"result":{"pullRequest":{"isDraft":true}}}}`,
		w.Want(200, "POST /graphql", mutation("convertPullRequestToDraft", id)).String())
	ready := mutation("markPullRequestReadyForReview", id)
	narrow := w.Mint(`{"permissions":{"pull_requests":"write"}}`)
	assert.Equal(t, "FORBIDDEN", narrow.Want(200, "POST /graphql", ready).At("errors.0.type"))
	assert.True(t, pull.View().Draft)
	w.Want(200, "POST /graphql", ready)
	assert.False(t, pull.View().Draft)
	unknown := mutation("convertPullRequestToDraft", "PR_x")
	assert.Equal(t, "NOT_FOUND", w.Want(200, "POST /graphql", unknown).At("errors.0.type"))
	assert.Equal(t,
		[]string{"pull_request converted_to_draft errand[bot]", "pull_request ready_for_review errand[bot]"}, w.Heard())

	w.Repo = w.NewRepo("acme/plain", githubtest.RepoOptions{NoDrafts: true})
	w.Push("topic", "new.txt", "new")
	refused := w.Want(422, "POST /repos/acme/plain/pulls", `{"title":"Fix","head":"topic","base":"main","draft":true}`)
	assert.Contains(t, refused.String(), "Draft pull requests are not supported")
}

func TestMergeableAndMerge(t *testing.T) {
	w := fixture.New(t)
	issue, pull := w.Repo.OpenIssue(w.Maintainer, "Broken", ""), w.OpenPull()
	pull.Edit(w.Maintainer, "Fix", "Closes #1")

	base := w.Push("main", "list.txt", fixture.Lines(9, 10, 11))
	pull.DelayMergeable(1)
	assert.Equal(t, "<nil>", w.Get(R+"/pulls/2").At("mergeable"))
	assert.Equal(t, "false", w.Get(R+"/pulls/2").At("mergeable"))
	assert.Equal(t, base, pull.View().BaseSHA)
	require.Error(t, pull.Merge(w.Maintainer))

	w.Push("main", "list.txt", fixture.Lines(1))
	assert.Equal(t, "true", w.Get(R+"/pulls/2").At("mergeable"))
	require.NoError(t, pull.Merge(w.Maintainer))
	merged, err := w.Repo.ReadFile("main", "list.txt")
	require.NoError(t, err)
	assert.Equal(t, fixture.Lines(1, 10), merged)
	assert.True(t, pull.View().Merged)
	assert.True(t, issue.View().Closed)
}

func TestPullFromFork(t *testing.T) {
	w := fixture.New(t)
	stranger := w.CreateUser("stranger", githubtest.RoleNone)
	fork := w.NewRepo("stranger/widgets", githubtest.RepoOptions{ForkOf: w.Repo})
	_, err := fork.Push(stranger, githubtest.Commit{
		Files: map[string]string{"moved.txt": fixture.Lines(20), "image.bin": "\x00\x01"}, Delete: []string{"list.txt"},
	})
	require.NoError(t, err)
	pull, err := w.Repo.OpenPull(stranger, githubtest.PullOptions{Title: "Move", From: fork, Head: "main"})
	require.NoError(t, err)

	w.Listen()
	head, err := fork.Push(stranger, githubtest.Commit{Files: map[string]string{"a b.txt": "one\ntwo"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"pull_request synchronize stranger"}, w.Heard())
	assert.Equal(t, "stranger/widgets", w.Get(R+"/pulls/1").At("head.repo.full_name"))
	files := w.Get(R + "/pulls/1/files")
	assert.Equal(t, "[added added renamed]", files.At("*.status"))
	assert.Equal(t, "[2 0 1]", files.At("*.additions"))
	assert.Equal(t, "@@ -0,0 +1,2 @@\n+one\n+two\n\\ No newline at end of file", files.At("0.patch"))
	assert.Equal(t, "<nil>", files.At("1.patch"))
	assert.Equal(t, "list.txt", files.At("2.previous_filename"))

	checkout := w.Clone()
	checkout.Git("fetch", "origin", "refs/pull/1/head")
	assert.Equal(t, head, checkout.Git("rev-parse", "FETCH_HEAD"))
	require.NoError(t, fork.DeleteBranch(stranger, "main"))
	assert.True(t, pull.View().Closed)
}

func TestInlineCommentsMustBeOnTheDiff(t *testing.T) {
	w := fixture.New(t)
	pull := w.OpenPull()
	review := func(status int, place string) {
		w.Want(status, "POST "+R+"/pulls/1/reviews",
			`{"event":"COMMENT","body":"Notes","comments":[{"body":"Here","path":"list.txt",`+place+`}]}`)
	}
	for _, place := range []string{
		`"line":6`, `"line":14`, `"line":10,"path":"other.txt"`, `"start_line":2,"line":10`, `"start_line":10,"line":10`,
		`"line":10,"side":"MIDDLE"`,
	} {
		review(422, place)
	}
	_, err := pull.Review(w.Maintainer, githubtest.CommentOnly, "",
		githubtest.InlineComment{Path: "list.txt", Line: 1, Body: "Here"})
	assert.ErrorContains(t, err, "Line could not be resolved")
	assert.Empty(t, pull.Reviews())
	for _, place := range []string{`"line":7`, `"start_line":8,"line":13`, `"line":10,"side":"LEFT"`, `"line":10`} {
		review(200, place)
	}
	comments := w.Get(R + "/pulls/1/comments")
	assert.Equal(t, "[7 13 10 10]", comments.At("*.line"))
	assert.Equal(t, "[1 8 4 5]", comments.At("*.position"))

	first := pull.View().HeadSHA
	w.Push("topic", "list.txt", fixture.Lines(10, 12))
	assert.Equal(t, "[7 <nil> 10 10]", w.Get(R+"/pulls/1/comments").At("*.line"), "one is outdated")
	single := `{"event":"COMMENT","body":"Notes","commit_id":%q,"comments":[{"body":"Here","path":"list.txt","line":15}]}`
	w.Want(422, "POST "+R+"/pulls/1/reviews", fmt.Sprintf(single, first))
	w.Want(200, "POST "+R+"/pulls/1/reviews", fmt.Sprintf(single, pull.View().HeadSHA))
}

func TestReviewThreads(t *testing.T) {
	w := fixture.New(t)
	w.Push("topic", "list.txt", fixture.Lines(10))
	w.Want(201, "POST "+R+"/pulls", `{"title":"Fix","head":"topic","base":"main"}`)
	pull := w.Repo.Pulls()[0]
	w.Want(422, "POST "+R+"/pulls/1/reviews", `{"event":"APPROVE"}`)
	w.CreateUser("stranger", githubtest.RoleNone)
	w.Want(422, "POST "+R+"/pulls/1/requested_reviewers", `{"reviewers":["stranger"]}`)
	w.Want(201, "POST "+R+"/pulls/1/requested_reviewers", `{"reviewers":["maintainer"]}`)
	assert.Equal(t, []string{"maintainer"}, pull.View().RequestedReviewers)

	w.Listen()
	review, err := pull.Review(w.Maintainer, githubtest.RequestChanges, "",
		githubtest.InlineComment{Path: "list.txt", Line: 10, Body: "Why?"})
	require.NoError(t, err)
	thread := review.Comments[0].ID
	reply := w.Want(201, fmt.Sprintf("POST %s/pulls/1/comments/%d/replies", R, thread), `{"body":"Because"}`)
	w.Want(422, "POST "+R+"/pulls/1/comments/"+reply.At("id")+"/replies", `{"body":"Nested"}`)

	assert.Empty(t, pull.View().RequestedReviewers)
	assert.Equal(t, thread, pull.ReviewComments()[1].InReplyTo)
	assert.Equal(t, "[CHANGES_REQUESTED COMMENTED]", w.Get(R+"/pulls/1/reviews").At("*.state"))
	assert.Equal(t, []string{"pull_request_review submitted maintainer", "pull_request_review submitted errand[bot]"}, w.Heard())
	payload := fixture.JSON(w.Deliveries()[0].Payload)
	assert.Equal(t, "changes_requested", payload.At("review.state"))
	assert.Equal(t, "<nil>", payload.At("review.body"))

	answer, err := pull.Reply(w.Maintainer, thread, "Fine")
	require.NoError(t, err)
	assert.Equal(t, 10, answer.Line)
}
