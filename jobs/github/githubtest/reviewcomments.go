package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// InlineComment is a comment to place on a pull request's diff. Path, Line and Body are enough.
type InlineComment struct {
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Body      string `json:"body"`
	Side      string `json:"side"`       // LEFT for a line of the old version; default RIGHT
	StartLine int    `json:"start_line"` // for a range that ends at Line
	StartSide string `json:"start_side"`
	Position  int    `json:"position"` // instead of Line: how far below the file's first hunk header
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
	return c.snapshotOnDiff(), nil
}

// ReviewComments lists the comments on the diff, replies included, oldest first.
func (p *Pull) ReviewComments() []ReviewComment {
	return look(p.server, func() []ReviewComment { return each(p.reviewComments(), (*reviewComment).snapshotOnDiff) })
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
		return nil, reviewError{"commit_id", "The commitOID is not part of the pull request"}
	}
	then, err := p.compare(p.baseSHA, commit)
	return then.files, err
}

func (in InlineComment) locate(files []bare.File, commit string) (anchor, error) {
	if strings.TrimSpace(in.Body) == "" || len(in.Body) > maxBodyBytes {
		return anchor{}, reviewError{"body", "Body is blank or too long (maximum is 65536 characters)"}
	}
	at := slices.IndexFunc(files, func(f bare.File) bool { return f.Path == in.Path })
	if at < 0 {
		return anchor{}, reviewError{"path", "Path could not be resolved"}
	}
	file := files[at]
	a := anchor{commitID: commit, path: in.Path, side: cmp.Or(in.Side, "RIGHT"), line: in.Line}
	if in.Line == 0 && in.Position > 0 && in.Position < len(file.Lines) {
		a.line = file.Lines[in.Position].New
		if a.line == 0 {
			a.side = "LEFT"
			a.line = file.Lines[in.Position].Old
		}
	}
	a.position = file.Position(a.side, a.line)
	if a.position == 0 || a.side != "LEFT" && a.side != "RIGHT" {
		return anchor{}, reviewError{"line", "Line could not be resolved"}
	}
	header := file.Lines[a.position].Hunk
	a.hunk = file.Patch(header, a.position+1)
	if in.StartLine != 0 {
		a.startLine = in.StartLine
		a.startSide = cmp.Or(in.StartSide, a.side)
		if start := file.Position(a.startSide, a.startLine); start <= header || start >= a.position {
			return anchor{}, reviewError{"start_line", "Start line must precede the end line in the same hunk"}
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

func (c *reviewComment) snapshotOnDiff() ReviewComment {
	return ReviewComment{
		Comment: c.snapshot(), ReviewID: c.review.id, InReplyTo: c.inReplyTo,
		Path: c.path, Side: c.side, Line: c.line, StartLine: c.startLine,
	}
}

func (c *reviewComment) renderOnDiff(media media) wire.ReviewComment {
	p, remark := c.issue.pull, c.renderRemark(media, "pulls", "discussion_r")
	comment := wire.ReviewComment{
		DiffComment: wire.DiffComment{
			Remark: remark, ReviewID: c.review.id, InReplyTo: c.inReplyTo, Path: c.path, DiffHunk: c.hunk,
			CommitID: c.commitID, OriginalCommitID: c.commitID, OriginalPosition: c.position, PullRequestURL: p.pullURL(),
			Links: wire.ReviewLinks{
				Self: wire.Link{Href: remark.URL}, HTML: wire.Link{Href: remark.HTMLURL},
				PullRequest: wire.Link{Href: p.pullURL()},
			},
		},
		Side: c.side, StartSide: wire.Text(c.startSide), OriginalLine: c.line, SubjectType: "line",
	}
	if c.startLine != 0 {
		comment.OriginalStartLine = new(c.startLine)
	}
	if position := c.current(); position != 0 {
		comment.CommitID = p.headSHA
		comment.Position = &position
		comment.Line = new(c.line)
		comment.StartLine = comment.OriginalStartLine
	}
	return comment
}

func (c *call) reviewComment() (*reviewComment, error) {
	found := find(c.repo.reviewComments, func(m *reviewComment) bool { return m.id == c.id("comment_id") })
	if found == nil {
		return nil, errNotFound
	}
	return found, nil
}

func getReviewComment(c *call) error {
	comment, err := c.reviewComment()
	if err != nil {
		return err
	}
	return c.ok(comment.renderOnDiff(c.media()))
}

func deleteReviewComment(c *call) error {
	comment, err := c.reviewComment()
	if err != nil {
		return err
	}
	c.repo.reviewComments = where(c.repo.reviewComments, func(other *reviewComment) bool { return other != comment })
	return c.noContent()
}

// listReviewComments lists those of one pull request, or of the whole repository.
func listReviewComments(c *call) error {
	comments := c.repo.reviewComments
	if c.pull != nil {
		comments = c.pull.reviewComments()
	}
	comments, err := byDate(c, comments, "asc")
	if err != nil {
		return err
	}
	return sendPage(c, comments, func(m *reviewComment) wire.ReviewComment { return m.renderOnDiff(c.media()) })
}

func createReviewComment(c *call) error {
	var body struct {
		InlineComment
		CommitID  string `json:"commit_id"`
		InReplyTo int64  `json:"in_reply_to"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	switch {
	case body.InReplyTo != 0:
		return c.sendReply(body.InReplyTo, body.Body)
	case c.pull.locked:
		return errLocked
	case body.CommitID == "":
		return invalid("PullRequestReviewComment", "commit_id", "")
	}
	r, err := c.pull.submitReview(c.app.bot, reviewInput{
		CommitID: body.CommitID, Event: CommentOnly, Comments: []InlineComment{body.InlineComment},
	})
	if fault, ok := errors.AsType[reviewError](err); ok {
		return invalid("PullRequestReviewComment", "pull_request_review_thread."+fault.field, fault.message)
	} else if err != nil {
		return err
	}
	return c.created(r.comments[0].renderOnDiff(c.media()))
}

func createReply(c *call) error {
	body, err := c.commentText("PullRequestReviewComment")
	if err != nil {
		return err
	}
	return c.sendReply(c.id("comment_id"), body)
}

func (c *call) sendReply(commentID int64, body string) error {
	if err := checkComment("PullRequestReviewComment", body); err != nil {
		return err
	}
	if c.pull.locked {
		return errLocked
	}
	comment, err := c.pull.addReply(c.app.bot, commentID, body)
	if err != nil {
		return err
	}
	return c.created(comment.renderOnDiff(c.media()))
}
