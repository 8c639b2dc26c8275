// Package discussion reads what people wrote on an issue or a pull request, for the agent.
//
// A request, a round that catches up and the agent's own look at a linked issue all read through a [Reader], so the same
// rules hold for each. A text is taken as it stood when a maintainer asked for the work, since nobody has vouched for a later
// edit. What GitHub does not display is removed. Each remark says whether its author has write access. All that is left
// out is counted, so that people can be told.
package discussion

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// Source is a repository on GitHub.
type Source interface {
	Comments(ctx context.Context, number int) ([]github.Comment, error)
	Reviews(ctx context.Context, number int) ([]github.Review, error)
	ReviewComments(ctx context.Context, number int) ([]github.ReviewComment, error)
	ResolvedThreads(ctx context.Context, number int) ([]string, error)
	TextAt(ctx context.Context, node, present string, updated, at time.Time) (text string, known bool, err error)
	TitleAt(ctx context.Context, issue github.Issue, at time.Time) (string, error)
	IsApp(ctx context.Context, user github.User) (bool, error)
}

// Reader reads one repository as it stood at one time.
type Reader struct {
	Source Source
	At     time.Time
	// Trusts reports whether a person's words may direct the agent.
	Trusts func(ctx context.Context, login string) (bool, error)

	// LeftOut is what the texts read so far have lost. Edited is set once one of them has been changed since At.
	LeftOut job.Omissions
	Edited  bool
}

// writing is a text on GitHub, as it is now.
type writing struct {
	in               job.Writing
	id               int64
	node, body       string
	author           github.User
	created, updated time.Time
}

// Author returns a remark with no words, that says who someone is.
func (r *Reader) Author(ctx context.Context, user github.User) (said job.Said, err error) {
	said.Author = user.Login
	said.Bot = user.Bot
	if user.Bot {
		said.Own, err = r.Source.IsApp(ctx, user)
	} else {
		said.Trusted, err = r.Trusts(ctx, user.Login)
	}
	return said, err
}

// read returns a text as it stood. It has no words if it then had none, or if they cannot be known.
func (r *Reader) read(ctx context.Context, w writing) (job.Said, error) {
	body, known, err := r.Source.TextAt(ctx, w.node, w.body, w.updated, r.At)
	if err != nil {
		return job.Said{}, err
	}
	r.Edited = r.Edited || !known || body != w.body
	said, err := r.Author(ctx, w.author)
	said.ID = w.id
	said.At = w.created
	if !known {
		return said, err
	}
	text, lost := intake.Displayed(w.in, body)
	said.Text = strings.TrimSpace(text)
	// Bots mark their comments with hidden text, of which nobody needs to be told.
	if !said.Bot {
		r.LeftOut.Add(lost...)
	}
	return said, err
}

// Title returns an issue's title as it stood, or "" if that cannot be known.
func (r *Reader) Title(ctx context.Context, issue github.Issue) (title string, err error) {
	title = issue.Title
	if !issue.UpdatedAt.Before(r.At.Truncate(time.Second)) {
		title, err = r.Source.TitleAt(ctx, issue, r.At)
	}
	if errors.Is(err, github.ErrNotFound) {
		return "", nil
	}
	return intake.ParseIssue(title, "").Title, err
}

// Post returns the text with which an issue or a pull request opens.
func (r *Reader) Post(ctx context.Context, issue github.Issue) (job.Said, error) {
	return r.read(ctx, writing{job.InPost, 0, issue.NodeID, issue.Body, issue.Author, issue.CreatedAt, issue.UpdatedAt})
}

// Comments returns those of people's comments that are wanted, oldest first, and how many there was no room for.
func (r *Reader) Comments(ctx context.Context, number int, wanted func(github.Comment) bool) (_ []job.Said, omitted int, _ error) {
	all, err := r.comments(ctx, number, wanted)
	kept := r.keep(all)
	return kept, len(all) - len(kept), err
}

func (r *Reader) comments(ctx context.Context, number int, wanted func(github.Comment) bool) (all []job.Said, _ error) {
	comments, err := r.Source.Comments(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, c := range comments {
		if c.Author.Bot || c.CreatedAt.After(r.At) || !wanted(c) {
			continue
		}
		if c.Hidden {
			r.LeftOut.Add(job.Omission{What: job.UnreadCollapsed, In: job.InComment, Count: 1})
			continue
		}
		said, err := r.read(ctx, writing{job.InComment, c.ID, c.NodeID, c.Body, c.Author, c.CreatedAt, c.UpdatedAt})
		if err != nil {
			return nil, err
		} else if said.Text != "" {
			all = append(all, said)
		}
	}
	return all, nil
}

// Known is what the agent need not be told.
type Known struct {
	// Remark reports whether it has a comment or a review, given that one's id and present text.
	Remark func(id int64, text string) bool
	// Threads are the ids of those that it gets in another way.
	Threads []int64
	// Comments is set if it has all of the place's comments. Otherwise it has those up to the id Through.
	Comments bool
	Through  int64
}

// Since returns what the agent lacks of a place. That includes each open thread on a diff, however old it is, and a
// resolved one only if it has something new.
func (r *Reader) Since(ctx context.Context, place job.Place, known Known) (d job.Discussion, err error) {
	d.Place = place
	if !known.Comments {
		d.Said, err = r.comments(ctx, place.Number, func(c github.Comment) bool { return c.ID > known.Through && !known.Remark(c.ID, c.Body) })
		if err != nil {
			return d, err
		}
	}
	if place.Pull {
		reviews, err := r.reviews(ctx, place.Number, known)
		if err != nil {
			return d, err
		}
		d.Said = append(d.Said, reviews...)
		slices.SortStableFunc(d.Said, oldestFirst)
		d.Threads, err = r.threads(ctx, place.Number, known)
		if err != nil {
			return d, err
		}
	}
	r.fit(&d)
	return d, nil
}

func oldestFirst(a, b job.Said) int { return a.At.Compare(b.At) }

func (r *Reader) reviews(ctx context.Context, number int, known Known) (all []job.Said, _ error) {
	reviews, err := r.Source.Reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, v := range reviews {
		if v.Body == "" || v.Author.Bot || v.SubmittedAt.After(r.At) || known.Remark(v.ID, v.Body) {
			continue
		}
		// GitHub does not say when a review was last edited, so its history is always asked for.
		said, err := r.read(ctx, writing{job.InReview, v.ID, v.NodeID, v.Body, v.Author, v.SubmittedAt, r.At})
		if err != nil {
			return nil, err
		} else if said.Text != "" {
			said.Review = string(v.State)
			all = append(all, said)
		}
	}
	return all, nil
}

func (r *Reader) threads(ctx context.Context, number int, known Known) ([]job.InlineThread, error) {
	comments, err := r.Source.ReviewComments(ctx, number)
	comments = slices.DeleteFunc(comments, func(c github.ReviewComment) bool {
		return c.CreatedAt.After(r.At) || slices.Contains(known.Threads, c.ThreadID)
	})
	if err != nil || len(comments) == 0 {
		return nil, err
	}
	// Where GitHub will not say which are resolved, all count as open.
	resolved, err := r.Source.ResolvedThreads(ctx, number)
	if _, passes := github.Retry(err); passes {
		return nil, err
	}
	isResolved, hasNews := map[int64]bool{}, map[int64]bool{}
	for _, c := range comments {
		isResolved[c.ThreadID] = isResolved[c.ThreadID] || slices.Contains(resolved, c.NodeID)
		hasNews[c.ThreadID] = hasNews[c.ThreadID] || !c.Author.Bot && !known.Remark(c.ID, c.Body)
	}
	threads, err := r.Threads(ctx, slices.DeleteFunc(comments, func(c github.ReviewComment) bool {
		return isResolved[c.ThreadID] && !hasNews[c.ThreadID]
	}))
	for i := range threads {
		threads[i].Resolved = isResolved[threads[i].ID]
	}
	return threads, err
}

// maxHunkBytes bounds the diff above a thread, which for a new file is all of it down to that line.
const maxHunkBytes = 3000

// Threads gathers comments on a diff into their threads. A bot's comments are among them.
func (r *Reader) Threads(ctx context.Context, comments []github.ReviewComment) (threads []job.InlineThread, _ error) {
	index := map[int64]int{}
	for _, c := range comments {
		said, err := r.read(ctx, writing{job.InReview, c.ID, c.NodeID, c.Body, c.Author, c.CreatedAt, c.UpdatedAt})
		if err != nil {
			return nil, err
		}
		if said.Text == "" {
			if c.UpdatedAt.After(r.At) {
				r.LeftOut.Add(job.Omission{What: job.UnreadEdited, In: job.InReview, Count: 1})
			}
			continue
		}
		i, begun := index[c.ThreadID]
		if !begun {
			i = len(threads)
			index[c.ThreadID] = i
			threads = append(threads, job.InlineThread{ID: c.ThreadID, Lines: c.Lines, Diff: plaintext.ClipMiddle(c.DiffHunk, maxHunkBytes)})
		}
		threads[i].Said = append(threads[i].Said, said)
	}
	return threads, nil
}

// Outsiders returns the authors who have no write access. A bot counts as one only in a public repository, where anyone
// can put words into its mouth.
func Outsiders(remarks []job.Said, repo job.Repo) (logins []string) {
	for _, said := range remarks {
		if !said.Trusted && !said.Own && (!said.Bot || repo.Public()) {
			logins = append(logins, said.Author)
		}
	}
	return logins
}
