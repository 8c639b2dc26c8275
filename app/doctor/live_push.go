package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/ci"
)

// historyDepth is how far back a change to a workflow is looked for.
const historyDepth = "50"

// tryBehind pushes a new branch that is behind the default branch on a workflow, and then does what a job would.
func (t *trial) tryBehind(ctx context.Context, git *clone, tip, tree string) {
	const subject = "branch behind"
	ref := "refs/heads/errand/" + t.name + "-behind"
	var edit, old, behind string
	_, err := git.run(ctx, "", "fetch", "--quiet", "--depth="+historyDepth, "--", git.url, "refs/heads/"+t.DefaultBranch)
	if err == nil {
		edit, err = git.run(ctx, "", "log", "-1", "--first-parent", "--diff-filter=M", "--format=%H", tip, "--", ci.WorkflowFolder)
	}
	if err == nil && edit == "" {
		t.report.skip(subject, "no workflow was edited in the last "+historyDepth+" commits of "+t.DefaultBranch,
			"commit an edit to a workflow there, and run this again")
		return
	}
	if err == nil {
		old, err = git.run(ctx, "", "rev-parse", edit+"^")
	}
	if err == nil {
		behind, err = git.commit(ctx, old+"^{tree}", old)
	}
	if err != nil {
		t.report.fail(subject, err.Error(), "run this again")
		return
	}
	t.later("delete "+ref, func(ctx context.Context) error { return git.deleteRef(ctx, ref) })
	refusal := git.push(ctx, ref, behind)
	if refusal != nil && !strings.Contains(refusal.Error(), "workflow") {
		t.report.skip(subject, refusal.Error(), "run this in a scratch repository with no rules for errand/ branches")
		return
	}
	const fix = "give the App the workflows permission; without it, an edit to a workflow can stop the jobs that are under way"
	switch _, err := git.pushCommit(ctx, ref, tree, behind, tip); {
	case err != nil:
		t.report.fail(subject, "GitHub refuses a branch into which the base's workflows were merged: "+err.Error(), fix)
	case refusal != nil:
		t.report.pass(subject, "GitHub refuses a new branch that is behind on a workflow, and takes it once the base is merged in")
	default:
		t.report.pass(subject, "GitHub takes a new branch that is behind on a workflow, and a later merge of the base")
	}
}

// tryPush adds a commit of the App's to a pull request with git, and sees what the API makes of it.
func (t *trial) tryPush(ctx context.Context, git *clone, branch string, number int) {
	const subject, author = "fresh push", "commit address"
	ref := "refs/heads/" + branch
	var pushed string
	name, email, err := t.client.CommitAuthor(ctx)
	if err == nil {
		git.name = name
		git.email = email
		_, err = git.run(ctx, "", "fetch", "--quiet", "--depth=1", "--", git.url, ref)
	}
	if err == nil {
		pushed, err = git.pushCommit(ctx, ref, "FETCH_HEAD^{tree}", "FETCH_HEAD")
	}
	if err != nil {
		t.report.skip(subject+", "+author, err.Error(), "run this in a scratch repository with no rules for errand/ branches")
		return
	}
	began := time.Now()
	shown, err := await(ctx, func() (bool, error) {
		pull, err := t.client.Pull(ctx, number)
		return pull.Head.SHA == pushed, err
	})
	if err != nil {
		t.report.failCall(subject, err)
		return
	} else if !shown {
		t.report.fail(subject, "the pull request did not show a push within "+eventTime.String(), "after you push to one of Errand's, comment `/errand check`")
		return
	}
	t.report.pass(subject, "the pull request showed it after %.1f s", time.Since(began).Seconds())
	switch login, err := t.client.HeadAuthor(ctx, branch); {
	case err != nil:
		t.report.failCall(author, err)
	case login != name:
		t.report.warn(author, "GitHub does not take "+email+" for the address of "+name, "let any check of authors, such as a CLA's, pass that address")
	default:
		t.report.pass(author, "GitHub knows a commit by %s for the App's", email)
	}
}

// await asks until the answer is yes, for as long as GitHub is given to show something.
func await(ctx context.Context, ask func() (bool, error)) (bool, error) {
	for deadline := time.Now().Add(eventTime); time.Now().Before(deadline); {
		if yes, err := ask(); yes || err != nil {
			return yes, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return false, nil
}
