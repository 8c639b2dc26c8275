package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

// localReceiver keeps a local repository's hooks from running and its checkout from being updated.
const localReceiver = "git -c core.hooksPath=/dev/null -c receive.denyCurrentBranch=refuse " +
	"-c receive.autogc=false receive-pack"

// Push sets ref, which must be an errand/… branch or a proof ref, to commit. Expected is the remote's present head,
// or empty if the ref must not exist yet. A branch only moves forward. Finding commit already there is success.
//
// It fails with a [*MovedError], a [*RejectedError], [ErrAuth] or [ErrTemporary] when the remote is the cause.
func (r *Repo) Push(ctx context.Context, remote Remote, ref, commit, expected string) error {
	if strings.HasPrefix(ref, BranchRef("")) && expected != "" {
		forward, err := r.IsAncestor(ctx, expected, commit)
		if err != nil {
			return err
		} else if !forward {
			return fmt.Errorf("refusing to push to %s: %s does not descend from %s; merge them first", ref, commit, expected)
		}
	}
	return r.Replace(ctx, remote, ref, commit, expected)
}

// Replace is Push for work that was carried over: the commit need not descend from the one that it replaces.
func (r *Repo) Replace(ctx context.Context, remote Remote, ref, commit, expected string) error {
	if err := errors.Join(checkRef(ref), checkIDs(commit, cmp.Or(expected, commit))); err != nil {
		return err
	}
	if !strings.HasPrefix(ref, BranchRef("errand/")) && !strings.HasPrefix(ref, proof.Ref("")) {
		return fmt.Errorf("refusing to push to %s: only errand/… branches and proof refs are Errand's", ref)
	}
	args := []string{"push", "--porcelain", "--no-verify", "--force-with-lease=" + ref + ":" + expected}
	if remote.local() {
		args = append(args, "--receive-pack="+localReceiver)
	}
	out, pushErr := remote.run(ctx, r.call(append(args, "--", remote.URL, commit+":"+ref)...))
	failure, ok := errors.AsType[*gitError](pushErr)
	if !ok {
		return pushErr
	}

	// The remote's head tells a lost reply and a lost race from a refusal.
	actual, err := remote.Head(ctx, ref)
	known := err == nil || errors.Is(err, ErrNoSuchRef)
	switch {
	case known && actual == commit:
		return nil
	case known && actual != expected:
		return &MovedError{Ref: ref, Expected: expected, Actual: actual}
	case strings.Contains(out, "[remote rejected]"):
		return rejection(ref, out, failure.stderr)
	case !known:
		return err
	}
	return classify(pushErr)
}

func rejection(ref, porcelain, stderr string) error {
	_, summary, _ := strings.Cut(porcelain, "[remote rejected]")
	summary, _, _ = strings.Cut(summary, "\n")
	summary = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(summary), "("), ")")
	lines := []string{summary}
	for line := range strings.SplitSeq(stderr, "\n") {
		if said, ok := strings.CutPrefix(line, "remote:"); ok && strings.TrimSpace(said) != "" {
			lines = append(lines, strings.TrimSpace(said))
		}
	}
	reason := strings.Join(lines, "\n")
	for _, trouble := range []string{"internal server error", "cannot lock ref", "failed to update ref", "failed to lock"} {
		// Git fails in the same words when another ref is in the way of this one's name.
		if strings.Contains(strings.ToLower(summary), trouble) && !strings.Contains(reason, "exists; cannot create") {
			return fmt.Errorf("%w: %s", ErrTemporary, reason)
		}
	}
	// GitHub wraps its longer sentences.
	words := strings.ToLower(strings.Join(strings.Fields(reason), " "))
	timedOut := strings.Contains(words, "unable to determine if workflow")
	return &RejectedError{
		Ref:      ref,
		Reason:   reason,
		Workflow: timedOut || strings.Contains(words, "to create or update workflow"),
		TimedOut: timedOut,
		Queued:   strings.Contains(words, "queued for merging"),
		Secret:   strings.Contains(words, "push cannot contain secrets"),
		Unsigned: strings.Contains(words, "verified signatures"),
	}
}
