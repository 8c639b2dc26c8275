package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
)

const (
	// searchDepth is how many commits are looked at for each one that is wanted.
	searchDepth = 200
	// maxFiles passes over imports and reformattings, which are slow to read and unlike any job.
	maxFiles = 200
)

var policyPaths = policy.FileNames()

// choose returns the commits to try, in the order of the report. It also reads today's policy.
func (b *backtest) choose(ctx context.Context) ([]string, error) {
	head, err := b.past.Resolve(ctx, "HEAD")
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return nil, fmt.Errorf("%s has no commit yet, so there is nothing to try", b.Name)
	} else if err != nil {
		return nil, err
	}
	rules, err := b.readPolicy(head)
	if err != nil {
		return nil, err
	}
	if len(b.Commits) > 0 {
		return b.named(ctx)
	}
	return b.recent(ctx, head, rules)
}

// readPolicy keeps the file that HEAD has, so that a maintainer can try a new one on old commits.
func (b *backtest) readPolicy(head string) (*policy.Policy, error) {
	tree, err := b.past.FS(head)
	if err != nil {
		return nil, err
	}
	b.policyFiles = map[string]string{}
	for _, name := range policyPaths {
		if content, err := fs.ReadFile(tree, name); err == nil {
			b.policyFiles[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	name := policyPaths[0]
	if b.policyFiles[name] == "" {
		name = policyPaths[1]
	}
	return policy.Parse(name, []byte(b.policyFiles[name]), b.Env.Settings.Ceiling(b.Name), known.ForPolicy())
}

// policyFor returns the files that replace those of a commit's parent. No commit is judged by a policy that it wrote.
func (b *backtest) policyFor(ctx context.Context, commit worktree.Commit) (map[string]string, error) {
	paths, err := b.past.ChangedPaths(ctx, commit.Parents[0], commit.ID)
	if errors.Is(err, worktree.ErrNoSuchObject) {
		return nil, errPartial
	} else if err != nil || slices.ContainsFunc(policyPaths, func(name string) bool { return slices.Contains(paths, name) }) {
		return nil, err
	}
	return b.policyFiles, nil
}

var errPartial = errors.New("the clone lacks some of its files: run the backtest in a clone that was made without --filter")

func (b *backtest) named(ctx context.Context) (commits []string, _ error) {
	for _, name := range b.Commits {
		id, err := b.past.Resolve(ctx, name)
		if errors.Is(err, worktree.ErrNoSuchRef) {
			return nil, fmt.Errorf("%q is not a commit in %s: name single commits as git log shows them, and fetch any that the clone lacks", name, b.Name)
		} else if err != nil {
			return nil, err
		}
		commit, err := b.past.Commit(id)
		switch {
		case err != nil:
			return nil, err
		case len(commit.Parents) == 0:
			return nil, fmt.Errorf("%q is the first commit, so there is no parent to compare it with: name a later one", name)
		case !b.past.Has(commit.Parents[0]):
			return nil, fmt.Errorf("this shallow clone lacks the parent of %q: run git fetch --deepen=1, or name a later commit", name)
		case !slices.Contains(commits, id):
			commits = append(commits, id)
		}
	}
	return commits, nil
}

func (b *backtest) recent(ctx context.Context, head string, rules *policy.Policy) (commits []string, _ error) {
	log, err := b.past.Log(ctx, head, searchDepth*b.Last)
	if err != nil {
		return nil, err
	}
	lacking := 0
	for _, id := range log {
		switch fits, err := b.changesCodeAndTests(ctx, id, rules); {
		case errors.Is(err, worktree.ErrNoSuchObject):
			lacking++
		case err != nil:
			return nil, fmt.Errorf("read the commit %.10s: %w", id, err)
		case fits:
			commits = append(commits, id)
		}
		if len(commits) == b.Last {
			break
		}
	}
	if lacking > 0 {
		b.say("Note: commits were passed over (%d), because %v.", lacking, errPartial)
	}
	if len(commits) == 0 {
		b.say("No commit changes both code and tests, of the %d that were looked at. Name the commits to try, fetch more history "+
			"if the clone is shallow, or say where the tests are under test_files in %s.", len(log), policyPaths[0])
	}
	return commits, nil
}

func (b *backtest) changesCodeAndTests(ctx context.Context, id string, rules *policy.Policy) (bool, error) {
	commit, err := b.past.Commit(id)
	if err != nil {
		return false, err
	}
	if paths, err := b.past.ChangedPaths(ctx, commit.Parents[0], id); err != nil || len(paths) > maxFiles {
		return false, err
	}
	diff, err := change.Load(ctx, b.past.Repo, commit.Parents[0], id, &policy.Policy{TestFiles: rules.TestFiles})
	if err != nil {
		return false, err
	}
	kinds := diff.Kinds()
	return slices.Contains(kinds, change.Code) && slices.Contains(kinds, change.Tests), nil
}

// describe splits a commit's message as a request is.
func describe(commit worktree.Commit) (subject, body string) {
	subject, body, _ = strings.Cut(strings.TrimSpace(plaintext.Printable(commit.Message)), "\n")
	return cmp.Or(plaintext.OneLine(subject), "(no description)"), strings.TrimSpace(body)
}
