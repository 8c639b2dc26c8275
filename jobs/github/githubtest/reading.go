package githubtest

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

const filesPath = "/user-attachments/files/"

// AttachFile uploads a file that is no image, and returns the address to put in a body. On a private repository no
// App can read it.
func (r *Repo) AttachFile(name string, content []byte) string {
	s := r.server
	defer s.change()()
	path := fmt.Sprintf("%s%d/%s", filesPath, s.newID(), name)
	s.stored[path] = stored{contentType: http.DetectContentType(content), content: bytes.Clone(content), private: r.private}
	return s.webURL + path
}

func (c *call) serveFile() error {
	if file, ok := c.stored[c.path]; !ok || file.private {
		return errNotFound
	}
	return c.redirectToStorage(c.path)
}

// SetType gives the issue one of its organization's types, such as "Bug".
func (i *Issue) SetType(name string) {
	defer i.server.change()()
	i.issueType = object{"id": 1, "node_id": nodeID("IT", 1), "name": name, "description": nil}
}

// Resolve marks the thread that begins with a comment as resolved.
func (p *Pull) Resolve(commentID int64) {
	defer p.server.change()()
	if first := find(p.reviewComments(), func(c *reviewComment) bool { return c.id == commentID }); first != nil {
		first.resolved = true
	} else {
		p.server.problem("resolve a thread of #%d: there is no comment %d", p.Number, commentID)
	}
}

// threadsOf returns the node of a pull request with its review threads, or nil.
func (c *call) threadsOf(id string) object {
	for _, repo := range where(c.repos, func(r *Repo) bool { return !r.private || c.token.covers(r) }) {
		p := find(repo.pulls(), func(p *Pull) bool { return p.nodeID() == id })
		if p == nil || !c.token.may(reads("pull_requests")) {
			continue
		}
		firsts := where(p.reviewComments(), func(m *reviewComment) bool { return m.inReplyTo == 0 })
		return object{"reviewThreads": object{"nodes": each(firsts, func(first *reviewComment) object {
			return object{"isResolved": first.resolved, "comments": object{"nodes": []object{{"id": first.renderOnDiff()["node_id"]}}}}
		})}}
	}
	return nil
}

func getCommit(c *call) error {
	sha := c.repo.git.Resolve(c.params["ref"], "commit")
	if sha == "" {
		return unprocessable("No commit found for SHA: %s", c.params["ref"])
	}
	commit, err := c.repo.git.ReadCommit(sha)
	if err != nil {
		return err
	}
	parent := "4b825dc642cb6eb9a060e54bf8d69288fbee4904" // git's empty tree
	if len(commit.Parents) > 0 {
		parent = commit.Parents[0]
	}
	files, err := c.repo.git.Diff(parent, sha)
	if err != nil {
		return err
	}
	self := c.repo.url("/commits/%s", sha)
	return c.ok(object{
		"sha": sha, "node_id": "C_" + sha, "url": self, "html_url": c.repo.htmlURL() + "/commit/" + sha, "comments_url": self + "/comments",
		"author": nil, "committer": nil,
		"parents": each(commit.Parents, func(id string) object { return object{"sha": id, "url": c.repo.url("/commits/%s", id)} }),
		"files":   each(files, func(f bare.File) object { return c.repo.renderFile(sha, f) }),
		"commit": object{
			"url": self, "message": commit.Message, "comment_count": 0, "author": renderIdentity(commit.Author),
			"committer": renderIdentity(commit.Committer), "tree": object{"sha": commit.Tree, "url": c.repo.url("/git/trees/%s", commit.Tree)},
		},
	})
}

// listRunJobs takes the jobs of GitHub Actions on one commit for one run.
func listRunJobs(c *call) error {
	jobs := where(c.repo.checkRuns, func(run *checkRun) bool { return run.app == c.actions && run.suiteID == c.id("run_id") })
	if len(jobs) == 0 {
		return errNotFound
	}
	return c.ok(object{"total_count": len(jobs), "jobs": each(pageOf(c, jobs), func(run *checkRun) object {
		return merge(object{
			"id": run.ID, "node_id": nodeID("CR", run.ID), "run_id": run.suiteID, "run_url": c.repo.url("/actions/runs/%d", run.suiteID),
			"url": c.repo.url("/actions/jobs/%d", run.ID), "html_url": run.DetailsURL, "check_run_url": c.repo.url("/check-runs/%d", run.ID),
			"name": run.Name, "head_sha": run.HeadSHA, "status": run.Status, "conclusion": orNull(run.Conclusion), "labels": []string{},
			"created_at": stamp(run.started), "started_at": stamp(run.started), "completed_at": stamp(run.completed),
		}, fields(nil, "workflow_name", "head_branch", "runner_id", "runner_name", "runner_group_id", "runner_group_name"))
	})})
}

// searchIssues knows the qualifiers repo: and is:, and looks for the other words in titles and bodies.
func searchIssues(c *call) error {
	words := strings.Fields(strings.ToLower(c.query("q")))
	var found []*Issue
	for _, repo := range where(c.repos, func(r *Repo) bool { return !r.private || c.token.covers(r) }) {
		if slices.Contains(words, "repo:"+strings.ToLower(repo.fullName())) {
			found = append(found, where(repo.issues, func(i *Issue) bool { return !i.deleted && i.matches(words) })...)
		}
	}
	return c.ok(object{
		"total_count": len(found), "incomplete_results": false, "search_type": "lexical",
		"items": each(pageOf(c, found), func(i *Issue) object { return merge(i.render(), object{"score": 1}) }),
	})
}

func (i *Issue) matches(words []string) bool {
	is := map[string]bool{"is:issue": i.pull == nil, "is:pr": i.pull != nil, "is:open": i.isOpen(), "is:closed": !i.isOpen()}
	return !slices.ContainsFunc(words, func(word string) bool {
		if holds, known := is[word]; known {
			return !holds
		}
		return !strings.Contains(word, ":") && !strings.Contains(strings.ToLower(i.title+"\n"+i.body), word)
	})
}
