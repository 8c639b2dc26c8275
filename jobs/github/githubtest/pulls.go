package githubtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// Pull is a pull request. It is commented on, labelled, edited and closed as the Issue that it also is.
type Pull struct {
	*Issue

	pullID     int64 // not the issue's id
	headRepo   *Repo
	head, base string // branches
	comparison
	draft        bool
	reviewers    []*User
	teams        []string // asked for a review; any name is taken for one of the owner's
	reviews      []*review
	mergedBy     *User
	mergeSHA     string
	unknownReads int    // see DelayMergeable
	laggingHead  string // see LagHead
	laggingReads int
	queued       bool
}

// comparison is what git says of a head and a base.
type comparison struct {
	headSHA, baseSHA, mergeBase string
	commits                     int
	files                       []bare.File
	conflicts                   bool
}

// PullOptions describes a pull request that a person opens.
type PullOptions struct {
	Title, Body string
	Head        string // the branch with the change
	From        *Repo  // the fork that has Head; default: the repository itself
	Base        string // default: the default branch
	Draft       bool
}

// PullView is a pull request at one moment.
type PullView struct {
	IssueView
	Head, HeadSHA, Base, BaseSHA       string
	Draft, Merged, Conflicts           bool
	Files                              []string
	RequestedReviewers, RequestedTeams []string
}

// OpenPull opens a pull request, unless GitHub would refuse to.
func (r *Repo) OpenPull(by *User, options PullOptions) (*Pull, error) {
	defer r.server.change()()
	options.Base = cmp.Or(options.Base, r.defaultBranch)
	p, err := r.openPull(by, options)
	if err != nil {
		return nil, fmt.Errorf("open a pull request from %s: %w", options.Head, err)
	}
	return p, nil
}

// Pulls lists the pull requests, open and closed, oldest first.
func (r *Repo) Pulls() []*Pull { return look(r.server, r.pulls) }

func (r *Repo) pulls() []*Pull {
	return where(each(r.issues, func(i *Issue) *Pull { return i.pull }), func(p *Pull) bool { return p != nil })
}

func (r *Repo) openPulls() []*Pull { return where(r.pulls(), (*Pull).isOpen) }

// View returns the pull request as it is now.
func (p *Pull) View() PullView {
	return look(p.server, func() PullView {
		return PullView{
			IssueView: p.view(), Head: p.head, HeadSHA: p.headSHA, Base: p.base, BaseSHA: p.baseSHA,
			Draft: p.draft, Merged: p.mergedBy != nil, Conflicts: p.conflicts,
			Files:              each(p.files, func(f bare.File) string { return f.Path }),
			RequestedReviewers: each(p.reviewers, func(u *User) string { return u.Login }), RequestedTeams: slices.Clone(p.teams),
		}
	})
}

// DelayMergeable makes the next reads of the pull request say null for mergeable, as GitHub does while it computes.
func (p *Pull) DelayMergeable(reads int) {
	defer p.server.change()()
	p.unknownReads = reads
}

// SetDraft converts the pull request to a draft, or marks it ready for review.
func (p *Pull) SetDraft(by *User, draft bool) {
	defer p.server.change()()
	p.setDraft(by, draft)
}

func (p *Pull) setDraft(by *User, draft bool) {
	if p.draft == draft {
		return
	}
	event, action := "ready_for_review", "ready_for_review"
	p.draft = draft
	if draft {
		event, action = "convert_to_draft", "converted_to_draft"
	}
	p.log(event, by)
	p.announce(action, by)
}

const noDraftsMessage = "Draft pull requests are not supported in this repository."

func (r *Repo) openPull(by *User, options PullOptions) (*Pull, error) {
	const maxTitleBytes = 256
	switch err := checkLength("Issue", options.Body); {
	case options.Title == "":
		return nil, invalid("PullRequest", "title", "")
	case len(options.Title) > maxTitleBytes:
		return nil, invalid("Issue", "title", "title is too long (maximum is 256 characters)")
	case err != nil:
		return nil, err
	case options.Draft && r.noDrafts:
		return nil, invalid("PullRequest", "", noDraftsMessage)
	}
	p := &Pull{
		Issue: r.newIssue(by, options.Title, options.Body), pullID: r.server.newID(),
		headRepo: cmp.Or(options.From, r), head: options.Head, draft: options.Draft,
	}
	if err := p.aim(options.Base); err != nil {
		return nil, err
	}
	p.pull = p
	r.issues = append(r.issues, p.Issue)
	p.announce("opened", by)
	return p, nil
}

// aim points the pull request at a base branch, with the checks that GitHub makes on a new one.
func (p *Pull) aim(base string) error {
	headSHA, baseSHA := p.headRepo.git.Branch(p.head), p.repo.git.Branch(base)
	twin := find(p.repo.openPulls(), func(other *Pull) bool {
		return other != p && other.headRepo == p.headRepo && other.head == p.head && other.base == base
	})
	switch {
	case baseSHA == "":
		return invalid("PullRequest", "base", "")
	case headSHA == "":
		return invalid("PullRequest", "head", "")
	case twin != nil:
		return invalid("PullRequest", "",
			fmt.Sprintf("A pull request already exists for %s:%s.", p.headRepo.owner.Login, p.head))
	}
	next, err := p.compare(baseSHA, headSHA)
	switch {
	case err != nil:
		return err
	case next.mergeBase == "":
		return invalid("PullRequest", "", fmt.Sprintf("The %s branch has no history in common with %s", p.head, base))
	case next.commits == 0:
		return invalid("PullRequest", "", fmt.Sprintf("No commits between %s and %s", base, p.head))
	}
	p.base = base
	return p.adopt(next)
}

func (p *Pull) compare(baseSHA, headSHA string) (c comparison, err error) {
	git := p.repo.git
	c = comparison{baseSHA: baseSHA, headSHA: headSHA}
	if p.headRepo != p.repo {
		if err := git.Fetch(p.headRepo.git, headSHA); err != nil {
			return c, err
		}
	}
	if c.mergeBase, err = git.MergeBase(baseSHA, headSHA); err != nil || c.mergeBase == "" {
		return c, err
	}
	commits, err := git.Commits(baseSHA, headSHA)
	if err != nil {
		return c, err
	}
	c.commits = len(commits)
	if c.files, err = git.Diff(c.mergeBase, headSHA); err != nil || c.mergeBase == baseSHA {
		return c, err
	}
	tree, err := git.MergeTree(baseSHA, headSHA)
	c.conflicts = tree == ""
	return c, err
}

func (p *Pull) adopt(next comparison) error {
	ref := fmt.Sprintf("refs/pull/%d/head", p.Number)
	update := bare.Update{Ref: ref, Old: cmp.Or(p.headSHA, bare.Zero), New: next.headSHA}
	p.comparison = next
	return p.repo.git.Apply(update)
}

// follow keeps an open pull request up with a branch of some repository that has moved to commit.
func (p *Pull) follow(by *User, repo *Repo, branch, commit string) error {
	before := p.headSHA
	headSHA, baseSHA := p.headSHA, p.baseSHA
	switch {
	case repo == p.headRepo && branch == p.head:
		headSHA = commit
	case repo == p.repo && branch == p.base:
		baseSHA = commit
	default:
		return nil
	}
	if commit == bare.Zero {
		p.close(by)
		return nil
	}
	next, err := p.compare(baseSHA, headSHA)
	if err != nil {
		return err
	}
	if err := p.adopt(next); err != nil {
		return err
	}
	if headSHA != before { // a base that moves fires nothing
		p.announce("synchronize", by, object{"before": before, "after": headSHA})
	}
	return nil
}

// revive prepares a closed pull request to be open again.
func (p *Pull) revive() error {
	if p.mergedBy != nil {
		return invalid("PullRequest", "state", "state cannot be changed. The pull request has been merged.")
	}
	return p.aim(p.base)
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b`)

// Merge makes a merge commit on the base. On the default branch it closes the issues that the body says it closes.
func (p *Pull) Merge(by *User) error {
	defer p.server.change()()
	if err := p.merge(by); err != nil {
		return fmt.Errorf("merge #%d: %w", p.Number, err)
	}
	return nil
}

// writeMerge makes the commit that merges the pull request, and moves no branch.
func (p *Pull) writeMerge(by *User) (string, error) {
	if !p.isOpen() || p.draft || p.conflicts {
		return "", fmt.Errorf("it is %s, draft is %t and conflicts is %t", p.state(), p.draft, p.conflicts)
	}
	tree, err := p.repo.git.MergeTree(p.baseSHA, p.headSHA)
	if err != nil {
		return "", err
	}
	return p.repo.writeSigned(bare.Commit{
		Tree: tree, Parents: []string{p.baseSHA, p.headSHA}, Author: by.identity(),
		Message: fmt.Sprintf("Merge pull request #%d from %s\n\n%s\n", p.Number, p.head, p.title),
	})
}

func (p *Pull) merge(by *User) error {
	id, err := p.writeMerge(by)
	if err != nil {
		return err
	}
	repo := p.repo
	update := bare.Update{Ref: "refs/heads/" + p.base, Old: p.baseSHA, New: id}
	if err := repo.git.Apply(update); err != nil {
		return err
	}
	p.mergedBy = by
	p.mergeSHA = id
	p.log("merged", by)
	p.close(by)
	for _, match := range closingKeyword.FindAllStringSubmatch(p.body, -1) {
		issue := find(repo.issues, func(i *Issue) bool { return strconv.Itoa(i.Number) == match[1] && !i.deleted })
		if issue != nil && p.base == repo.defaultBranch {
			issue.close(by)
		}
	}
	return repo.refMoved(by, update)
}
