package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	maxVersionsTried = 3
	// maxBisectionSteps halves a million commits, with some to spare for those that do not build.
	maxBisectionSteps = 30
)

// bisector looks for the commit at which the reproducer's test began to fail. No model plays a part.
type bisector struct {
	*reproducer
	proof.Bisection
	deadline time.Time
	statuses map[string]proof.Status
	// firstWay is the one of [checker.commitsWithTests] in which the test passed at the good version.
	firstWay int
}

// bisect returns nil if none of the versions is one of the repository's. Whether one worked is for a run to show.
func (r *reproducer) bisect(ctx context.Context, earlier Earlier) (*proof.Bisection, error) {
	b := &bisector{reproducer: r, deadline: time.Now().Add(earlier.Limit), statuses: map[string]proof.Status{r.Base: proof.Fail}}
	var others []string
	for _, name := range earlier.Versions {
		commit, err := r.Repo.Version(ctx, name)
		if err != nil {
			return nil, err
		} else if commit == "" || b.statuses[commit] != "" || len(b.Steps) == maxVersionsTried {
			continue
		}
		switch status, err := b.try(ctx, commit); {
		case err != nil:
			return nil, err
		case status == proof.Pass:
			b.Good = name
			return &b.Bisection, b.search(ctx, commit)
		case showsBug(status):
			others = append(others, "fails at "+name+" too")
		default:
			others = append(others, "cannot be run at "+name)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	b.Detail = "the test " + strings.Join(others, ", and ")
	return &b.Bisection, nil
}

// try runs the test at a commit. It may fail for want of a helper, so until it has once passed, a failure settles nothing
// while there is more to bring. After that, no commit gets less than it needed then.
func (b *bisector) try(ctx context.Context, commit string) (proof.Status, error) {
	ways, err := b.commitsWithTests(ctx, commit, b.found.Patch)
	status := proof.NotRun
	for i := b.firstWay; i < len(ways) && err == nil && status != proof.Pass && (b.Good == "" || !showsBug(status)); i++ {
		if ways[i] == "" || slices.Contains(ways[b.firstWay:i], ways[i]) {
			continue
		}
		var now proof.Status
		now, err = b.statusIn(ctx, plan{way: proof.OnEarlierWithHeadTests, commit: ways[i], earlier: commit}, 1)
		if now == proof.Pass && b.Good == "" {
			b.firstWay = i
		}
		if now == proof.Pass || !showsBug(status) {
			status = now
		}
	}
	b.statuses[commit] = status
	b.Steps = append(b.Steps, proof.Step{Commit: commit, Status: status})
	return status, err
}

// commitsWithTests puts the head's test into another commit, in ways that bring ever more with it: as a patch, as whole
// files, and with all the head's other test files, among which are its helpers. More may also need more of the head's code.
// The first is empty if the patch does not fit, and ways that come to the same files have the same commit.
func (c *checker) commitsWithTests(ctx context.Context, commit, patch string) ([]string, error) {
	patched, err := withPatch(ctx, c.Repo, patch, commit)
	if err != nil {
		return nil, err
	}
	since, err := c.Repo.Differences(ctx, commit, c.Head)
	if err != nil {
		return nil, err
	}
	var own, others []worktree.Edit
	tests := c.change.Files(change.Tests)
	for _, d := range since {
		// A file with inline tests would bring its code along. Without it, the test has no result there.
		isNew := slices.ContainsFunc(c.change.Diff, func(own worktree.Change) bool { return own.Path == d.Path && !own.Old.Exists() })
		if slices.Contains(tests, d.Path) || isNew {
			own = append(own, worktree.Put(d.Path, d.New))
		} else if c.Policy.IsTestFile(d.Path) {
			others = append(others, worktree.Put(d.Path, d.New))
		}
	}
	commits, byTree := []string{patched, "", ""}, map[string]string{}
	for i, edits := range [][]worktree.Edit{nil, own, append(others, own...)} {
		if i > 0 {
			commits[i], err = c.Repo.CommitEdits(ctx, commit, edits, "With the test", worktree.Signature{})
		}
		if err == nil && commits[i] != "" {
			var tree string
			tree, err = c.Repo.Tree(commits[i])
			byTree[tree] = cmp.Or(byTree[tree], commits[i])
			commits[i] = byTree[tree]
		}
		if err != nil {
			return nil, err
		}
	}
	return commits, nil
}

// earlierCommit makes again the commit of a run of the bisection.
func (c *checker) earlierCommit(ctx context.Context, run proof.Run) (string, error) {
	commits, err := c.commitsWithTests(ctx, run.Commit, c.patch)
	for _, commit := range slices.DeleteFunc(commits, func(commit string) bool { return commit == "" }) {
		if tree, err := c.Repo.Tree(commit); err != nil || tree == run.Tree {
			return commit, err
		}
	}
	return "", cmp.Or(err, fmt.Errorf("the proof's test does not give the tree that it records for %s", run.Commit))
}

func (b *bisector) search(ctx context.Context, good string) error {
	bad, passing := b.Base, []string{good}
	for {
		suspects, err := b.Repo.Midpoints(ctx, bad, passing...)
		if err != nil {
			return err
		}
		untried := slices.DeleteFunc(slices.Clone(suspects), func(commit string) bool { return b.statuses[commit] != "" })
		switch {
		case len(suspects) == 0:
			b.Detail = b.Good + " has all of the mainline's history, so the bug is mended there"
			return nil
		case len(suspects) == 1:
			return b.confirm(ctx, bad)
		case len(untried) == 0:
			b.Detail = fmt.Sprintf("it is one of %d commits up to %.12s, at the others of which the test cannot be run", len(suspects), bad)
			return nil
		case len(b.Steps) >= maxBisectionSteps || time.Now().After(b.deadline):
			b.Detail = fmt.Sprintf("it is one of %d commits up to %.12s, and the search was stopped at its limit", len(suspects), bad)
			return nil
		}
		// The neighbours of a commit that does not build seldom do, so each such one moves the search further off.
		skipped := len(suspects) - 1 - len(untried)
		next := untried[min(skipped*len(untried)/4, len(untried)-1)]
		status, err := b.try(ctx, next)
		if err != nil {
			return err
		} else if status == proof.Pass {
			passing = append(passing, next)
		} else if showsBug(status) {
			bad = next
		}
	}
}

// confirm names a commit only once the test has been seen to pass on each of its parents. The search takes that for
// granted of all that a good version reaches, which a release from a branch of its own does not show.
func (b *bisector) confirm(ctx context.Context, bad string) error {
	commit, err := b.Repo.Commit(bad)
	if err != nil {
		return err
	}
	for _, parent := range commit.Parents {
		status, known := b.statuses[parent]
		if !known {
			if status, err = b.try(ctx, parent); err != nil {
				return err
			}
		}
		if status != proof.Pass {
			b.Detail = fmt.Sprintf("the test does not pass at %.12s either, although %s has that commit", parent, b.Good)
			return nil
		}
	}
	subject, _, _ := strings.Cut(commit.Message, "\n")
	b.FirstBad = bad
	b.Subject = plaintext.ClipEnd(b.Redactor.String(subject), maxShownBytes)
	return nil
}
