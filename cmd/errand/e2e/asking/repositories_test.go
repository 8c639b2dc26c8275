//go:build slow

package asking

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	output, err := exec.Command("git", append([]string{"--git-dir", dir}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestABugThatIsAlreadyFixedGetsTheEvidenceAndNoPullRequest(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Repo:   githubtest.RepoOptions{Files: map[string]string{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}},
		Script: modeltest.Steps(modeltest.Bash("sh sum.sh 2 2"), modeltest.Finish("Already fixed", "It prints 4.")),
	})
	issue := w.Label()
	w.AwaitJob(1, job.Succeeded)
	report := w.AwaitComment(issue, "no pull request").Body
	require.Contains(t, report, "It prints 4.")
	require.Contains(t, report, "2 passed")
	require.Empty(t, w.Repo.Pulls())
	require.Empty(t, git(t, w.Repo.Dir(), "branch", "--list", "errand/*"))
}

func TestAPrivateSubmoduleIsDiagnosedAndLeftAlone(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Fix(modeltest.Bash("git submodule update --init; git add -A"))...)})
	library := w.CreateRepo("other/library", githubtest.RepoOptions{Private: true, NotInstalled: true})
	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{
		Files:      map[string]string{".gitmodules": "[submodule \"library\"]\n\tpath = library\n\turl = " + library.CloneURL() + "\n"},
		Submodules: map[string]string{"library": library.Resolve("main")},
	})
	require.NoError(t, err)
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	pull := w.Pull().View()
	require.Contains(t, string(w.Model.Requests()[0].Body), "so they are empty folders: library")
	neverTold(w, "Git LFS")
	require.Regexp(t, `submodules were not fetched.*library`, pull.Body)
	require.Contains(t, git(t, w.Repo.Dir(), "ls-tree", pull.HeadSHA, "library"), "160000 commit "+library.Resolve("main"))
}

func TestSubmodulesAreFetchedAsFarAsTheRequesterAndTheReadersMay(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		public bool
		seen   string
	}{"private": {false, "open\nours\n"}, "public": {true, "open\n"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, e2e.Options{Public: want.public, Script: modeltest.Steps(e2e.Fix(modeltest.Bash("cat */word.txt"))...)})
			commit := githubtest.Commit{Files: map[string]string{}, Submodules: map[string]string{}}
			for word, options := range map[string]githubtest.RepoOptions{"open": {NotInstalled: true}, "ours": {Private: true}, "theirs": {Private: true}} {
				options.Files = map[string]string{"word.txt": word + "\n"}
				library := w.CreateRepo("acme/"+word, options)
				if word == "theirs" {
					library.SetRole(w.Maintainer, githubtest.RoleNone)
				}
				commit.Files[".gitmodules"] += "[submodule \"" + word + "\"]\n\tpath = " + word + "\n\turl = ../" + word + ".git\n"
				commit.Submodules[word] = library.Resolve("main")
			}
			commit.Files["test/library.sh"] = "grep -q open open/word.txt\n"
			_, err := w.Repo.Push(w.Maintainer, commit)
			require.NoError(t, err)
			w.Label()
			w.AwaitJob(1, job.Succeeded)
			told := w.Model.Requests()[1].Last()
			require.Contains(t, told, want.seen)
			require.NotContains(t, told, "theirs")
			require.Equal(t, !want.public, strings.Contains(told, "ours"))
			pull, statement := newest(w)
			require.Equal(t, proof.Proven, statement.Verdict)
			require.Empty(t, statement.BaseFailures)
			require.Regexp(t, `submodules were not fetched.*theirs`, pull.Body)
		})
	}
}

func TestGitLFSIsAStatedLimitAndNoPointerIsDamaged(t *testing.T) {
	t.Parallel()
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 12345\n"
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "data.bin": pointer}},
		Script: modeltest.Steps(
			e2e.Mend().And(modeltest.WriteFile("data.bin", "other bytes")), e2e.Finish(), e2e.Finish(), e2e.Finish(),
			modeltest.Bash("git checkout origin/main -- data.bin || git checkout HEAD -- data.bin"), e2e.Finish(),
		),
	})
	issue := w.Label()
	w.AwaitJob(1, job.Failed)
	require.Contains(t, string(w.Model.Requests()[0].Body), "files in Git LFS are only pointers")
	require.Contains(t, w.AwaitComment(issue, "Git LFS").Body, "data.bin")
	require.Empty(t, w.Repo.Pulls())

	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	pull := w.Pull().View()
	require.Contains(t, pull.Body, "Git LFS are only pointers")
	require.Equal(t, pointer, fileAt(w, pull.HeadSHA, "data.bin"))
}

func TestTheAgentCanAddCommitAndMoveAFolderWithoutTouchingOtherJobs(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{"old/a.txt": "a\n", "old/deep/b.txt": "b\n"}},
		Script: plots{
			"Move the folder": {
				modeltest.Bash("echo c >old/c.txt && git add old && git commit -qm 'Add a file' && git mv old new && git commit -qm 'Move it'"),
				e2e.Ask(), e2e.Finish(),
			},
			"Look around": {modeltest.Bash("ls -d old/* new; git log --all --format=%s"), e2e.Ask()},
		}.script,
	})
	issue := w.Repo.OpenIssue(w.Maintainer, "Move the folder", "", "errand")
	w.AwaitJob(1, job.Waiting)
	w.Repo.OpenIssue(w.Maintainer, "Look around", "", "errand")
	w.AwaitJob(2, job.Waiting)
	require.Contains(t, latest(w).Last(), "old/a.txt")
	require.NotRegexp(t, `c\.txt|Add a file|Move it`, latest(w).Last())
	mirrors, err := filepath.Glob(filepath.Join(w.DataDir, "mirrors", "*.git"))
	require.NoError(t, err)
	require.Len(t, mirrors, 1)
	require.Equal(t, 1, strings.Count(git(t, mirrors[0], "cat-file", "--batch-all-objects", "--batch-check"), " commit "))

	issue.Comment(w.Maintainer, "1")
	w.AwaitJob(1, job.Succeeded)
	head := w.Pull().View().HeadSHA
	require.Equal(t, "Move it\nAdd a file\n", git(t, w.Repo.Dir(), "log", "--format=%s", "main.."+head))
	require.Equal(t, "new/a.txt\nnew/c.txt\nnew/deep/b.txt\n", git(t, w.Repo.Dir(), "ls-tree", "-r", "--name-only", head, "old", "new"))
}

func TestTestsThatCannotStartAreUnverifiedAndNotAlreadyFailing(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{"run-tests.sh": "exec no-such-test-runner\n"}},
		Script: func(c modeltest.Conversation) modeltest.Reply {
			if c.Turns() == 0 {
				return e2e.Mend()
			}
			return e2e.Finish()
		},
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	pull, statement := newest(w)
	require.Equal(t, proof.Unverified, statement.Verdict)
	require.Empty(t, statement.BaseFailures)
	require.True(t, pull.Draft)
	require.NotRegexp(t, `(?i)already fail|also failing`, pull.Body)
	require.Equal(t, "action_required", w.Pull().CheckRuns()[0].Conclusion)
}
