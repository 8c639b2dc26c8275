//go:build slow && linux

package faults

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// audit gathers the invariants that do not hold.
type audit struct {
	*scene
	found []string
}

// expect compares two values as they print.
func (a *audit) expect(subject, what string, want, got any) bool {
	same := fmt.Sprint(want) == fmt.Sprint(got)
	if !same {
		a.found = append(a.found, fmt.Sprintf("%s: %s: want %v, got %v", subject, what, want, got))
	}
	return same
}

// breaches lists what was lost, repeated or damaged, once every job has ended. See also [scene.leftovers].
func (s *scene) breaches() []string {
	a := &audit{scene: s}
	_, _, a.found = s.model.account()
	byTitle := map[string][]*job.Record{}
	for _, record := range s.records() {
		byTitle[record.Thread.Request.Title] = append(byTitle[record.Thread.Request.Title], record)
	}
	byRepo := map[*githubtest.Repo][]*task{}
	for _, t := range s.tasks {
		byRepo[t.repo] = append(byRepo[t.repo], t)
		if records := byTitle[t.title]; a.expect(t.title, "jobs", t.jobs(), len(records)) {
			a.conversation(t, records)
			a.work(t, records)
		}
	}
	for repo, tasks := range byRepo {
		a.totals(repo, tasks)
	}
	var integrity string
	require.NoError(s.T, s.database().QueryRowContext(s.T.Context(), `PRAGMA integrity_check`).Scan(&integrity))
	a.expect("the database", "integrity", "ok", integrity)
	a.expect("the server", "panicked", false, strings.Contains(s.ServerLog(), "panic"))
	return a.found
}

// conversation is about what people see on the issue.
func (a *audit) conversation(t *task, records []*job.Record) {
	questions := 0
	if t.asks {
		questions = 1
	}
	a.expect(t.title, "questions", questions, len(a.Posted(t.Issue, e2e.Question)))
	a.expect(t.title, "comments", questions+t.jobs(), len(t.CommentsBy(a.GitHub.Bot())))
	for _, record := range records {
		if status := a.Posted(t.Issue, record.Job.ID+"-status"); a.expect(t.title, "status comments", 1, len(status)) {
			a.expect(t.title, "the status says that it is done", true, strings.Contains(status[0].Body, "**Done"))
		}
	}
	a.expect(t.title, "labels", []string{"errand", "errand:done"}, slices.Sorted(slices.Values(t.Labels())))
}

// work is about the pull request, and each job's commit, check run and proof.
func (a *audit) work(t *task, records []*job.Record) {
	target := records[0].Thread.Targets[0]
	pulls := t.repo.Pulls()
	at := slices.IndexFunc(pulls, func(p *githubtest.Pull) bool { return p.Number == target.PullRequest.Number })
	if !a.expect(t.title, "its pull request exists", true, at >= 0) {
		return
	}
	pull, last := pulls[at].View(), records[len(records)-1].Job
	a.expect(t.title, "the pull request's head", last.Work[0].Pushed, pull.HeadSHA)
	a.expect(t.title, "the pull request is a draft", false, pull.Draft)
	files := map[string]string{
		"README.md": "# Widgets\nonce\n", "branch.txt": pull.Head + "\n", "junk.txt": "junk\n", "sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest,
	}
	if t.undone {
		delete(files, "junk.txt")
	}
	a.expect(t.title, "changed files", slices.Sorted(maps.Keys(files)), slices.Sorted(slices.Values(pull.Files)))
	for name, want := range files {
		got, _ := t.repo.ReadFile(pull.HeadSHA, name)
		a.expect(t.title, name, want, got)
	}
	for _, record := range records {
		head := record.Job.Work[0].Pushed
		var conclusions []string
		for _, run := range t.repo.CheckRuns() {
			if run.HeadSHA == head {
				conclusions = append(conclusions, run.Conclusion)
			}
		}
		a.expect(t.title, "check runs", []string{"success"}, conclusions)
		a.proof(t, record.Job.ID, head)
	}
}

func (a *audit) proof(t *task, jobID, head string) {
	dir := a.T.TempDir()
	// A second proof of the same head would be a second commit on its ref.
	fetch := exec.Command("sh", "-c", `git --git-dir "$0" archive "$1" | tar -x && git --git-dir "$0" rev-list --count "$1"`, t.repo.Dir(), proof.Ref(head))
	fetch.Dir = dir
	count, _ := fetch.Output()
	a.expect(t.title, "proofs", "1", strings.TrimSpace(string(count)))
	statement, err := proof.Verify(os.DirFS(dir), a.PublicKey())
	if !a.expect(t.title, "the proof's fault", nil, err) {
		return
	}
	a.expect(t.title, "the proof's subject", []string{jobID, head}, []string{statement.Job.ID, statement.Head.Commit})
	a.expect(t.title, "the verdict", proof.Proven, statement.Verdict)
	a.expect(t.title, "what the proof says was left", proof.Cleanup{}, statement.Cleanup)
	var want, got []string
	if t.asks {
		want = []string{answer}
	}
	for _, question := range statement.Questions {
		got = append(got, question.Answer)
	}
	a.expect(t.title, "the answers in the proof", want, got)
}

// totals finds what belongs to no job.
func (a *audit) totals(repo *githubtest.Repo, tasks []*task) {
	jobs := 0
	for _, t := range tasks {
		jobs += t.jobs()
	}
	refs, err := repo.Refs()
	require.NoError(a.T, err)
	under := func(prefix string) int {
		return len(slices.DeleteFunc(slices.Collect(maps.Keys(refs)), func(ref string) bool { return !strings.HasPrefix(ref, prefix) }))
	}
	a.expect(repo.FullName(), "pull requests", len(tasks), len(repo.Pulls()))
	a.expect(repo.FullName(), "branches", len(tasks), under("refs/heads/errand/"))
	a.expect(repo.FullName(), "proof refs", jobs, under(proof.Ref("")))
	a.expect(repo.FullName(), "check runs", jobs, len(repo.CheckRuns()))
}

// database opens the server's. It keeps no connection between statements.
func (s *scene) database() *sql.DB {
	db, err := sql.Open("sqlite", "file:"+s.databaseFile()+"?_pragma=busy_timeout(60000)")
	require.NoError(s.T, err)
	db.SetMaxIdleConns(0)
	s.T.Cleanup(func() { require.NoError(s.T, db.Close()) })
	return db
}

func (s *scene) databaseFile() string { return filepath.Join(s.DataDir, "errand.db") }

func (s *scene) sql(statements string, args ...any) {
	s.T.Helper()
	_, err := s.database().ExecContext(s.T.Context(), statements, args...)
	require.NoError(s.T, err)
}
