//go:build slow

package pulls

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

type files = map[string]string

// scene is a world whose model gives the replies that the test has lined up.
type scene struct {
	*e2e.World
	// ended counts the jobs that the test has seen end.
	ended int

	mu    sync.Mutex
	queue []modeltest.Reply
}

func newScene(t *testing.T, options e2e.Options) *scene {
	s := &scene{}
	options.Script = s.reply
	s.World = e2e.New(t, options)
	return s
}

func inBothModes(t *testing.T, options e2e.Options, journey func(*testing.T, *scene)) {
	t.Parallel()
	for name, poll := range map[string]bool{"webhook": false, "poll": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := options
			options.Poll = poll
			journey(t, newScene(t, options))
		})
	}
}

func (s *scene) reply(modeltest.Conversation) modeltest.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		return modeltest.Fail(modeltest.HTTPError(400, "the test expected no call of the model"))
	}
	next := s.queue[0]
	s.queue = s.queue[1:]
	return next
}

// will lines up the agent's next turns.
func (s *scene) will(replies ...modeltest.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, replies...)
}

// willWrite lines up a round that writes one file.
func (s *scene) willWrite(path, content string) {
	s.will(modeltest.WriteFile(path, content), modeltest.Finish("Write "+path, "Wrote "+path+" as "+content))
}

// during lines up a round that begins with a reply, starts it, and holds the agent until meanwhile has returned.
func (s *scene) during(first modeltest.Reply, start, meanwhile func(), rest ...modeltest.Reply) {
	s.T.Helper()
	gate := modeltest.NewGate()
	defer gate.Open()
	s.will(append([]modeltest.Reply{first.After(gate), e2e.Finish()}, rest...)...)
	start()
	s.reach(gate.Reached())
	meanwhile()
}

func (s *scene) reach(point <-chan struct{}) {
	s.T.Helper()
	select {
	case <-point:
	case <-time.After(e2e.WaitLimit):
		require.FailNow(s.T, "the gate was never reached")
	}
}

// ends waits for the next job to end in a state.
func (s *scene) ends(state job.State) jobs.Summary {
	s.T.Helper()
	s.ended++
	return s.AwaitJob(s.ended, state)
}

// quiet shows that no further job has started.
func (s *scene) quiet() {
	s.T.Helper()
	s.Settle()
	require.Len(s.T, s.Jobs(), s.ended)
}

// open takes the sample's issue to a pull request.
func (s *scene) open() (*githubtest.Issue, *githubtest.Pull) {
	s.T.Helper()
	s.will(e2e.Fix()...)
	issue := s.Label()
	s.ends(job.Succeeded)
	return issue, s.newest()
}

func (s *scene) newest() *githubtest.Pull {
	s.T.Helper()
	pulls := s.Repo.Pulls()
	require.NotEmpty(s.T, pulls)
	return pulls[len(pulls)-1]
}

// told is all that the model was told in its latest request.
func (s *scene) told() string {
	requests := s.Model.Requests()
	return requests[len(requests)-1].Text()
}

func (s *scene) push(by *githubtest.User, branch string, content files) string {
	s.T.Helper()
	commit, err := s.Repo.Push(by, githubtest.Commit{Branch: branch, Files: content})
	require.NoError(s.T, err)
	return commit
}

func (s *scene) review(
	pull *githubtest.Pull, by *githubtest.User, event githubtest.ReviewEvent, body string, remarks ...string,
) githubtest.Review {
	s.T.Helper()
	var comments []githubtest.InlineComment
	for _, remark := range remarks {
		comments = append(comments, githubtest.InlineComment{Path: "sum.sh", Line: 1, Body: remark})
	}
	review, err := pull.Review(by, event, body, comments...)
	require.NoError(s.T, err)
	return review
}

// replies returns Errand's replies in review threads, by thread.
func (s *scene) replies(pull *githubtest.Pull) map[int64][]string {
	found := map[int64][]string{}
	for _, comment := range pull.ReviewComments() {
		if comment.Author == s.GitHub.Bot().Login {
			found[comment.InReplyTo] = append(found[comment.InReplyTo], comment.Body)
		}
	}
	return found
}

func (s *scene) ci(commit, name, conclusion string) {
	s.T.Helper()
	_, err := s.Repo.ReportCheck(commit, githubtest.Check{Name: name, Conclusion: conclusion, Log: fmt.Sprintf("the log of %s\n", name)})
	require.NoError(s.T, err)
}

func (s *scene) file(ref, path string) string {
	s.T.Helper()
	content, err := s.Repo.ReadFile(ref, path)
	require.NoError(s.T, err)
	return content
}

// git runs a command, which must succeed, in the repository on GitHub.
func (s *scene) git(args ...string) string {
	s.T.Helper()
	output, err := exec.Command("git", append([]string{"--git-dir", s.Repo.Dir()}, args...)...).CombinedOutput()
	require.NoError(s.T, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// check returns Errand's one check run on a pull request's head.
func (s *scene) check(pull *githubtest.Pull) githubtest.CheckRun {
	s.T.Helper()
	var own []githubtest.CheckRun
	for _, run := range pull.CheckRuns() {
		if run.Name == "Errand proof" {
			own = append(own, run)
		}
	}
	require.Len(s.T, own, 1)
	return own[0]
}

// proved shows that a pull request's head has an intact proof with a verdict, which the description and the check give.
func (s *scene) proved(pull *githubtest.Pull, verdict string) githubtest.PullView {
	s.T.Helper()
	now := pull.View()
	statement, _ := s.Proof(s.Repo, now.HeadSHA)
	require.EqualValues(s.T, verdict, statement.Verdict)
	require.Contains(s.T, s.check(pull).Title, verdict)
	require.Contains(s.T, now.Body, "refs/errand/proofs/"+now.HeadSHA)
	return now
}
