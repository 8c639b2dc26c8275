package worktree

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Remote is a repository to fetch from and push to.
type Remote struct {
	// URL is an HTTP(S) address without credentials, or the absolute path of a local repository.
	URL string
	// Token, if set, is asked afresh for every exchange with the remote.
	Token func(context.Context) (string, error)
}

// BranchRef returns the full name of a branch.
func BranchRef(branch string) string { return "refs/heads/" + branch }

// PullRef returns the ref at which GitHub shows a pull request's head, also one from a fork.
func PullRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

func checkRef(ref string) error {
	if ref != "HEAD" && (!strings.HasPrefix(ref, "refs/") || plumbing.ReferenceName(ref).Validate() != nil) {
		return fmt.Errorf("%q is not a valid full name of a git ref", ref)
	}
	return nil
}

// Head returns the commit that a full ref name has on the remote, or [ErrNoSuchRef].
func (r Remote) Head(ctx context.Context, ref string) (string, error) {
	if err := checkRef(ref); err != nil {
		return "", err
	}
	refs, err := r.list(ctx, "--", r.URL, ref)
	if err != nil {
		return "", err
	}
	for _, found := range refs {
		if found.name == ref {
			return found.id, nil
		}
	}
	return "", fmt.Errorf("%s: %w", ref, ErrNoSuchRef)
}

// DefaultBranch returns the branch that the remote's HEAD names: for a local repository, the one checked out.
// An empty repository and a detached HEAD give [ErrNoSuchRef].
func (r Remote) DefaultBranch(ctx context.Context) (string, error) {
	refs, err := r.list(ctx, "--symref", "--", r.URL, "HEAD")
	if err != nil {
		return "", err
	}
	for _, found := range refs {
		if branch, ok := strings.CutPrefix(found.id, "ref: refs/heads/"); ok && found.name == "HEAD" {
			return branch, nil
		}
	}
	return "", fmt.Errorf("HEAD is not on a branch with a commit: %w", ErrNoSuchRef)
}

// list runs git ls-remote.
func (r Remote) list(ctx context.Context, args ...string) (refs refList, _ error) {
	out, err := r.run(ctx, call{args: append([]string{"ls-remote"}, args...)})
	if err != nil {
		return nil, classify(err)
	}
	for line := range strings.SplitSeq(out, "\n") {
		id, name, _ := strings.Cut(line, "\t")
		refs = append(refs, namedObject{id, name})
	}
	return refs, nil
}

func (r Remote) local() bool { return filepath.IsAbs(r.URL) }

// run adds the token to a call, through the environment alone.
func (r Remote) run(ctx context.Context, c call) (string, error) {
	if r.local() {
		return c.run(ctx)
	}
	address, err := url.Parse(r.URL)
	if err != nil || address.Host == "" || address.User != nil || (address.Scheme != "https" && address.Scheme != "http") {
		return "", errors.New("a git remote must be an HTTP(S) address without credentials, or an absolute path")
	}
	if r.Token == nil {
		return c.run(ctx)
	}
	token, err := r.Token(ctx)
	if err != nil {
		return "", fmt.Errorf("get a token for %s: %w", r.URL, err)
	}
	if token != "" {
		basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
		c.settings = append(c.settings, setting{"http." + r.URL + ".extraHeader", "Authorization: Basic " + basic})
		c.secrets = []string{basic, token}
	}
	return c.run(ctx)
}

var (
	refusedAccess = regexp.MustCompile(`(?i)authentication failed|could not read (username|password)|` +
		`(returned error:|HTTP) 40[134]|repository ('.*' )?not found`)
	lastingRefusal = regexp.MustCompile(`(?i)(returned error:|HTTP) (40[^8]|4[13-9]\d|42[^59]|50[15])\b|exceeds maximum allowed size`)
	passingTrouble = regexp.MustCompile(`(?i)(returned error:|HTTP) (5\d\d|408|429)|could not resolve|failed to connect|` +
		`couldn't connect|connection (refused|reset)|timed out|too slow|early EOF|hung up unexpectedly|RPC failed|` +
		`empty reply|unexpected disconnect|recv failure|transfer closed|internal server error|non-properly terminated`)
)

// classify tells from git's words, which are all that it offers, why an exchange with a remote failed.
func classify(err error) error {
	failure, ok := errors.AsType[*gitError](err)
	switch {
	case !ok:
		return err
	case strings.Contains(failure.stderr, "couldn't find remote ref"):
		return ErrNoSuchRef
	case refusedAccess.MatchString(failure.stderr):
		return fmt.Errorf("%w: %w", ErrAuth, err)
	case lastingRefusal.MatchString(failure.stderr):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case passingTrouble.MatchString(failure.stderr):
		return fmt.Errorf("%w: %w", ErrTemporary, err)
	}
	return err
}
