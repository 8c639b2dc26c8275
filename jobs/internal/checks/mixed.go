package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// ways are those whose trees follow from the change alone.
var ways = []proof.Way{
	proof.OnHead, proof.OnBase, proof.OnBaseWithHeadTests, proof.OnHeadWithBaseTests, proof.OnHeadWithBaseCode,
	proof.OnHeadWithComments, proof.OnBaseCodeWithComments,
}

// commit returns the commit of a way, making a mixed one if need be. The same change always gives the same commits.
func (c *checker) commit(ctx context.Context, way proof.Way) (string, error) {
	if commit := c.commits[way]; commit != "" {
		return commit, nil
	}
	var edits []worktree.Edit
	var commit string
	var err error
	from := c.Head
	switch way {
	case proof.OnBaseWithHeadTests:
		from, edits = c.Base, c.change.BaseWithHeadTests()
	case proof.OnHeadWithBaseCode:
		edits = c.change.HeadWithBaseCode()
	case proof.OnHeadWithComments:
		edits = c.headWithComments()
	case proof.OnBaseCodeWithComments:
		edits, err = c.baseCodeWithComments()
	default:
		edits = c.change.HeadWithBaseTests()
	}
	if err == nil {
		commit, err = c.commitLikeHead(ctx, from, edits)
	}
	if err != nil {
		return "", fmt.Errorf("make the tree for %s: %w", way, err)
	}
	c.commits[way] = commit
	if way == proof.OnHeadWithBaseTests {
		return commit, c.shareSetUp(ctx, commit, c.Head)
	}
	return commit, c.shareSetUp(ctx, commit, c.Base)
}

// shareSetUp lets a mixed commit have the set-up of the side with its code, where that only installs packages.
func (c *checker) shareSetUp(ctx context.Context, commit, side string) error {
	differences, err := c.Repo.Differences(ctx, side, commit)
	if err != nil || len(differences) == 0 {
		return err
	}
	var tests []string
	docs, allTests := c.change.Files(change.Docs), c.change.Files(change.Tests)
	for _, d := range differences {
		if slices.Contains(allTests, d.Path) {
			tests = append(tests, d.Path)
		} else if !slices.Contains(docs, d.Path) {
			return nil
		}
	}
	tree, err := c.Repo.FS(side)
	if err == nil && len(tests) > 0 && len(c.Others) == 0 && known.SetsUpWithout(tree, c.Policy.Setup, tests) {
		c.setUpAs[commit] = side
	}
	return err
}

// commitLikeHead commits edits with the head's own message, author, time and parents, so that git's history does not
// tell a test which way it is in.
func (c *checker) commitLikeHead(ctx context.Context, from string, edits []worktree.Edit) (string, error) {
	head, err := c.Repo.Commit(c.Head)
	if err != nil {
		return "", err
	}
	edited, err := c.Repo.CommitEdits(ctx, from, edits, head.Message, head.Author)
	if err != nil {
		return "", err
	}
	tree, err := c.Repo.Tree(edited)
	if err != nil {
		return "", err
	}
	parents := slices.DeleteFunc(head.Parents, func(parent string) bool { return !c.Repo.Has(parent) })
	return c.Repo.CommitTree(ctx, tree, parents, head.Message, head.Author)
}

// sameAs returns the first of some ways whose tree is that of another, if any is.
func (c *checker) sameAs(ctx context.Context, way proof.Way, others ...proof.Way) (proof.Way, error) {
	var trees []string
	for _, w := range append([]proof.Way{way}, others...) {
		commit, err := c.commit(ctx, w)
		if err != nil {
			return "", err
		}
		tree, err := c.Repo.Tree(commit)
		if err != nil {
			return "", err
		}
		if len(trees) > 0 && tree == trees[0] {
			return w, nil
		}
		trees = append(trees, tree)
	}
	return "", nil
}

// control returns the way whose tree lacks only the change to the code, or nothing if no code changed.
func (c *checker) control(ctx context.Context) (proof.Way, error) {
	same, err := c.sameAs(ctx, proof.OnHeadWithBaseCode, proof.OnHead, proof.OnBaseWithHeadTests)
	if err != nil || same == proof.OnHead {
		return "", err
	}
	return cmp.Or(same, proof.OnHeadWithBaseCode), nil
}

// runMixed runs each side's code with the other's tests.
func (c *checker) runMixed(ctx context.Context) error {
	if len(c.change.TestFiles(false)) == 0 {
		return nil
	}
	var chores []chore
	if same, err := c.sameAs(ctx, proof.OnHeadWithBaseTests, proof.OnHead, proof.OnBase); err != nil {
		return err
	} else if checks := c.testChecks(); same == "" && len(checks) > 0 {
		chores = append(chores, c.aside(ctx, c.planWay(proof.OnHeadWithBaseTests, checks, c.narrowings(checks, proof.OnHeadWithBaseTests))))
	}
	if err := c.runWay(ctx, proof.OnBaseWithHeadTests, c.base); err != nil {
		return err
	}
	if err := c.await(ctx, chores...); err != nil {
		return err
	}
	return c.runWay(ctx, proof.OnHeadWithBaseTests, c.head)
}

func (c *checker) narrowings(checks []*verdict.Check, way proof.Way) map[string]*narrowing {
	narrowed := map[string]*narrowing{}
	for _, check := range checks {
		narrowed[check.Name] = c.narrow(check, way)
	}
	return narrowed
}

// planWay is for a way whose commit has been made.
func (c *checker) planWay(way proof.Way, checks []*verdict.Check, narrowed map[string]*narrowing) plan {
	wanted := map[string]policy.Command{}
	for _, check := range checks {
		command, _ := c.Policy.Command(check.Name)
		if n := narrowed[check.Name]; n != nil {
			command.Run = n.args
		}
		wanted[check.Name] = command
	}
	return plan{way: way, commit: c.commits[way], commands: c.withPrerequisites(wanted)}
}

// runWay runs the test commands in a mixed way. They are narrowed to the changed tests where that is safe, and the results
// of the others then come from the session with the same code.
func (c *checker) runWay(ctx context.Context, way proof.Way, sameCode *session) error {
	checks := c.testChecks()
	same, err := c.sameAs(ctx, way, proof.OnHead, proof.OnBase)
	if err != nil || len(checks) == 0 {
		return err
	}
	if same != "" {
		c.commits[way] = c.commits[same] // Its repeats then need no set-up of their own.
		for _, check := range checks {
			check.Runs[way] = check.Runs[same]
		}
		return nil
	}
	narrowed := c.narrowings(checks, way)
	for len(checks) > 0 {
		s, err := c.run(ctx, c.planWay(way, checks, narrowed))
		if err != nil {
			return err
		}
		var inFull []*verdict.Check
		for _, check := range checks {
			check.Runs[way] = c.outcomeIn(way, s, check.Name)
			switch n := narrowed[check.Name]; {
			case n == nil:
			case n.holds(check.Runs[way], way):
				check.Runs[way] = check.Runs[way].Over(sameCode.outcome(check.Name), n.part)
			default:
				inFull = append(inFull, check)
			}
		}
		checks = inFull
		clear(narrowed)
	}
	return nil
}

// outcomeIn is a command's outcome in a session. Where set-up works on both sides and fails in a mixed way, it is the
// mixture that does not build.
func (c *checker) outcomeIn(way proof.Way, s *session, name string) *verdict.Outcome {
	if s.unready != "" && way != proof.OnHead && way != proof.OnBase && c.base.unready == "" {
		return &verdict.Outcome{Status: proof.NoBuild, Detail: s.unready}
	}
	return s.outcome(name)
}
