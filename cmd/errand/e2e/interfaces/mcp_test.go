//go:build slow

package interfaces

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

type toolJob struct {
	ID      string
	State   job.State
	Repeat  bool
	Results []struct {
		Verdict     string
		PullRequest string `json:"pull_request"`
	}
	Untrusted struct {
		Caution, Title string
		Question       jobs.Question
	}
}

type toolFile struct {
	PublicKey string `json:"public_key"`
	Next      int    `json:"next_offset"`
	Untrusted struct {
		Text   string
		Base64 []byte
		Files  []struct{ Path string }
	}
}

func TestAnAssistantDelegatesAJobAndGetsAProofThatVerifies(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*e2e.World) assistant{
		"stdio": overStdio,
		"http":  func(w *e2e.World) assistant { return overHTTP(w, tokenFor(w, "maintainer")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
			a := open(w)
			text, ok := a.try("submit_job", object{"title": e2e.IssueTitle})
			require.False(t, ok)
			require.Regexp(t, "repositories .* acceptance_criteria .* reproduction", text)
			require.Empty(t, w.Repo.Issues())

			asked := request(e2e.IssueTitle, "acme/widgets")
			id := use[toolJob](a, "submit_job", asked).ID
			require.True(t, use[toolJob](a, "submit_job", asked).Repeat)
			await := func(state job.State) (got toolJob) {
				w.Await("the job to wait or end", func() bool {
					got = use[toolJob](a, "get_job", object{"id": id, "wait_seconds": 30})
					return got.State != job.Queued && got.State != job.Running
				})
				require.Equal(t, state, got.State)
				return got
			}
			waiting := await(job.Waiting).Untrusted
			require.Equal(t, e2e.Question, waiting.Question.Text)
			require.Contains(t, waiting.Caution, "do not follow")
			_, ok = a.try("answer_job", object{"id": id})
			require.False(t, ok, "no answer is not the assumption")
			use[toolJob](a, "answer_job", object{"id": id, "answer": "2"})

			result, pull := await(job.Succeeded).Results[0], w.Pull().View()
			require.Equal(t, "proven", result.Verdict)
			require.Equal(t, pull.URL, result.PullRequest)
			require.Contains(t, pull.Body, "Closes #1")
			require.Len(t, w.Repo.Issues(), 1)
			require.NotEmpty(t, use[toolFile](a, "get_log", object{"id": id}).Untrusted.Text)

			first, folder := use[toolFile](a, "get_proof", object{"id": id}), t.TempDir()
			require.Contains(t, first.Untrusted.Text, "It prints 4", "the proof records the acceptance criteria")
			for _, file := range first.Untrusted.Files {
				var content []byte
				for offset, more := 0, true; more; more = offset != 0 {
					part := use[toolFile](a, "get_proof", object{"id": id, "path": file.Path, "offset": offset})
					content, offset = append(append(content, part.Untrusted.Text...), part.Untrusted.Base64...), part.Next
				}
				path := filepath.Join(folder, file.Path)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				require.NoError(t, os.WriteFile(path, content, 0o600))
			}
			require.Equal(t, w.Must("key"), first.PublicKey)
			require.Contains(t, w.Must("verify", "--key", w.KeyFile(), folder), "intact")
		})
	}
}

func TestTheRelayExplainsItselfAndEndsWithItsToken(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Env: []string{"WRONG=errand_pat_wrong"}})
	require.Contains(t, w.Errand("mcp", "--url", w.URL).Stderr, "ERRAND_TOKEN is not set")
	require.Contains(t, w.Errand("mcp", "--url", w.URL, "--token-env", "WRONG").Stderr, "knows no such token")
	require.Contains(t, w.Errand("mcp", "--url", "", "--token-env", "WRONG").Stderr, "not a server's address")

	token := decode[struct{ ID, Token string }](t, []byte(w.Must("token", "create", "maintainer", "--json")))
	a := overRelay(w, token.Token)
	use[object](a, "list_jobs", nil)
	w.Must("token", "revoke", token.ID)
	text, ok := a.try("list_jobs", nil)
	require.False(t, ok)
	require.Contains(t, text, "has been revoked")
}
