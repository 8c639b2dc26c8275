package backtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/egress"
)

const history = `git init -q -b trunk origin; cd origin; mkdir tests src
commit() { git add -A; git commit -qm "$1"; git tag "$1"; }
echo 'x = 1' >a.py; echo 'fn f() {}' >src/lib.rs; commit first
echo 'x = 2' >a.py; echo 'assert x' >tests/test_a.py; commit fix
echo '# why' >>a.py; echo 'assert 1' >>tests/test_a.py; commit comment
printf 'fn f() { g() }\n#[test]\nfn t() { f() }\n' >src/lib.rs; commit inline
echo 'x = 3' >a.py; commit untested
cd ..
`

// open runs a script that leaves a repository in the folder clone.
func open(t *testing.T, script string) (*backtest, *strings.Builder) {
	dir := t.TempDir()
	sh := exec.Command("sh", "-ec", history+script)
	sh.Dir = dir
	sh.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.invalid", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.invalid",
	}
	output, err := sh.CombinedOutput()
	require.NoError(t, err, "%s", output)
	var said strings.Builder
	b := &backtest{Options: Options{Name: "clone", Last: 5, Progress: &said}}
	b.Env.Settings.Ceiling = func(string) policy.Ceiling { return policy.DefaultCeiling() }
	b.past, err = worktree.OpenPast(t.Context(), filepath.Join(dir, "clone", ".git"), filepath.Join(dir, "past"))
	require.NoError(t, err)
	return b, &said
}

func (b *backtest) subjects(t *testing.T) (subjects []string) {
	chosen, err := b.choose(t.Context())
	require.NoError(t, err)
	for _, id := range chosen {
		commit, err := b.past.Commit(id)
		require.NoError(t, err)
		subject, _ := describe(commit)
		subjects = append(subjects, subject)
	}
	return subjects
}

func TestRecentCommitsChangeCodeAndTests(t *testing.T) {
	b, _ := open(t, "git clone -q --shared origin clone")
	assert.Equal(t, []string{"inline", "fix"}, b.subjects(t))
	b.Last = 1
	assert.Equal(t, []string{"inline"}, b.subjects(t))
	b.Commits = []string{"comment", "HEAD", "untested"}
	assert.Equal(t, []string{"comment", "untested"}, b.subjects(t))

	for name, problem := range map[string]string{
		"first": "is the first commit", "fix..HEAD": "is not a commit", "--all": "is not a commit", "^HEAD": "is not a commit",
		"HEAD:a.py": "is not a commit",
	} {
		b.Commits = []string{name}
		_, err := b.choose(t.Context())
		assert.ErrorContains(t, err, problem, name)
	}
}

func TestAShallowCloneSaysWhatItLacks(t *testing.T) {
	b, said := open(t, `git clone -q --depth 2 "file://$PWD/origin" clone`)
	assert.Empty(t, b.subjects(t))
	assert.Contains(t, said.String(), "No commit changes both code and tests, of the 1")
	b.Commits = []string{"HEAD^"}
	_, err := b.choose(t.Context())
	assert.ErrorContains(t, err, "git fetch --deepen")
}

func TestAPartialCloneIsNotFilledIn(t *testing.T) {
	b, said := open(t, `git -C origin config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD/origin" clone`)
	assert.Empty(t, b.subjects(t))
	assert.Contains(t, said.String(), "made without --filter")
	head, err := b.past.Resolve(t.Context(), "HEAD")
	require.NoError(t, err)
	complete, err := b.past.Complete(t.Context(), []string{head})
	require.NoError(t, err)
	assert.False(t, complete)
}

func TestProgressShowsHeadlinesAlone(t *testing.T) {
	var shown strings.Builder
	log := &headlines{to: &shown}
	for _, part := range []string{"== Checking he", "ad (0123456789ab)\nok 1\n", strings.Repeat("x", 1000), "\n# test: exit code 1 (1.5s)\n"} {
		fmt.Fprint(log, part)
	}
	assert.Equal(t, "      Checking head\n        test: exit code 1 (1.5s)\n", shown.String())
}

func TestAdviceNamesWhatToChange(t *testing.T) {
	rules := &policy.Policy{Commands: []policy.Command{{Name: "test", Check: true}}}
	on := func(name string, status proof.Status, counts *proof.Counts) proof.Evidence {
		return proof.Evidence{Runs: []proof.Run{{Name: name, Way: proof.OnHead, Required: true, Status: status, Counts: counts}}}
	}
	for want, evidence := range map[string]proof.Evidence{
		"under setup":          on("setup", proof.Fail, nil),
		"a longer timeout":     on("test", proof.TimedOut, nil),
		"report_file":          on("test", proof.Unreadable, nil),
		"result for each test": on("test", proof.Pass, nil),
		"fails at this commit": on("test", proof.Fail, &proof.Counts{Failed: 1}),
	} {
		assert.Contains(t, strings.Join(advise(evidence, rules, nil), "\n"), want)
	}
	refused := []proof.Egress{{Host: "cache.invalid", Reason: string(egress.ReasonPrivate)}}
	assert.Regexp(t, `cache\.invalid.*egress\.private_addresses.*No test command`, advise(proof.Evidence{}, &policy.Policy{}, refused))
	assert.Empty(t, advise(proof.Evidence{Verdict: proof.Proven}, rules, refused))
}
