//go:build slow

package asking

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func granted(statement *proof.Statement) (grants []string) {
	for _, grant := range statement.Grants {
		grants = append(grants, grant.By+": "+grant.Kind+" "+grant.Value)
	}
	return grants
}

// At these prices, a costly turn spends two dollars of a job's one.
const smallBudget = "model: {prices: {input: 1, output: 100}}\nlimits: {job_usd: 1, max_budget_usd: 50}"

func costly(reply modeltest.Reply) modeltest.Reply {
	return reply.Using(modeltest.Usage{Input: 10, Output: 20_000})
}

func TestAtTheSpendingLimitTheJobWaitsForABudget(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Settings: smallBudget, Script: modeltest.Steps(costly(e2e.Mend()), e2e.Finish())})
		issue := w.Label()
		require.Equal(t, job.ForBudget, w.AwaitJob(1, job.Waiting).WaitingFor)
		w.AwaitComment(issue, "spending limit of $1.00")
		issue.Comment(w.Stranger, "/errand budget 20")
		require.Contains(t, say(w, issue, w.Maintainer, "/errand budget 51"), "limits.max_budget_usd")
		require.Equal(t, job.Waiting, w.Jobs()[0].State)

		issue.Comment(w.Maintainer, "/errand budget $25")
		w.AwaitJob(1, job.Succeeded)
		_, statement := newest(w)
		require.Equal(t, []string{"maintainer: budget $25.00"}, granted(statement))
	})
}

func TestABudgetGivenDuringTheRunIsNotAskedFor(t *testing.T) {
	t.Parallel()
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Settings: smallBudget, Script: modeltest.Steps(costly(e2e.Mend()).After(gate), e2e.Finish())})
	issue := w.Label()
	reach(w, gate)
	say(w, issue, w.Maintainer, "/errand budget 25")
	gate.Open()
	w.AwaitJob(1, job.Succeeded)
	require.Empty(t, w.Posted(issue, "spending limit"))
}

func TestAfterTheAccountRunsOutOfCreditARetryGoesOn(t *testing.T) {
	t.Parallel()
	var paid atomic.Bool
	w := e2e.New(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		if c.Turns() > 0 && !paid.Load() {
			return modeltest.Fail(modeltest.OutOfCredit())
		}
		return modeltest.Steps(e2e.Fix()...)(c)
	}})
	issue := w.Label()
	failed := w.AwaitJob(1, job.Failed)
	require.Contains(t, w.AwaitComment(issue, "`/errand retry`").Body, "credit")
	require.Contains(t, w.Must("jobs", "patch", failed.ID), "+"+e2e.FixedSum)

	paid.Store(true)
	before := len(w.Model.Requests())
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	require.Len(t, w.Model.Requests(), before+1)
	_, statement := newest(w)
	require.Equal(t, proof.Proven, statement.Verdict)
}

// registry is a package host on loopback.
type registry struct {
	host string
	hits atomic.Int32
}

func newRegistry(t *testing.T) *registry {
	r := &registry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r.hits.Add(1)
		_, _ = w.Write([]byte("a package\n"))
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r
}

func (r *registry) fetch() string {
	return `curl -fsS --noproxy "" --proxy "$HTTP_PROXY" http://` + r.host + "/\n"
}

// ceiling is the operator's setting under which a maintainer may allow the registry.
func (r *registry) ceiling() string {
	return fmt.Sprintf("egress: {hosts: [%q], private_addresses: [127.0.0.1/32]}", r.host)
}

func installing(script string) githubtest.RepoOptions {
	repo := policy("setup: {run: [sh, install.sh]}\n")
	repo.Files["install.sh"] = script
	return repo
}

func TestABlockedRegistryIsNamedWithTheLineToAdd(t *testing.T) {
	t.Parallel()
	packages := newRegistry(t)
	w := e2e.New(t, e2e.Options{Repo: installing(packages.fetch())})
	issue := w.Label()
	require.Equal(t, job.ForHost, w.AwaitJob(1, job.Waiting).WaitingFor)
	message := w.AwaitComment(issue, "/errand allow "+packages.host).Body
	require.Contains(t, message, "The operator must first add")
	require.Contains(t, say(w, issue, w.Maintainer, "/errand allow "+packages.host), "The operator does not allow")
	require.Zero(t, packages.hits.Load())

	w.Stop()
	w.Configure(packages.ceiling())
	w.Start()
	line := regexp.MustCompile(`(?m)^egress: .*`).FindString(message)
	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: policy("setup:\n  run: [sh, install.sh]\n  " + line + "\n").Files})
	require.NoError(t, err)
	issue.Comment(w.Maintainer, "/errand continue")
	w.AwaitJob(1, job.Succeeded)
	require.Positive(t, packages.hits.Load())
}

func TestTheAgentWaitsForAHostThatItNeeds(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		packages := newRegistry(t)
		w := e2e.New(t, e2e.Options{Poll: poll, Settings: packages.ceiling(), Script: modeltest.Steps(e2e.Fix(
			modeltest.Bash(packages.fetch()),
			modeltest.Call("request_host", modeltest.Args{"host": packages.host, "reason": "The format is described there."}),
			modeltest.Bash(packages.fetch()),
		)...)})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		require.NotContains(t, w.AwaitComment(issue, "The format is described there.").Body, "The operator must")
		require.Zero(t, packages.hits.Load())

		issue.Comment(w.Maintainer, "/errand allow "+packages.host)
		w.AwaitJob(1, job.Succeeded)
		require.Contains(t, latest(w).Text(), "a package")
		_, statement := newest(w)
		require.Equal(t, []string{"maintainer: host " + packages.host}, granted(statement))
	})
}

func TestAHostAllowedDuringTheRunIsNotAskedFor(t *testing.T) {
	t.Parallel()
	packages, gate := newRegistry(t), modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Settings: packages.ceiling(), Script: modeltest.Steps(e2e.Fix(
		modeltest.Call("request_host", modeltest.Args{"host": packages.host, "reason": "The format is described there."}).After(gate),
		modeltest.Bash(packages.fetch()),
	)...)})
	issue := w.Label()
	reach(w, gate)
	say(w, issue, w.Maintainer, "/errand allow "+packages.host)
	gate.Open()
	w.AwaitJob(1, job.Succeeded)
	require.Empty(t, w.Posted(issue, "The format is described there."))
	require.Contains(t, latest(w).Text(), "maintainer allowed "+packages.host)
	require.Positive(t, packages.hits.Load())
}

func TestTheChecksWaitForAHostThatOnlyTheHeadsSetupNeeds(t *testing.T) {
	t.Parallel()
	packages := newRegistry(t)
	w := e2e.New(t, e2e.Options{
		Settings: packages.ceiling(), Repo: installing("true\n"),
		Script: modeltest.Steps(e2e.Fix(modeltest.WriteFile("install.sh", packages.fetch()))...),
	})
	issue := w.Label()
	require.Equal(t, job.Check, w.AwaitJob(1, job.Waiting).Step)
	issue.Comment(w.Maintainer, "/errand continue")
	w.AwaitJob(1, job.Succeeded)
	pull, statement := newest(w)
	require.Equal(t, proof.Unverified, statement.Verdict)
	require.True(t, pull.Draft)
	require.Contains(t, pull.Body, packages.host)
	require.Zero(t, packages.hits.Load())

	issue = w.Label()
	w.AwaitComment(issue, "To check the change, set-up needs")
	issue.Comment(w.Maintainer, "/errand allow "+packages.host)
	w.AwaitJob(2, job.Succeeded)
	_, statement = newest(w)
	require.Contains(t, []proof.Verdict{proof.Proven, proof.Checked}, statement.Verdict)
	require.Equal(t, []string{"maintainer: host " + packages.host}, granted(statement))
	require.Len(t, w.Model.Requests(), 6, "neither job spent a turn on a repair")
}
