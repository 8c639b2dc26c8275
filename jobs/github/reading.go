package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// Public returns a repository on which the App need not be installed. Its calls are made with tokens for r alone, to
// which GitHub shows nothing else that is private.
func (r *Repo) Public(owner, name string) *Repo {
	return &Repo{app: r.app, via: r, ref: RepoRef{Owner: owner, Name: name}, seen: map[RepoRef]bool{}}
}

// sendVia makes a call on a repository that [Repo.Public] returned.
func (r *Repo) sendVia(ctx context.Context, req request) (next string, err error) {
	if req.path != r.app.config.GraphQLURL {
		req.path = r.Ref().path() + req.path
		req.beyondRepo = true
	}
	req.oftenRefused = true
	return r.via.send(ctx, req)
}

// IsApp reports whether an account is the App's own.
func (r *Repo) IsApp(ctx context.Context, user User) (bool, error) {
	if !user.Bot {
		return false, nil
	}
	identity, err := r.app.Identity(ctx)
	return strings.EqualFold(user.Login, identity.BotLogin), err
}

// TextAt returns the body of a post, a comment or a review as it stood at a time, if that can be known. Present is
// its body now, and updated is when that may last have changed.
func (r *Repo) TextAt(ctx context.Context, node, present string, updated, at time.Time) (text string, known bool, err error) {
	if updated.Before(at.Truncate(time.Second)) {
		return present, true, nil
	}
	text, err = r.BodyAt(ctx, node, at)
	if _, passes := Retry(err); err == nil || passes || ctx.Err() != nil {
		return text, err == nil, err
	}
	// Where GitHub will not show a history at all, a text that has not been touched since that second still stands.
	return present, !errors.Is(err, ErrNoHistory) && !updated.After(at), nil
}

// The REST API does not say which threads are resolved.
const resolvedQuery = `query($id: ID!) { node(id: $id) { ... on PullRequest {
  reviewThreads(last: 100) { nodes { isResolved comments(first: 1) { nodes { id } } } }
} } }`

// ResolvedThreads returns, for those of a pull request's last 100 threads that are resolved, the node id of the first comment.
func (r *Repo) ResolvedThreads(ctx context.Context, number int) ([]string, error) {
	pull, err := r.Pull(ctx, number)
	if err != nil {
		return nil, err
	}
	type thread struct {
		IsResolved bool
		Comments   struct{ Nodes []struct{ ID string } }
	}
	type node struct{ ReviewThreads struct{ Nodes []thread } }
	req := request{op: "read which threads are resolved", needs: readPulls, repeatable: true, oftenRefused: true}
	data, err := graphQL[struct{ Node node }](ctx, r, req, resolvedQuery, pull.NodeID)
	var resolved []string
	for _, thread := range data.Node.ReviewThreads.Nodes {
		if thread.IsResolved && len(thread.Comments.Nodes) > 0 {
			resolved = append(resolved, thread.Comments.Nodes[0].ID)
		}
	}
	return resolved, err
}

// ChangedFile is one file of a diff. GitHub gives no patch for one that is binary or very large.
type ChangedFile struct{ Path, Status, Patch string }

func changedFile(file *gh.CommitFile) ChangedFile {
	return ChangedFile{Path: file.GetFilename(), Status: file.GetStatus(), Patch: file.GetPatch()}
}

// MaxChangedFiles is the most files of a diff that are read.
const MaxChangedFiles = 300

// PullFiles returns the first files of a pull request's diff.
func (r *Repo) PullFiles(ctx context.Context, number int) (files []ChangedFile, err error) {
	req := request{op: "read the diff", needs: readPulls, path: pullPath(number) + "/files"}
	err = eachPage(ctx, r.send, req, func(page []*gh.CommitFile) bool {
		for _, file := range page {
			files = append(files, changedFile(file))
		}
		return len(files) < MaxChangedFiles
	})
	return files, err
}

// ShownCommit is a commit with the first files of its diff.
type ShownCommit struct {
	SHA, Author, Message string
	Parents              []string
	Files                []ChangedFile
}

// ShowCommit reads the commit whose id begins with sha.
func (r *Repo) ShowCommit(ctx context.Context, sha string) (ShownCommit, error) {
	req := request{op: "read the commit", needs: permissions{contents: read}, path: commitPath(sha), oftenRefused: true}
	return one(ctx, r.send, req, func(wire *gh.RepositoryCommit) ShownCommit {
		commit := ShownCommit{SHA: wire.GetSHA(), Author: wire.GetCommit().GetAuthor().GetName(), Message: wire.GetCommit().GetMessage()}
		for _, parent := range wire.Parents {
			commit.Parents = append(commit.Parents, parent.GetSHA())
		}
		for _, file := range wire.Files {
			commit.Files = append(commit.Files, changedFile(file))
		}
		return commit
	})
}

// RunJobs lists the jobs of a run of GitHub Actions.
func (r *Repo) RunJobs(ctx context.Context, run int64) ([]CIResult, error) {
	req := request{
		op: "read the CI run", needs: permissions{actions: read}, path: fmt.Sprintf("/actions/runs/%d/jobs", run),
		field: "jobs", oftenRefused: true,
	}
	return list(ctx, r.send, req, func(job *gh.WorkflowJob) CIResult {
		return CIResult{ID: job.GetID(), Name: job.GetName(), Conclusion: Conclusion(job.GetConclusion()), HasLog: true}
	})
}

// MaxFound is the most that a search returns.
const MaxFound = 20

// SearchIssues returns the best matches among the repository's issues or, with "is:pr" in the query, its pull requests.
func (r *Repo) SearchIssues(ctx context.Context, query string) ([]Issue, error) {
	words := slices.DeleteFunc(strings.Fields(query), func(word string) bool {
		qualifier, _, qualifies := strings.Cut(strings.ToLower(strings.TrimLeft(word, "(-")), ":")
		return qualifies && slices.Contains([]string{"repo", "org", "user", "owner"}, qualifier)
	})
	// GitHub may refuse a query that does not say which of the two it is for.
	if !slices.ContainsFunc(words, func(word string) bool { return slices.Contains([]string{"is:issue", "is:pr", "is:pull-request"}, word) }) {
		words = append(words, "is:issue")
	}
	ref := r.Ref()
	req := request{
		op: "search the issues", needs: readThreads, path: "search/issues", beyondRepo: true, ownLimit: true, field: "items",
		query: url.Values{"q": {"repo:" + ref.String() + " " + strings.Join(words, " ")}, "per_page": {fmt.Sprint(MaxFound)}}.Encode(),
	}
	return one(ctx, r.send, req, func(items []*gh.Issue) (found []Issue) {
		for _, item := range items {
			// An OR in the query could reach past the repository.
			if strings.HasSuffix(strings.ToLower(item.GetRepositoryURL()), strings.ToLower(ref.path())) {
				found = append(found, issueFrom(item))
			}
		}
		return found
	})
}

// OpenPullsAbout returns the open pull requests that may name an issue: the 100 that changed last and, if there are
// more, those that a search finds. The search alone would miss one that has only just been opened.
func (r *Repo) OpenPullsAbout(ctx context.Context, issue int) (pulls []Pull, err error) {
	req := request{
		op: "list the open pull requests", needs: readPulls, path: "/pulls", query: newestFirst + "&state=" + string(OnlyOpen), polled: true,
	}
	err = eachPage(ctx, r.send, req, func(page []gh.PullRequest) bool {
		for _, wire := range page {
			pulls = append(pulls, pullFrom(wire))
		}
		return false
	})
	if err != nil || len(pulls) < pageSize {
		return pulls, err
	}
	found, err := r.SearchIssues(ctx, fmt.Sprint("is:pr is:open in:title,body ", issue))
	for _, pull := range found {
		pulls = append(pulls, Pull{Number: pull.Number, Title: pull.Title, Body: pull.Body, Open: pull.Open})
	}
	return pulls, err
}

// maxFileBytes is GitHub's own limit for an attached file.
const maxFileBytes = 25 << 20

// DownloadFile fetches a file that was attached on GitHub. It refuses any other host and sends no token, so it gets
// only what anyone with the address would. GitHub has no way to give an App the files of a private repository.
func (r *Repo) DownloadFile(ctx context.Context, address string) (data []byte, err error) {
	const op = "download an attached file"
	stores := func(at *url.URL) bool {
		return r.app.storesAttachments(at) || at.Scheme == "https" && slices.Contains(fileHosts, strings.ToLower(at.Host))
	}
	if at, err := url.Parse(address); err != nil || !sameOrigin(at, r.app.web) {
		return nil, &Error{Kind: ErrRejected, Op: op, Message: "only files uploaded to GitHub are read"}
	}
	err = r.app.download(ctx, op, address, stores, func(body io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(body, maxFileBytes+1))
		switch {
		case err == nil && len(data) > maxFileBytes:
			return &Error{Kind: ErrRejected, Message: fmt.Sprintf("the file is over %d MiB", maxFileBytes>>20)}
		case err == nil && strings.HasPrefix(http.DetectContentType(data), "text/html"):
			return &Error{Kind: ErrRejected, Message: "GitHub answered with a web page, as it does to ask for a sign-in"}
		}
		return err
	})
	return data, err
}

// fileHosts are those to which GitHub sends a request for an attached file.
var fileHosts = []string{"objects.githubusercontent.com", "github-production-repository-file-5c1aeb.s3.amazonaws.com"}
