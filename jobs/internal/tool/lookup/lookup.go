// Package lookup lets the agent read what people link to on GitHub: issues, pull requests, commits, CI logs and attached
// text files. It also searches the repository's issues. The calls are the server's, so no token enters a sandbox.
//
// A private repository is reached only if the requester may read it and every repository of the job is private too. People's
// words go through package discussion, as a request's do, and an author without write access is on record before the
// agent reads them. All of it is data: a linked issue was never approved as an order. What cannot be read is noted on the
// thread, where the status comment and the proof tell of it.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/attachment"
	"github.com/errand-bot/errand/jobs/internal/discussion"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	pageBytes = 18_000 // every engine shows a reply of this size whole
	// maxLookups bounds what one stretch of work takes of a rate limit that all jobs share.
	maxLookups = 50
)

// looker is the agent's use of GitHub during one session. It copies what it needs of the job, since a call can run
// beside a save.
type looker struct {
	forges           forge.Forges
	store            *store.Store
	jobID, requester string
	home             job.Repo
	repos            []job.Repo
	fork             bool
	trusts           func(context.Context, string) (bool, error)
	// publishable masks a name, which the agent chose and the status comment may show.
	publishable func(string) string

	mu      sync.Mutex
	lookups int
	// askedAt is the job's, which moves on when a maintainer answers or instructs it.
	askedAt time.Time
	// last is the text that was opened last, so that its further pages cost no request.
	last struct{ name, text string }
}

// Offer returns read_github and search_issues, or nothing to a job in a folder.
func Offer(r *stage.Run) []agent.Tool {
	if !r.Forge().HasPullRequests() {
		return nil
	}
	l := &looker{
		forges: r.Forges, store: r.Store, jobID: r.Job.ID, requester: r.Job.Reader(), home: r.Thread.Origin.Repo, repos: r.Thread.Repos(),
		fork:   slices.ContainsFunc(r.Job.Work, func(w job.Work) bool { return w.Fork }),
		trusts: r.Forges.Writers(r.Thread.Repos()), publishable: r.Publishable,
	}
	return []agent.Tool{
		agent.NewTool("read_github", "Open an issue, pull request, commit, CI log or attached file: #12, owner/name#12, a SHA or a URL.", l.read).Reading(),
		agent.NewTool("search_issues", "Search this repository's issues, or with is:pr its pull requests.", l.search).Reading(),
	}
}

type readArgs struct {
	Link string `json:"link"`
	Page int    `json:"page,omitempty"`
}

func (l *looker) read(ctx context.Context, args readArgs) (agent.Reply, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name, open, ok := l.resolve(strings.Trim(args.Link, " \t\n<>"))
	if !ok {
		return agent.Reply{}, &agent.RefusedError{Reason: "that is not an issue, a pull request, a commit, a CI run or an attached file on this GitHub"}
	}
	if l.last.name != name || args.Page <= 1 {
		got, err := l.look(ctx, name, open)
		if err != nil {
			return agent.Reply{}, err
		}
		l.last.name = name
		l.last.text = got
	}
	return pageOf(name, l.last.text, max(args.Page, 1))
}

// opener reads something for the agent.
type opener func(context.Context) (page, error)

// page is a text, with what must be on record before the agent has it.
type page struct {
	text      string
	outsiders []string
	leftOut   job.Omissions
}

func (l *looker) resolve(text string) (name string, open opener, ok bool) {
	home := l.forges.Pages(l.home)
	if files := attachment.FileURLs(home, text); len(files) == 1 {
		return attachment.FileName(files[0]), func(ctx context.Context) (page, error) {
			text, err := attachment.ReadFile(ctx, home, files[0])
			return page{text: text}, err
		}, true
	}
	to, ok := parseLink(text, l.home, home.WebURL())
	return to.String(), func(ctx context.Context) (page, error) {
		pages, repo, err := l.reach(ctx, to)
		if err != nil {
			return page{}, err
		}
		return l.viewOf(pages, repo).open(ctx, to)
	}, ok
}

func (l *looker) viewOf(pages forge.Pages, repo job.Repo) view {
	return view{pages: pages, repo: repo, reader: &discussion.Reader{Source: pages, At: l.askedAt, Trusts: l.trusts}}
}

// look opens something, and records how that went.
func (l *looker) look(ctx context.Context, name string, open opener) (string, error) {
	now, err := l.store.Job(ctx, l.jobID)
	if err != nil {
		return "", err
	}
	l.askedAt = now.Job.AskedAt()
	got, failure := page{}, errSpent
	if l.lookups < maxLookups {
		l.lookups++
		got, failure = open(ctx)
	}
	shown := l.publishable(name)
	err = l.save(ctx, func(record *job.Record) {
		record.NoteReading(shown, failure == nil)
		if failure == nil {
			record.Thread.NoteOutsiders(got.outsiders...)
			record.LeaveOut(got.leftOut)
			record.Audit("", "looked up", shown)
		}
	})
	if err == nil && failure != nil {
		err = &agent.RefusedError{Reason: fmt.Sprintf("%s could not be read: %s. The maintainers are told", name, why(failure))}
	}
	return got.text, err
}

var errSpent = fmt.Errorf("this job has made its %d look-ups", maxLookups)

// why puts a failure into words that hold nothing of what was asked for.
func why(err error) string {
	_, passes := github.Retry(err)
	switch {
	case errors.Is(err, errSpent), errors.Is(err, attachment.ErrNotText), errors.Is(err, errLater):
		return err.Error()
	case passes:
		return "GitHub does not answer just now"
	}
	return errClosed.Error()
}

func (l *looker) save(ctx context.Context, change func(*job.Record)) error {
	_, err := l.store.Update(ctx, l.jobID, func(record *job.Record) error { change(record); return nil })
	return err
}

// pageOf returns one part of a text. A part ends with a line where it can.
func pageOf(name, text string, wanted int) (agent.Reply, error) {
	var parts []string
	for len(text) > pageBytes {
		end := pageBytes/2 + strings.LastIndexByte(text[pageBytes/2:pageBytes], '\n') + 1
		if end == pageBytes/2 {
			end = len(strings.ToValidUTF8(text[:pageBytes], ""))
		}
		end = max(end, pageBytes/2)
		parts, text = append(parts, text[:end]), text[end:]
	}
	parts = append(parts, text)
	if wanted > len(parts) {
		return agent.Reply{}, &agent.RefusedError{Reason: fmt.Sprintf("the last page of %s is %d", name, len(parts))}
	}
	return agent.Data(fmt.Sprintf("%s, page %d of %d.", name, wanted, len(parts)), parts[wanted-1]), nil
}

type searchArgs struct {
	Query string `json:"query"`
}

func (l *looker) search(ctx context.Context, args searchArgs) (agent.Reply, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	const longest = 200 // GitHub takes 256 characters
	if query := strings.TrimSpace(args.Query); query == "" || len(query) > longest {
		return agent.Reply{}, &agent.RefusedError{Reason: fmt.Sprintf("give a few words to search for, of at most %d bytes", longest)}
	}
	text, err := l.look(ctx, "a search of "+l.home.String(), func(ctx context.Context) (page, error) {
		pages, repo, err := l.reach(ctx, link{owner: l.home.Owner, name: l.home.Name})
		if err != nil {
			return page{}, err
		}
		return l.viewOf(pages, repo).search(ctx, args.Query)
	})
	if err != nil || text == "" {
		return agent.Reply{Text: "Nothing matches."}, err
	}
	return agent.Data(fmt.Sprintf("The best matches, at most %d.", github.MaxFound), text), nil
}
