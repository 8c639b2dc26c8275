package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// User is an account.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

func userFrom(user *gh.User) User {
	return User{
		ID: user.GetID(), Login: user.GetLogin(),
		Bot: user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]"),
	}
}

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	ID        int64
	NodeID    string
	Number    int
	Title     string
	Body      string
	Author    User
	Labels    []string
	Type      string // such as "Bug", where the organization has types. Only [Repo.Issue] reads it
	Open      bool
	IsPull    bool
	URL       string
	CreatedAt time.Time
	UpdatedAt time.Time
}

func issueFrom(issue *gh.Issue) Issue {
	if issue == nil {
		return Issue{}
	}
	return Issue{
		ID: issue.GetID(), Number: issue.GetNumber(), Title: issue.GetTitle(), Body: issue.GetBody(), Author: userFrom(issue.User),
		Labels: labelNames(issue.Labels), Open: issue.GetState() != "closed",
		IsPull: issue.IsPullRequest(), URL: issue.GetHTMLURL(),
		CreatedAt: issue.GetCreatedAt().Time, UpdatedAt: issue.GetUpdatedAt().Time, NodeID: issue.GetNodeID(),
	}
}

func labelNames(labels []*gh.Label) []string {
	var names []string
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

// numberIn returns the number that ends an API address, or 0.
func numberIn(address string) int {
	number, _ := strconv.Atoi(path.Base(address))
	return number
}

func issuePath(number int) string { return fmt.Sprintf("/issues/%d", number) }

// Issue reads an issue. One that was deleted, or transferred to another repository, gives ErrGone or ErrNotFound.
func (r *Repo) Issue(ctx context.Context, number int) (Issue, error) {
	req := request{op: "read the issue", needs: readThreads, path: issuePath(number), polled: true}
	found, err := one(ctx, r.send, req, same[wireIssue])
	if err != nil {
		return Issue{}, err
	}
	elsewhere := func() bool {
		home := strings.ToLower(found.GetRepositoryURL())
		return strings.Contains(home, "/repos/") && !strings.HasSuffix(home, strings.ToLower(r.Ref().path()))
	}
	if elsewhere() { // either the issue moved or the repository did
		if _, err := r.Info(ctx); err != nil {
			return Issue{}, err
		}
	}
	if elsewhere() || found.GetNumber() != number {
		return Issue{}, &Error{Kind: ErrGone, Op: req.op, Message: "it is now " + found.GetHTMLURL()}
	}
	issue := issueFrom(&found.Issue)
	issue.Type = found.Type.Name
	return issue, nil
}

// wireIssue has a field that go-github lacks.
type wireIssue struct {
	gh.Issue
	Type struct{ Name string } `json:"type"`
}

// SwitchLabel puts a label on an issue or pull request, unless it is empty, and takes the rest of its family off.
// GitHub creates a label that is new.
func (r *Repo) SwitchLabel(ctx context.Context, number int, label string, family []string) error {
	present, err := r.labelsWith(ctx, number, label)
	for _, other := range present {
		if err == nil && !strings.EqualFold(other, label) && slices.Contains(family, strings.ToLower(other)) {
			err = r.removeLabel(ctx, number, other)
		}
	}
	return err
}

// labelsWith adds a label, unless it is empty, and returns all that the issue then has.
func (r *Repo) labelsWith(ctx context.Context, number int, label string) ([]string, error) {
	if label == "" {
		issue, err := r.Issue(ctx, number)
		return issue.Labels, err
	}
	return one(ctx, r.send, request{
		op: "add a label", needs: writeThreads, method: http.MethodPost, path: issuePath(number) + "/labels",
		body: map[string][]string{"labels": {label}}, repeatable: true,
	}, labelNames)
}

// removeLabel takes a label off, if it is there.
func (r *Repo) removeLabel(ctx context.Context, number int, label string) error {
	err := r.do(ctx, request{
		op: "remove a label", needs: writeThreads, method: http.MethodDelete, repeatable: true, oftenRefused: true,
		path: issuePath(number) + "/labels/" + url.PathEscape(label),
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// React shows with a pair of eyes that a request has been seen: in a comment, or with 0 in the issue or pull request.
func (r *Repo) React(ctx context.Context, issue int, comment int64) error {
	subject := issuePath(issue)
	if comment != 0 {
		subject = commentPath(comment)
	}
	return r.do(ctx, request{
		op: "add a reaction", needs: writeThreads, method: http.MethodPost, path: subject + "/reactions",
		body: map[string]string{"content": "eyes"}, repeatable: true,
	})
}
