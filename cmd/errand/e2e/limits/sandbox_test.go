//go:build slow

package limits

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// The system counts these, with the shell and the guest, so they are tried a little below and a little above.
func TestASandboxsMemoryAndProcesses(t *testing.T) {
	t.Parallel()
	const fork = `perl -e 'for (1..$ARGV[0]) { $p = fork; defined $p or die "fork: $!"; $p or sleep 999, exit; push @all, $p }
		END { local $?; kill 9, @all; wait for @all }' `
	for name, c := range map[string]struct{ setting, below, above, words string }{
		"memory": {
			"sandbox_memory: 384MiB", "dd if=/dev/zero of=/dev/null count=1 bs=340M", "dd if=/dev/zero of=/dev/null count=1 bs=385M",
			"its memory limit|memory exhausted",
		},
		"processes": {"", "exec " + fork + "1020", "exec " + fork + "1050", "its processes limit|fork: Resource temporarily"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, e2e.Options{Settings: "limits: {" + c.setting + "}", Script: modeltest.Steps(
				e2e.Mend(), modeltest.Bash(c.below), modeltest.Bash(c.above), e2e.Ask(),
			)})
			_, id := work(w, e2e.IssueTitle, job.Waiting)
			assert.Contains(t, told(w)[1], "Exit code 0.")
			assert.Regexp(t, c.words, told(w)[2])
			requireFixKept(w, id)
		})
	}
}

func TestASandboxsDisk(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Settings: "limits: {sandbox_disk: 32MiB}", Script: modeltest.Steps(
		modeltest.Bash("head -c 30M /dev/zero >/tmp/a; sleep 0.5"),
		e2e.Mend().And(modeltest.Bash("head -c 2M /dev/zero >/tmp/b; "+sleeper.String())),
	)})
	issue, id := work(w, e2e.IssueTitle, job.Failed)
	assert.Contains(t, told(w)[0], "Exit code 0.")
	w.AwaitComment(issue, "limits.sandbox_disk")
	assert.True(t, sleeper.Gone())
	requireFixKept(w, id)
}

func TestAStoppedWorkspacesTime(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "limits: {agent_turns: 1}"})
	issue, id := work(w, e2e.IssueTitle, job.Failed)
	record, err := w.Records().Job(t.Context(), id)
	require.NoError(t, err)
	listing := func() string { return w.Must("workspaces", "list") }
	require.Contains(t, listing(), record.Job.Since.Add(14*24*time.Hour).Local().Format(time.DateOnly))

	w.Stop()
	w.Amend("limits: {keep_workspaces: 1ms}")
	w.Start()
	w.Await("the workspace to go", func() bool { return !strings.Contains(listing(), record.Job.Workspace) })
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, w.Pull().Snapshot().Files)
}
