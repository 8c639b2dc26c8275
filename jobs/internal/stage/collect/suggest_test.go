package collect_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

// onPersonsPull returns a prepared job on a pull request that makes the second of ten lines a capital.
func onPersonsPull(t *testing.T) *stagetest.Job {
	w := threadtest.New(t)
	for _, commit := range []githubtest.Commit{
		{Branch: "main", Files: map[string]string{"list.txt": strings.ToLower(theirs)}},
		{Branch: "theirs", Files: map[string]string{"list.txt": theirs}},
	} {
		_, err := w.Hosted.Push(w.Maintainer, commit)
		require.NoError(t, err)
	}
	pull, err := w.Hosted.OpenPull(w.Maintainer, githubtest.PullOptions{Title: "Shout", Head: "theirs"})
	require.NoError(t, err)
	j := stagetest.OnGitHub(w, job.Fix, job.Place{Repo: w.Repo, Number: pull.Number, Pull: true})
	require.NoError(t, j.Step(j.Prepare()))
	return j
}

const theirs = "a\nB\nc\nd\ne\nf\ng\nh\ni\nj\n"

func TestOnlyWhatOneTapCanCommitIsSuggested(t *testing.T) {
	t.Parallel()
	j := onPersonsPull(t)
	edit := func(pairs ...string) stagetest.Files {
		return stagetest.Files{"list.txt": strings.NewReplacer(pairs...).Replace(theirs)}
	}
	at := func(first, last int, lines string) job.Suggestion {
		return job.Suggestion{Path: "list.txt", First: first, Last: last, Lines: lines}
	}
	for _, c := range []struct {
		name  string
		files stagetest.Files
		want  []job.Suggestion
	}{
		{"a range and a deletion", edit("B\nc\n", "x\n", "e\n", ""), []job.Suggestion{at(2, 3, "x\n"), at(5, 5, "")}},
		{"insertions", edit("a\n", "0\na\n1\n", "d\n", "d\n2\n"), []job.Suggestion{at(1, 1, "0\na\n"), at(2, 2, "1\nB\n"), at(4, 4, "d\n2\n")}},
		{"a line that the diff does not show", edit("B", "x", "f", "y"), nil},
		{"a call to a bot", edit("B", "@somebot merge"), nil},
		{"an annotation and a colour", edit("B", "@Override #123"), []job.Suggestion{at(2, 2, "@Override #123\n")}},
		{"many lines", edit("B\n", strings.Repeat("x\n", 41)), nil},
		{"a new file", stagetest.Files{"list.txt": edit("B", "x")["list.txt"], "new.txt": "x\n"}, nil},
	} {
		j.Collect(c.files)
		assert.Equal(t, c.want, j.Job.Work[0].Suggestions, c.name)
		j.Change(func(record *job.Record) { record.Job.Step = job.Agent })
	}
}

func TestAHeadIsNotProvedTwice(t *testing.T) {
	t.Parallel()
	j := onPersonsPull(t)
	for _, next := range []job.Step{job.Check, job.Push} {
		j.Finished()
		require.NoError(t, j.Step(collect.Stage{}))
		require.Equal(t, next, j.Job.Step)
		j.Change(func(record *job.Record) {
			record.Job.Work[0].Proof = "proof"
			require.NoError(t, record.Succeed())
			require.NoError(t, threadtest.Starts(job.Fix, record.Job.Place)(record))
		})
		require.NoError(t, j.Step(j.Prepare()))
	}
}
