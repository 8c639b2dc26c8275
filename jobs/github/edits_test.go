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

func TestEditorsAreThoseWhoHadEditedByThen(t *testing.T) {
	var elapsed atomic.Int64
	start := time.Now().Truncate(time.Second)
	w := newWorld(t, githubtest.RepoOptions{}, func(config *githubtest.Config) {
		config.Now = func() time.Time { return start.Add(time.Duration(elapsed.Load()) * time.Second) }
	})
	issue := must(w.repo.Issue(t.Context(), w.issue.Number))(t)
	elapsed.Store(2)
	w.issue.Edit(w.server.CreateBot("tidy"), "Tidied", "Tidied.")
	elapsed.Store(4)
	w.issue.Edit(w.server.CreateUser("late", githubtest.RoleTriage), "Late", "Late.")

	by := start.Add(3 * time.Second)
	require.Equal(t, []string{"tidy[bot]", issue.Author.Login}, must(w.repo.Editors(t.Context(), issue.NodeID, by))(t))
	require.Equal(t, []string{"tidy[bot]"}, must(w.repo.Renamers(t.Context(), issue.Number, by))(t))
}

func TestAWorkflowsTokenMayWriteInAnOldOrganization(t *testing.T) {
	for year, want := range map[int]bool{2019: true, 2024: false} {
		t.Run(fmt.Sprint(year), func(t *testing.T) {
			// The stand-in's accounts date from its start, and the repository from later.
			var started atomic.Bool
			w := newWorld(t, githubtest.RepoOptions{}, func(config *githubtest.Config) {
				config.Now = func() time.Time {
					if started.Swap(true) {
						return time.Now()
					}
					return time.Date(year, time.May, 1, 0, 0, 0, 0, time.UTC)
				}
			})
			require.Equal(t, want, must(w.repo.WorkflowTokenMayWrite(t.Context()))(t))
		})
	}
}
