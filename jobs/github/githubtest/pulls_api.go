package githubtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

const maxListedFiles = 3000

func (p *Pull) pullURL() string { return p.repo.url("/pulls/%d", p.Number) }

func (p *Pull) mergedAt() any {
	if p.mergedBy == nil {
		return nil
	}
	return stamp(p.closed)
}

func (r *Repo) renderPullEnd(branch, commit string) object {
	return object{"label": r.owner.Login + ":" + branch, "ref": branch, "sha": commit, "user": r.owner.render(), "repo": r.render()}
}

// renderPull gives a pull request as lists have it.
func (p *Pull) renderPull() object {
	self, page := p.pullURL(), p.htmlURL()
	pull := merge(p.renderTopic(), object{
		"id": p.pullID, "url": self, "diff_url": page + ".diff", "patch_url": page + ".patch",
		"head": p.headRepo.renderPullEnd(p.head, p.headSHA), "base": p.repo.renderPullEnd(p.base, p.baseSHA),
		"draft": p.draft, "merged_at": p.mergedAt(), "merge_commit_sha": orNull(p.mergeSHA), "auto_merge": nil,
		"requested_reviewers": each(p.reviewers, (*User).render), "requested_teams": []object{},
	})
	repeated := object{"self": href(self), "html": href(page)}
	for name, address := range map[string]string{
		"issue": p.issueURL(), "comments": p.issueURL() + "/comments", "commits": self + "/commits",
		"review_comments": self + "/comments", "review_comment": p.repo.url("/pulls/comments{/number}"),
		"statuses": p.repo.url("/statuses/%s", p.headSHA),
	} {
		pull[name+"_url"] = address
		repeated[name] = href(address)
	}
	pull["_links"] = repeated
	return pull
}

// renderDetail adds what GitHub gives only for a single pull request.
func (p *Pull) renderDetail(mergeableKnown bool) object {
	var additions, deletions int
	for _, file := range p.files {
		additions += file.Additions
		deletions += file.Deletions
	}
	mergeable := object{"mergeable": true, "mergeable_state": "clean"}
	if !mergeableKnown || !p.isOpen() {
		mergeable = object{"mergeable": nil, "mergeable_state": "unknown"}
	} else if p.conflicts {
		mergeable = object{"mergeable": false, "mergeable_state": "dirty"}
	}
	return merge(p.renderPull(), mergeable, object{
		"merged": p.mergedBy != nil, "merged_by": p.mergedBy.render(), "maintainer_can_modify": false,
		"comments": len(p.comments()), "review_comments": len(p.reviewComments()),
		"commits": p.commits, "changed_files": len(p.files), "additions": additions, "deletions": deletions,
	})
}

func getPull(c *call) error {
	known := c.pull.unknownReads <= 0
	c.pull.unknownReads--
	pull := c.pull.renderDetail(known)
	if c.pull.laggingReads > 0 {
		c.pull.laggingReads--
		pull["head"] = c.pull.headRepo.renderPullEnd(c.pull.head, c.pull.laggingHead)
	}
	return c.ok(pull)
}

func listPulls(c *call) error {
	state := c.choice("state", "open", "closed", "all")
	owner, head, byHead := strings.Cut(c.query("head"), ":")
	if owner != "" && !byHead {
		c.complain("GitHub ignores head=%q: it must be OWNER:BRANCH", owner)
	}
	direction := "desc"
	if c.query("sort") == "updated" {
		direction = "asc"
	}
	pulls := where(c.repo.pulls(), func(p *Pull) bool {
		return (state == "all" || state == p.state()) && (!byHead || head == p.head && strings.EqualFold(owner, p.headRepo.owner.Login))
	})
	return sendPage(c, byDate(c, pulls, direction), (*Pull).renderPull)
}

func createPull(c *call) error {
	var body struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if owner, branch, ok := strings.Cut(body.Head, ":"); ok && strings.EqualFold(owner, c.repo.owner.Login) {
		body.Head = branch
	}
	if c.repo.private && !c.token.may(reads("contents")) {
		return invalid("PullRequest", "", "not all refs are readable")
	}
	p, err := c.repo.openPull(c.app.bot, PullOptions{
		Title: body.Title, Body: body.Body, Head: body.Head, Base: body.Base, Draft: body.Draft,
	})
	if err != nil {
		return err
	}
	return c.created(p.renderDetail(false))
}

// updatePull can change the description, and close.
func updatePull(c *call) error {
	p := c.pull
	input := struct {
		Body  string `json:"body"`
		State string `json:"state"`
	}{Body: p.body}
	if err := c.decode(&input); err != nil {
		return err
	}
	if input.State != "" && input.State != "closed" {
		return fmt.Errorf("state %q is not implemented", input.State)
	}
	if err := checkLength("Issue", input.Body); err != nil {
		return err
	}
	p.edit(c.app.bot, p.title, input.Body)
	if input.State == "closed" {
		p.close(c.app.bot)
	}
	return c.ok(p.renderDetail(true))
}

func listPullFiles(c *call) error {
	p := c.pull
	return sendPage(c, p.files[:min(len(p.files), maxListedFiles)], func(f bare.File) object {
		return p.repo.renderFile(p.headSHA, f)
	})
}

func (r *Repo) renderFile(commit string, f bare.File) object {
	at := commit + "/" + f.Path
	return merge(object{
		"sha": f.SHA, "filename": f.Path, "status": f.Status,
		"additions": f.Additions, "deletions": f.Deletions, "changes": f.Additions + f.Deletions,
		"blob_url": r.htmlURL() + "/blob/" + at, "raw_url": r.htmlURL() + "/raw/" + at,
		"contents_url": r.url("/contents/%s?ref=%s", f.Path, commit),
	}, unlessZero("previous_filename", f.OldPath), unlessZero("patch", f.Patch(0, len(f.Lines))))
}

func requestReviewers(c *call) error {
	var body struct {
		Reviewers []string `json:"reviewers"`
		Teams     []string `json:"team_reviewers"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	p := c.pull
	users := each(body.Reviewers, func(login string) *User { return c.users[strings.ToLower(login)] })
	if slices.Contains(users, p.author) {
		return unprocessable("Review cannot be requested from pull request author.")
	}
	if slices.ContainsFunc(users, func(u *User) bool { return u == nil || c.repo.role(u) == RoleNone }) {
		return unprocessable("Reviews may only be requested from collaborators. One or more of the users or teams "+
			"you specified is not a collaborator of the %s repository.", c.repo.fullName())
	}
	p.teams = slices.Compact(slices.Sorted(slices.Values(append(p.teams, body.Teams...))))
	for _, user := range users {
		if !slices.Contains(p.reviewers, user) {
			p.reviewers = append(p.reviewers, user)
			p.log("review_requested", c.app.bot)
			p.announce("review_requested", c.app.bot, object{"requested_reviewer": user.render()})
		}
	}
	return c.created(p.renderPull())
}
