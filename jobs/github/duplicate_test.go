package github_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

var errLost = errors.New("the job was lost")

// rival is one of several servers. It may write until lost ends.
func (w *world) rival(lost context.Context) *github.Repo {
	return must(github.NewApp(github.Config{
		AppID: w.server.AppID(), PrivateKey: w.server.PrivateKey(), APIURL: w.server.APIURL(), WebURL: w.server.WebURL(),
		MayWrite: func(context.Context) error { return context.Cause(lost) },
	}))(w).Repo(w.repo.Ref())
}

// overtake has a server stall with its post under way, lose the job to another that posts the same, and wake.
func (w *world) overtake(path string, post func(context.Context, *github.Repo) (int64, error)) (kept int64) {
	ctx, lose := context.WithCancelCause(w.Context())
	gate := w.server.Block(githubtest.Match{Method: http.MethodPost, Path: path})
	woken := make(chan struct{})
	go func() { defer close(woken); _, _ = post(ctx, w.rival(ctx)) }()
	<-gate.Reached()
	lose(errLost)
	kept = must(post(w.Context(), w.rival(w.Context())))(w)
	require.Contains(w, w.statusesDuring(func() { gate.Release(); <-woken }), http.StatusNoContent, "a duplicate was deleted")
	return kept
}

func TestTheCommentOfAServerThatWakesTooLateIsRemoved(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	kept := w.overtake("*/comments", func(ctx context.Context, repo *github.Repo) (int64, error) {
		comment, err := repo.EnsureComment(ctx, w.issue.Number, "question", "Which?")
		return comment.ID, err
	})
	left := w.issue.CommentsBy(w.server.Bot())
	require.Len(t, left, 1)
	require.Equal(t, kept, left[0].ID)
}

func TestTheReplyOfAServerThatWakesTooLateIsRemoved(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	pull := w.openPull()
	must(w.repo.EnsureReview(t.Context(), pull.Number, github.ReviewSpec{
		Key: "review", Body: "One remark.", Comments: []job.ReviewComment{{Path: "sum.txt", Line: 1, Body: "Why?"}},
	}))(t)
	thread := must(w.repo.ReviewComments(t.Context(), pull.Number))(t)[0].ID
	kept := w.overtake("*/replies", func(ctx context.Context, repo *github.Repo) (int64, error) {
		reply, err := repo.EnsureReply(ctx, pull.Number, thread, "reply", "Because.")
		return reply.ID, err
	})
	left := must(w.repo.ReviewComments(t.Context(), pull.Number))(t)
	require.Len(t, left, 2)
	require.Equal(t, kept, left[1].ID)
}

func TestAServerThatHasLostItsJobWritesNothing(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	lost, lose := context.WithCancelCause(t.Context())
	lose(errLost)
	_, err := w.rival(lost).EnsureComment(t.Context(), w.issue.Number, "question", "Which?")
	require.ErrorIs(t, err, errLost)
	require.Empty(t, w.issue.CommentsBy(w.server.Bot()))
}
