//go:build bench

package bench

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// largeSuite is the plain run from which the targets are ratios. Below it a job may add smallSuiteGrace.
	largeSuite      = 30 * time.Second
	smallSuiteGrace = 15 * time.Second
	// realLimit bounds one step of a job on a real repository.
	realLimit = 30 * time.Minute
)

// registrySetting matches the variables by which package managers find their settings.
var registrySetting = regexp.MustCompile(`^(?:HOME|SSL_CERT_FILE|CARGO_HOME|RUSTUP_HOME)=`)

// TestEvidenceOnRealRepositories has a scripted agent make the fixes that BENCH_FIXES names, as "CLONE@COMMIT …".
// Their set-ups download what they need.
func TestEvidenceOnRealRepositories(t *testing.T) {
	fixes := strings.Fields(os.Getenv("BENCH_FIXES"))
	if len(fixes) == 0 {
		t.Skip("set BENCH_FIXES to commits of local clones, as in ../chi@29164f0")
	}
	for _, fix := range fixes {
		t.Run(filepath.Base(fix), func(t *testing.T) {
			clone, commit, _ := strings.Cut(fix, "@")
			measureFix(t, clone, commit)
		})
	}
}

// puppet is a world whose agent does as it is told, one turn at a time.
type puppet struct {
	*e2e.World
	asked   chan string
	replies chan modeltest.Reply
}

// do answers the request that is waiting, and returns the result that the next one brings.
func (p puppet) do(reply modeltest.Reply) string {
	p.replies <- reply
	return p.next()
}

func (p puppet) next() string {
	select {
	case told := <-p.asked:
		return told
	case <-time.After(realLimit):
		require.FailNow(p.T, "the model was not asked")
		return ""
	}
}

// finish ends the nth job, also where the agent is told that its tests ask too little, and returns once there is a pull request.
func (p puppet) finish(n int) {
	p.replies <- e2e.Finish()
	for deadline := time.Now().Add(realLimit); len(p.Repo.Pulls()) < n; {
		select {
		case <-p.asked:
			p.replies <- e2e.Finish()
		case <-time.After(20 * time.Millisecond):
			require.True(p.T, time.Now().Before(deadline), "no pull request came")
		}
	}
}

// think stands for the model's time. It returns once the base has been checked, and the machine is idle.
func (p puppet) think() {
	isChecking := func() bool {
		found, _ := filepath.Glob(filepath.Join(p.DataDir, "workspaces", "*"+job.SideSuffixes[0]))
		return len(found) > 0
	}
	for before := time.Duration(0); machineCPU()-before > 100*time.Millisecond || isChecking(); time.Sleep(2 * time.Second) {
		before = machineCPU()
	}
}

// machineCPU is the time that all processes have had, which takes in those of sandboxes that have gone.
func machineCPU() time.Duration {
	var user, nice, system time.Duration
	stat, _ := os.ReadFile("/proc/stat")
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d", &user, &nice, &system)
	return (user + nice + system) * 10 * time.Millisecond
}

func measureFix(t *testing.T, clone, commit string) {
	parent := t.TempDir()
	run(t, "sh", "-c", `GIT_INDEX_FILE=$3/.index git -C "$1" --work-tree "$3" restore --source "$2^" . && rm -f "$3/.index"`, "sh", clone, commit, parent)
	patch, err := exec.Command("git", "-C", clone, "diff", "--binary", commit+"^", commit).Output()
	require.NoError(t, err)
	apply := modeltest.Bash("echo " + base64.StdEncoding.EncodeToString(patch) + " | base64 -d | git apply")
	p := puppet{asked: make(chan string, 1), replies: make(chan modeltest.Reply)}
	p.World = e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Folder: parent}, Settings: "sandbox: {fetch_toolchains: true}",
		Env: slices.DeleteFunc(os.Environ(), func(pair string) bool { return !registrySetting.MatchString(pair) }),
		Script: func(c modeltest.Conversation) modeltest.Reply {
			p.asked <- c.Last()
			select {
			case reply := <-p.replies:
				return reply
			case <-t.Context().Done():
				return e2e.Finish()
			}
		},
	})

	// The first job fills the caches, and its agent makes the plain run: the second of two, with nothing beside it.
	test := modeltest.Call("run_command", modeltest.Args{"name": "test"})
	p.Label()
	p.next()
	require.Contains(t, p.do(test), "Exit code")
	p.think()
	cpu := machineCPU()
	plain := timed(func() { p.do(test) })
	plainCPU := machineCPU() - cpu
	p.do(apply)
	p.finish(1)
	p.AwaitJob(1, job.Succeeded)

	_, err = p.Repo.Push(p.Maintainer, githubtest.Commit{Files: map[string]string{"NOTES.md": "The mainline has moved.\n"}})
	require.NoError(t, err)
	p.think()
	cpu = machineCPU()
	p.Label()
	p.next()
	p.do(apply)
	p.think()
	toPull := timed(func() { p.finish(2) })
	p.AwaitJob(2, job.Succeeded)
	cpu = machineCPU() - cpu
	statement, _ := p.Proof(p.Repo, p.Repo.Pulls()[1].View().HeadSHA)
	require.Equal(t, proof.Proven, statement.Verdict, statement.Reason)

	name := fmt.Sprintf("%s %.7s: ", filepath.Base(clone), commit)
	target := 1.5
	if plain < largeSuite {
		target = float64((plain+smallSuiteGrace)*100/plain) / 100
	}
	compareTimes(name+"finish to the pull request", times{toPull}, "a plain run", times{plain}, target)
	compareTimes(name+"CPU of a second job, on a new base", times{cpu}, "a plain run", times{plainCPU}, 2.5)
	if plain < largeSuite {
		table[len(table)-1].target = "none for so small a suite"
		table[len(table)-1].missed = false
	}
	for _, r := range statement.Runs {
		t.Logf("%s %s: %s, %d ms", r.Way, r.Name, r.Status, r.DurationMS)
	}
	p.Stop()
	compareMutants(t, name, clone, commit, statement.Runs)
}
