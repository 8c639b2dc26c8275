package github_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestTextIsReadAsItStood(t *testing.T) {
	var elapsed atomic.Int64
	start := time.Now().Truncate(time.Second)
	second := func(n int64) time.Time { return start.Add(time.Duration(n) * time.Second) }
	w := newWorld(t, githubtest.RepoOptions{Private: true}, func(config *githubtest.Config) {
		config.Now = func() time.Time { return second(elapsed.Load()) }
	})
	read := func() github.Issue { return must(w.repo.Issue(t.Context(), w.issue.Number))(t) }
	require.Equal(t, "It is off by one.", must(w.repo.BodyAt(t.Context(), read().NodeID, start))(t), "never edited")

	for _, n := range []int64{2, 4} {
		elapsed.Store(n)
		w.issue.Edit(w.maintainer, fmt.Sprint("Title ", n), fmt.Sprint("Body ", n))
	}
	for at, want := range map[int64][2]string{
		0: {"Sum is wrong", "It is off by one."},
		2: {"Sum is wrong", "It is off by one."},
		3: {"Title 2", "Body 2"},
		5: {"Title 4", "Body 4"},
	} {
		require.Equal(t, want[0], must(w.repo.TitleAt(t.Context(), read(), second(at)))(t), at)
		require.Equal(t, want[1], must(w.repo.BodyAt(t.Context(), read().NodeID, second(at)))(t), at)
	}

	// With enough edits, the revision that was approved could be one that GitHub has dropped.
	for n := range 100 {
		w.issue.Edit(w.maintainer, "Title", fmt.Sprint("Flood ", n))
	}
	_, err := w.repo.BodyAt(t.Context(), read().NodeID, second(3))
	require.ErrorIs(t, err, github.ErrNoHistory)

	comment := w.issue.Comment(w.maintainer, "First.")
	w.issue.EditComment(w.maintainer, comment.ID, "Second.")
	node := must(w.repo.Comment(t.Context(), comment.ID))(t).NodeID
	require.Equal(t, "First.", must(w.repo.BodyAt(t.Context(), node, second(4)))(t))
	w.issue.DeleteCommentRevisions(comment.ID)
	_, err = w.repo.BodyAt(t.Context(), node, second(4))
	require.ErrorIs(t, err, github.ErrNoHistory)

	_, err = w.repo.BodyAt(t.Context(), "I_none", start)
	require.ErrorIs(t, err, github.ErrNotFound)
}
