package githubtest

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

const maxListedFiles = 3000

func (p *Pull) pullURL() string { return p.repo.url("/pulls/%d", p.Number) }

func (p *Pull) mergedAt() wire.Time {
	if p.mergedBy == nil {
		return wire.Time{}
	}
	return wire.Time(p.closed)
}

func (r *Repo) renderPullEnd(branch, commit string) wire.PullEnd {
	return wire.PullEnd{
		Label: r.owner.Login + ":" + branch, Ref: branch, SHA: commit, User: r.owner.render(), Repo: r.render(),
	}
}

func (p *Pull) renderPull(media media) wire.Pull {
	self, page := p.pullURL(), p.htmlURL()
	pull := wire.Pull{
		Topic: p.renderTopic(media), URL: self, DiffURL: page + ".diff", PatchURL: page + ".patch",
		IssueURL: p.issueURL(), CommentsURL: p.issueURL() + "/comments", CommitsURL: self + "/commits",
		ReviewCommentsURL: self + "/comments", ReviewCommentURL: p.repo.url("/pulls/comments{/number}"),
		StatusesURL: p.repo.url("/statuses/%s", p.headSHA),
		Head:        p.headRepo.renderPullEnd(p.head, p.headSHA), Base: p.repo.renderPullEnd(p.base, p.baseSHA),
		Draft: p.draft, MergedAt: p.mergedAt(), MergeCommitSHA: wire.Text(p.mergeSHA),
		RequestedReviewers: each(p.reviewers, (*User).render),
	}
	pull.ID = p.pullID
	pull.Links = wire.PullLinks{
		Self: wire.Link{Href: self}, HTML: wire.Link{Href: page}, Issue: wire.Link{Href: pull.IssueURL},
		Comments: wire.Link{Href: pull.CommentsURL}, ReviewComments: wire.Link{Href: pull.ReviewCommentsURL},
		ReviewComment: wire.Link{Href: pull.ReviewCommentURL}, Commits: wire.Link{Href: pull.CommitsURL},
		Statuses: wire.Link{Href: pull.StatusesURL},
	}
	return pull
}

func (p *Pull) renderDetail(media media, mergeableKnown bool) wire.Pull {
	detail := &wire.PullDetail{
		Merged: p.mergedBy != nil, MergedBy: p.mergedBy.renderOptional(), MergeableState: "unknown",
		Comments: len(p.comments()), ReviewComments: len(p.reviewComments()),
		Commits: p.commits, ChangedFiles: len(p.files),
	}
	for _, file := range p.files {
		detail.Additions += file.Additions
		detail.Deletions += file.Deletions
	}
	if mergeableKnown && p.isOpen() {
		detail.Mergeable = new(!p.conflicts)
		detail.MergeableState = "clean"
		if p.conflicts {
			detail.MergeableState = "dirty"
		}
	}
	pull := p.renderPull(media)
	pull.PullDetail = detail
	return pull
}

func getPull(c *call) error {
	known := c.pull.unknownReads <= 0
	c.pull.unknownReads--
	return c.ok(c.pull.renderDetail(c.media(), known))
}

func listPulls(c *call) error {
	state, base := c.choice("state", "open", "closed", "all"), c.query("base")
	owner, head, byHead := strings.Cut(c.query("head"), ":")
	if owner != "" && !byHead {
		c.complain("GitHub ignores head=%q: it must be OWNER:BRANCH", owner)
	}
	direction := "desc"
	if c.query("sort") == "updated" {
		direction = "asc"
	}
	pulls, err := byDate(c, where(c.repo.pulls(), func(p *Pull) bool {
		return (state == "all" || state == p.state()) && (base == "" || base == p.base) &&
			(!byHead || head == p.head && strings.EqualFold(owner, p.headRepo.owner.Login))
	}), direction)
	if err != nil {
		return err
	}
	return sendPage(c, pulls, func(p *Pull) wire.Pull { return p.renderPull(c.media()) })
}

func createPull(c *call) error {
	var body struct {
		Title               string `json:"title"`
		Body                string `json:"body"`
		Head                string `json:"head"`
		Base                string `json:"base"`
		Draft               bool   `json:"draft"`
		MaintainerCanModify bool   `json:"maintainer_can_modify"` // means nothing within one repository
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
	return c.created(p.renderDetail(c.media(), false))
}

func updatePull(c *call) error {
	p, bot := c.pull, c.app.bot
	body := struct {
		Title               string `json:"title"`
		Body                string `json:"body"`
		State               string `json:"state"`
		Base                string `json:"base"`
		MaintainerCanModify bool   `json:"maintainer_can_modify"`
	}{Title: p.title, Body: p.body, State: p.state(), Base: p.base}
	if err := c.decode(&body); err != nil {
		return err
	}
	if err := checkPullText(body.Title, body.Body); err != nil {
		return err
	}
	if body.State != "open" && body.State != "closed" {
		return invalid("PullRequest", "state", "")
	}
	if body.State == "open" {
		if err := p.reopen(bot); err != nil {
			return err
		}
	}
	if body.Base != p.base {
		if err := p.retarget(bot, body.Base); err != nil {
			return err
		}
	}
	p.edit(bot, body.Title, body.Body)
	if body.State == "closed" {
		p.close(bot)
	}
	return c.ok(p.renderDetail(c.media(), true))
}

func (p *Pull) retarget(by *User, base string) error {
	if !p.isOpen() {
		return invalid("PullRequest", "base", "Cannot change the base branch of a closed pull request.")
	}
	before := &wire.BaseChange{Ref: wire.From[string]{From: p.base}, SHA: wire.From[string]{From: p.baseSHA}}
	if err := p.aim(base); err != nil {
		return err
	}
	p.announce("edited", by, wire.Payload{Changes: &wire.Changes{Base: before}})
	return nil
}

func listPullFiles(c *call) error {
	p := c.pull
	return sendPage(c, p.files[:min(len(p.files), maxListedFiles)], func(f bare.File) wire.PullFile {
		at := p.headSHA + "/" + f.Path
		return wire.PullFile{
			SHA: f.SHA, Filename: f.Path, PreviousFilename: f.OldPath, Status: f.Status, Patch: f.Patch(0, len(f.Lines)),
			Additions: f.Additions, Deletions: f.Deletions, Changes: f.Additions + f.Deletions,
			BlobURL: p.repo.htmlURL() + "/blob/" + at, RawURL: p.repo.htmlURL() + "/raw/" + at,
			ContentsURL: p.repo.url("/contents/%s?ref=%s", f.Path, p.headSHA),
		}
	})
}

func listRequestedReviewers(c *call) error {
	return c.ok(wire.ReviewRequests{Users: each(c.pull.reviewers, (*User).render)})
}

func requestReviewers(c *call) error {
	var body struct {
		Reviewers []string `json:"reviewers"`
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
	for _, user := range users {
		if !slices.Contains(p.reviewers, user) {
			p.reviewers = append(p.reviewers, user)
			p.log("review_requested", c.app.bot)
			p.announce("review_requested", c.app.bot, wire.Payload{RequestedReviewer: user.renderOptional()})
		}
	}
	return c.created(p.renderPull(c.media()))
}
