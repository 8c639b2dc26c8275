package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates/markdown"
)

// Mergeability says whether a pull request merges cleanly into its base.
type Mergeability int

// GitHub works mergeability out in the background, and never gives it in lists.
const (
	MergeUnknown Mergeability = iota
	MergeClean
	MergeConflict
)

// Branch is one end of a pull request.
type Branch struct {
	Name string
	SHA  string
}

// Pull is a pull request.
type Pull struct {
	Number int
	NodeID string
	Title  string
	Body   string
	Author User
	Open   bool
	Merged bool
	Draft  bool
	Head   Branch
	Base   Branch
	Fork   bool // the head is in another repository
	// HeadOwner is the account that has that repository.
	HeadOwner string
	Mergeable Mergeability
	URL       string
	Labels    []string
	UpdatedAt time.Time
}

// Conversation returns the pull request as the issue that it also is.
func (p Pull) Conversation() Issue {
	return Issue{
		Number: p.Number, NodeID: p.NodeID, Title: p.Title, Body: p.Body, Author: p.Author, Labels: p.Labels, Open: p.Open,
		IsPull: true, URL: p.URL, UpdatedAt: p.UpdatedAt,
	}
}

func pullFrom(wire gh.PullRequest) Pull {
	branch := func(end *gh.PullRequestBranch) Branch { return Branch{Name: end.GetRef(), SHA: end.GetSHA()} }
	pull := Pull{
		Number: wire.GetNumber(), NodeID: wire.GetNodeID(), Title: wire.GetTitle(), Body: wire.GetBody(),
		Author: userFrom(wire.User), Open: wire.GetState() != "closed",
		Merged: wire.GetMerged() || wire.MergedAt != nil, Draft: wire.GetDraft(),
		Head: branch(wire.Head), Base: branch(wire.Base), URL: wire.GetHTMLURL(),
		Fork:      wire.GetHead().GetRepo().GetID() != wire.GetBase().GetRepo().GetID(),
		HeadOwner: wire.GetHead().GetRepo().GetOwner().GetLogin(), Labels: labelNames(wire.Labels), UpdatedAt: wire.GetUpdatedAt().Time,
	}
	if wire.GetMergeable() {
		pull.Mergeable = MergeClean
	} else if wire.Mergeable != nil {
		pull.Mergeable = MergeConflict
	}
	return pull
}

func pullPath(number int) string { return fmt.Sprintf("/pulls/%d", number) }

// Pull reads a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	req := request{op: "read the pull request", needs: readPulls, path: pullPath(number), polled: true}
	return one(ctx, r.send, req, pullFrom)
}

// FindPull returns the open pull request from a branch of this repository, or else the newest closed one.
func (r *Repo) FindPull(ctx context.Context, branch string) (pull Pull, found bool, err error) {
	owner := r.Ref().Owner
	query := url.Values{"state": {"all"}, "head": {owner + ":" + branch}}
	req := request{op: "look for the pull request", needs: readPulls, path: "/pulls", query: query.Encode()}
	pulls, err := list(ctx, r.send, req, pullFrom)
	if err == nil && r.Ref().Owner != owner { // the filter named the former owner
		return r.FindPull(ctx, branch)
	}
	for _, candidate := range pulls {
		if candidate.Head.Name != branch || candidate.Fork {
			continue
		}
		if candidate.Open {
			return candidate, true, nil
		}
		if candidate.Number > pull.Number {
			pull, found = candidate, true
		}
	}
	return pull, found, err
}

// PullAt returns the number of an open pull request whose head is a commit, or 0.
func (r *Repo) PullAt(ctx context.Context, commit string) (number int, err error) {
	req := request{op: "look for the pull request", needs: readPulls, path: "/pulls", query: newestFirst + "&state=open"}
	err = eachPage(ctx, r.send, req, func(page []*gh.PullRequest) bool {
		for _, pull := range page {
			if number == 0 && pull.GetHead().GetSHA() == commit {
				number = pull.GetNumber()
			}
		}
		return number == 0
	})
	return number, err
}

// RecentPulls lists one page of pull requests, the last to have changed first.
func (r *Repo) RecentPulls(ctx context.Context) (pulls []Pull, err error) {
	req := request{op: "list the pull requests", needs: readPulls, path: "/pulls", query: newestFirst + "&state=all", polled: true}
	err = eachPage(ctx, r.send, req, func(page []gh.PullRequest) bool {
		for _, wire := range page {
			pulls = append(pulls, pullFrom(wire))
		}
		return false
	})
	return pulls, err
}

// PullSpec is how a pull request should be.
type PullSpec struct {
	// Key tells a repeat from a new request: if the pull request with this key was closed, no other is opened.
	Key  string
	Head string // a branch of this repository
	Base string
	// Title is for a new pull request alone.
	Title string
	// Body returns the description, given the present one, which is empty for a new pull request. NoDraft is set when
	// a draft is wanted and the repository has none. The last call's result is the one that is written.
	Body  func(present string, noDraft bool) string
	Draft bool
	// KeepDraft leaves an existing pull request a draft or ready, as it is.
	KeepDraft bool
}

func (s PullSpec) title() string {
	return markdown.Clip(maxTitleBytes, plaintext.OneLine(s.Title))
}

// EnsurePull opens a pull request, or adopts the open one from the same branch and brings its body and draft
// state in line. Where drafts are not supported the result is a normal pull request, and its Draft is false.
func (r *Repo) EnsurePull(ctx context.Context, spec PullSpec) (Pull, error) {
	existing, found, err := r.FindPull(ctx, spec.Head)
	if err != nil {
		return Pull{}, err
	}
	if found && existing.Open {
		return r.alignPull(ctx, existing, spec)
	}
	if found && spec.Key != "" && strings.Contains(existing.Body, marker(spec.Key)) {
		if ours, err := r.app.isAuthor(ctx, existing.Author, 0); err != nil || ours {
			return existing, err
		}
	}
	created, err := r.createPull(ctx, spec, false)
	if errors.Is(err, ErrNoDrafts) {
		created, err = r.createPull(ctx, spec, true)
	}
	if e, ok := errors.AsType[*Error](err); ok && e.says("already exists") {
		e.Kind = ErrTemporary // lists can lag behind, and the next try will find it
		if _, err := r.Info(ctx); err != nil {
			return Pull{}, err
		}
		if existing, _, err := r.FindPull(ctx, spec.Head); err == nil && existing.Open {
			return r.alignPull(ctx, existing, spec)
		}
	}
	return created, err
}

func (r *Repo) createPull(ctx context.Context, spec PullSpec, noDraft bool) (Pull, error) {
	return one(ctx, r.send, request{
		op: opOpenPull, needs: writePulls, method: http.MethodPost, path: "/pulls",
		body: gh.NewPullRequest{
			Title: new(spec.title()), Body: new(marked(spec.Key, spec.Body("", noDraft))), Head: &spec.Head, Base: &spec.Base,
			Draft: new(spec.Draft && !noDraft),
		},
	}, pullFrom)
}

// UpdatePull brings a pull request's body and draft state in line with spec. A closed one is left as it is.
func (r *Repo) UpdatePull(ctx context.Context, number int, spec PullSpec) (Pull, error) {
	pull, err := r.Pull(ctx, number)
	if err != nil || !pull.Open {
		return pull, err
	}
	return r.alignPull(ctx, pull, spec)
}

// alignPull writes the text even if the draft state cannot be switched, so that an old verdict never stays up.
func (r *Repo) alignPull(ctx context.Context, pull Pull, spec PullSpec) (Pull, error) {
	if spec.KeepDraft {
		spec.Draft = pull.Draft
	}
	draftErr := r.switchDraft(ctx, pull, spec.Draft)
	noDraft := errors.Is(draftErr, ErrNoDrafts)
	if noDraft {
		spec.Draft = false
		draftErr = nil
	}
	if body := spec.Body(pull.Body, noDraft); body != pull.Body {
		edited, err := one(ctx, r.send, request{
			op: "update the pull request", needs: writePulls, method: http.MethodPatch, path: pullPath(pull.Number),
			body: gh.IssueRequest{Body: &body},
		}, pullFrom)
		if err != nil {
			return pull, err
		}
		pull = edited
	}
	if draftErr == nil {
		pull.Draft = spec.Draft
	}
	return pull, draftErr
}

// RequestReviewer asks a person, or a team that is written ORG/TEAM, for a review.
func (r *Repo) RequestReviewer(ctx context.Context, number int, name string) error {
	wanted := gh.ReviewersRequest{Reviewers: []string{name}}
	if _, team, isTeam := strings.Cut(name, "/"); isTeam {
		wanted = gh.ReviewersRequest{TeamReviewers: []string{team}}
	}
	return r.do(ctx, request{
		op: "request a review", needs: writePulls, method: http.MethodPost, path: pullPath(number) + "/requested_reviewers", body: wanted,
	})
}

// AddLabel puts a label on an issue or a pull request. GitHub creates one that the repository lacks.
func (r *Repo) AddLabel(ctx context.Context, number int, label string) error {
	_, err := r.labelsWith(ctx, number, label)
	return err
}

// PullURL is the parts of a pull request's address.
type PullURL struct {
	WebURL string // such as "https://github.com"
	Owner  string
	Name   string
	Number int
}

// GitURL is the address of the pull request's repository for git.
func (u PullURL) GitURL() string { return u.WebURL + "/" + u.Owner + "/" + u.Name + ".git" }

var pullPage = regexp.MustCompile(`^((?:/[\w-]+)*?)/(\w[\w-]*)/([\w.-]*[\w-][\w.-]*)/pull/([1-9]\d{0,8})(?:/.*)?$`)

// ParsePullURL reads the address of a pull request, or of any of its tabs or comments.
func ParsePullURL(address string) (PullURL, error) {
	if parsed, err := parseBaseURL("pull request", strings.TrimSpace(address)); err == nil {
		if parts := pullPage.FindStringSubmatch(parsed.Path); parts != nil {
			number, err := strconv.Atoi(parts[4])
			web := parsed.Scheme + "://" + parsed.Host + parts[1]
			return PullURL{WebURL: web, Owner: parts[2], Name: parts[3], Number: number}, err
		}
	}
	return PullURL{}, errors.New("a pull request's URL looks like https://github.com/OWNER/REPO/pull/NUMBER")
}
