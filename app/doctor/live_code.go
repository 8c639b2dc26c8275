package doctor

import (
	"context"
	"os"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// trialFile has what might not survive as text in a request for a tree, which is how a signed commit's files travel.
	trialFile    = "\ufeffThis file is only a trial.\r\n\tIts last line has no end: é 日本 🙂 "
	trialMessage = trialTitle + " [skip ci]"
)

// tokenShape is the one by which logs are searched for tokens.
var tokenShape = regexp.MustCompile(`^ghs_[A-Za-z0-9._-]{36,}$`)

// unknownToken finds what git says of a token that GitHub has not heard of.
var unknownToken = regexp.MustCompile(`(?i)authentication failed|could not read username|error: 40[134]|not found`)

// tryCode makes the trials that need commits.
func (t *trial) tryCode(ctx context.Context) {
	git, change, ok := t.tryFetch(ctx)
	if !ok {
		t.report.skip("commits, refs, job log", "they build on the default branch", "put the failure above right first")
		return
	}
	t.tryJobLog(ctx, change.Parents[0])
	t.tryProofRef(ctx, git)
	t.tryBehind(ctx, git, change.Parents[0], change.Tree)

	branch := "errand/" + t.name
	t.later("delete the branch "+branch, func(ctx context.Context) error { return git.deleteRef(ctx, "refs/heads/"+branch) })
	commit, err := t.client.CreateVerifiedCommit(ctx, change)
	if err == nil {
		t.report.pass("verified commit", "GitHub signs a commit that is made through its API, and keeps its text byte for byte")
		err = t.client.MoveBranch(ctx, branch, "", commit)
	} else {
		t.report.failCall("verified commit", err)
		_, err = git.pushCommit(ctx, "refs/heads/"+branch, change.Tree, change.Parents...)
	}
	if err != nil {
		t.report.fail("branch", err.Error(), "exclude errand/** from the rulesets at "+t.URL+"/settings/rules")
		t.report.skip("mark ready", "it needs a branch", "put the failure above right first")
		return
	}
	if number := t.tryMarkReady(ctx, branch); number != 0 {
		t.tryPush(ctx, git, branch, number)
	}
}

// tryFetch returns a clone, and a change to its default branch.
func (t *trial) tryFetch(ctx context.Context) (git *clone, change github.CommitSpec, ok bool) {
	const subject = "token"
	dir, err := os.MkdirTemp("", "errand-doctor-")
	if err != nil {
		t.report.fail(subject, err.Error(), "set TMPDIR to a folder that this user can write")
		return nil, change, false
	}
	t.later("delete "+dir, func(context.Context) error { return os.RemoveAll(dir) })
	git = &clone{dir: dir, name: "Errand", email: "errand@localhost"}
	refusals := 0
	err = t.client.WithGit(ctx, github.Write, func(address, token string) (refused bool, err error) {
		git.url = address
		git.token = token
		change, err = git.addFile(ctx, t.DefaultBranch, t.name+".txt")
		refused = err != nil && unknownToken.MatchString(err.Error())
		if refused {
			refusals++
		}
		return refused, err
	})
	if github.Explain(err) != "" {
		t.report.failCall(subject, err)
		return nil, change, false
	} else if err != nil {
		t.report.fail("fetch", err.Error(), "give the scratch repository a first commit, and check github.web_url")
		return nil, change, false
	}
	if tokenShape.MatchString(git.token) {
		t.report.pass(subject, "it has %d characters, and git accepts it; refusals while it was new: %d", len(git.token), refusals)
	} else {
		t.report.warn(subject, "git accepts it, but its form is new: logs are searched only for the tokens that Errand made",
			"look for a newer Errand")
	}
	return git, change, true
}

// tryProofRef pushes what a proof is, a commit with no parent, outside refs/heads and refs/tags.
func (t *trial) tryProofRef(ctx context.Context, git *clone) {
	const subject = "proof ref"
	ref := proof.Ref(t.name)
	t.later("delete "+ref, func(ctx context.Context) error { return git.deleteRef(ctx, ref) })
	var commit, listed string
	tree, err := git.run(ctx, "100644 blob "+git.blob+"\tproof.md\n", "mktree")
	if err == nil {
		commit, err = git.pushCommit(ctx, ref, tree)
	}
	if err == nil {
		listed, err = git.run(ctx, "", "ls-remote", "--", git.url, ref)
	}
	const fix = "let the App bypass the push rules or hooks that cover refs/errand/; without that, no proof can be stored"
	switch {
	case err != nil:
		t.report.fail(subject, err.Error(), fix)
	case !strings.HasPrefix(listed, commit):
		t.report.fail(subject, "GitHub took "+ref+", but does not list it", fix)
	default:
		t.report.pass(subject, "pushed %s, and read it back", ref)
	}
}

// tryMarkReady returns the number of the pull request that it opened, or 0.
func (t *trial) tryMarkReady(ctx context.Context, branch string) (number int) {
	const subject = "mark ready"
	t.later("close the pull request from "+branch, func(ctx context.Context) error {
		pull, found, err := t.client.FindPull(ctx, branch)
		if !found {
			return err
		}
		return t.client.ClosePull(ctx, pull.Number)
	})
	var pull github.Pull
	var err error
	_, _ = await(ctx, func() (bool, error) { // the last refusal says more than that time ran out
		pull, err = t.client.EnsurePull(ctx, github.PullSpec{
			Key: t.name, Head: branch, Base: t.DefaultBranch, Title: trialTitle, Draft: true,
			Body: func(string, bool) string { return trialBody },
		})
		return !github.MayLag(err), nil
	})
	number = pull.Number
	if err == nil && !pull.Draft {
		t.report.skip(subject, "this repository has no draft pull requests", "run this on a public scratch repository")
		return number
	}
	if err == nil {
		err = t.client.SetDraft(ctx, pull.Number, false)
	}
	if err == nil {
		pull, err = t.client.Pull(ctx, pull.Number)
	}
	switch {
	case err != nil:
		t.report.failCall(subject, err)
	case pull.Draft:
		t.report.fail(subject, "GitHub agreed, but "+pull.URL+" is still a draft", "mark Errand's drafts ready yourself")
	default:
		t.report.pass(subject, "the App's permissions can turn a draft into a pull request that is ready")
	}
	return number
}
