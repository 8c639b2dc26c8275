package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// InlineComment is a comment to place on a pull request's diff. Path, Line and Body are enough.
type InlineComment struct {
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Body      string `json:"body"`
	Side      string `json:"side"`       // LEFT for a line of the old version; default RIGHT
	StartLine int    `json:"start_line"` // for a range that ends at Line
	StartSide string `json:"start_side"`
}

// ReviewComment is a comment on a diff at one moment.
type ReviewComment struct {
	Comment
	ReviewID        int64
	InReplyTo       int64 // the thread's first comment, or 0
	Path, Side      string
	Line, StartLine int
}

type reviewComment struct {
	comment
	anchor
	review    *review
	inReplyTo int64
	resolved  bool // on the first comment of a thread
}

// anchor is where in a diff a thread began.
type anchor struct {
	commitID, path, side, startSide string
	line, startLine, position       int
	hunk                            string // from its header down to the line
}

// Reply answers in the thread that begins with the given comment.
func (p *Pull) Reply(by *User, commentID int64, body string) (ReviewComment, error) {
	defer p.server.change()()
	c, err := p.addReply(by, commentID, body)
	if err != nil {
		return ReviewComment{}, fmt.Errorf("reply to comment %d of #%d: %w", commentID, p.Number, err)
	}
	return c.viewOnDiff(), nil
}

// ReviewComments lists the comments on the diff, replies included, oldest first.
func (p *Pull) ReviewComments() []ReviewComment {
	return look(p.server, func() []ReviewComment { return each(p.reviewComments(), (*reviewComment).viewOnDiff) })
}

func (p *Pull) reviewComments() []*reviewComment {
	return where(p.repo.reviewComments, func(c *reviewComment) bool { return c.issue == p.Issue })
}

func (p *Pull) addReply(by *User, commentID int64, body string) (*reviewComment, error) {
	first := find(p.reviewComments(), func(c *reviewComment) bool { return c.id == commentID })
	if first == nil {
		return nil, errNotFound
	}
	if first.inReplyTo != 0 {
		return nil, invalid("PullRequestReviewComment", "in_reply_to", "Replies to replies are not supported")
	}
	r := p.newReview(by, CommentOnly, "")
	c := &reviewComment{comment: p.newComment(by, body), review: r, anchor: first.anchor, inReplyTo: first.id}
	r.comments = []*reviewComment{c}
	r.publish()
	return c, nil
}

// filesAt returns the diff as it was at one of the pull request's commits.
func (p *Pull) filesAt(commit string) ([]bare.File, error) {
	if commit == p.headSHA {
		return p.files, nil
	}
	commits, err := p.repo.git.Commits(p.baseSHA, p.headSHA)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(commits, commit) {
		return nil, badReview("The commitOID is not part of the pull request")
	}
	then, err := p.compare(p.baseSHA, commit)
	return then.files, err
}

func (in InlineComment) locate(files []bare.File, commit string) (anchor, error) {
	if strings.TrimSpace(in.Body) == "" || len(in.Body) > maxBodyBytes {
		return anchor{}, badReview("Body is blank or too long (maximum is 65536 characters)")
	}
	at := slices.IndexFunc(files, func(f bare.File) bool { return f.Path == in.Path })
	if at < 0 {
		return anchor{}, badReview("Path could not be resolved")
	}
	file := files[at]
	a := anchor{commitID: commit, path: in.Path, side: cmp.Or(in.Side, "RIGHT"), line: in.Line}
	a.position = file.Position(a.side, a.line)
	if a.position == 0 || a.side != "LEFT" && a.side != "RIGHT" {
		return anchor{}, badReview("Line could not be resolved")
	}
	header := file.Lines[a.position].Hunk
	a.hunk = file.Patch(header, a.position+1)
	if in.StartLine != 0 {
		a.startLine = in.StartLine
		a.startSide = cmp.Or(in.StartSide, a.side)
		if start := file.Position(a.startSide, a.startLine); start <= header || start >= a.position {
			return anchor{}, badReview("Start line must precede the end line in the same hunk")
		}
	}
	return a, nil
}

// current returns the comment's position in the present diff, or 0 once the lines above it in its hunk have changed.
func (c *reviewComment) current() int {
	for _, file := range c.issue.pull.files {
		at := file.Position(c.side, c.line)
		if file.Path != c.path || at == 0 {
			continue
		}
		if _, lines, _ := strings.Cut(c.hunk, "\n"); file.Patch(file.Lines[at].Hunk+1, at+1) == lines {
			return at
		}
	}
	return 0
}

func (c *reviewComment) viewOnDiff() ReviewComment {
	return ReviewComment{
		Comment: c.view(), ReviewID: c.review.id, InReplyTo: c.inReplyTo,
		Path: c.path, Side: c.side, Line: c.line, StartLine: c.startLine,
	}
}

func (c *reviewComment) renderOnDiff() object {
	p, remark := c.issue.pull, c.renderRemark("pulls", "discussion_r")
	comment := merge(remark, unlessZero("in_reply_to_id", c.inReplyTo), object{
		"pull_request_review_id": c.review.id, "pull_request_url": p.pullURL(), "path": c.path, "diff_hunk": c.hunk,
		"subject_type": "line", "side": c.side, "start_side": orNull(c.startSide), "commit_id": c.commitID, "start_line": nil,
		"original_commit_id": c.commitID, "original_position": c.position,
		"original_line": c.line, "original_start_line": orNull(c.startLine),
		"_links": object{"self": href(remark["url"]), "html": href(remark["html_url"]), "pull_request": href(p.pullURL())},
	})
	// An outdated comment has only its original place.
	if position := c.current(); position != 0 {
		merge(comment, object{"commit_id": p.headSHA, "position": position, "line": c.line, "start_line": orNull(c.startLine)})
	}
	return comment
}

func deleteReviewComment(c *call) error {
	kept := where(c.repo.reviewComments, func(m *reviewComment) bool { return m.id != c.id("comment_id") })
	if len(kept) == len(c.repo.reviewComments) {
		return errNotFound
	}
	c.repo.reviewComments = kept
	return c.noContent()
}

func listReviewComments(c *call) error {
	return sendPage(c, c.pull.reviewComments(), (*reviewComment).renderOnDiff)
}

func createReply(c *call) error {
	body, err := c.commentText("PullRequestReviewComment")
	if err != nil {
		return err
	}
	if c.pull.locked {
		return errLocked
	}
	reply, err := c.pull.addReply(c.app.bot, c.id("comment_id"), body)
	if err != nil {
		return err
	}
	return c.created(reply.renderOnDiff())
}
