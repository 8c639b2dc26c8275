package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

var ways = []proof.Way{proof.OnHead, proof.OnBase, proof.OnBaseWithHeadTests, proof.OnHeadWithBaseTests}

// commit returns the commit of a way, making a mixed one if need be. The same change always gives the same commits.
func (c *checker) commit(ctx context.Context, way proof.Way) (string, error) {
	if commit := c.commits[way]; commit != "" {
		return commit, nil
	}
	parent, edits := c.Base, c.change.BaseWithHeadTests()
	if way == proof.OnHeadWithBaseTests {
		parent, edits = c.Head, c.change.HeadWithBaseTests()
	}
	commit, err := c.Repo.CommitEdits(ctx, parent, edits, string(way), worktree.Signature{})
	if err != nil {
		return "", fmt.Errorf("make the tree for %s: %w", way, err)
	}
	c.commits[way] = commit
	return commit, nil
}

// plainWay returns the side whose tree a commit has, if either does.
func (c *checker) plainWay(commit string) (proof.Way, error) {
	tree, err := c.Repo.Tree(commit)
	if err != nil {
		return "", err
	}
	for _, way := range []proof.Way{proof.OnHead, proof.OnBase} {
		if own, err := c.Repo.Tree(c.commits[way]); err != nil || own == tree {
			return way, err
		}
	}
	return "", nil
}

// runMixed runs each side's code with the other's tests.
func (c *checker) runMixed(ctx context.Context) error {
	checks := c.testChecks()
	if len(checks) == 0 || len(c.change.TestFiles(false)) == 0 {
		return nil
	}
	for _, mix := range [][2]proof.Way{{proof.OnBaseWithHeadTests, proof.OnBase}, {proof.OnHeadWithBaseTests, proof.OnHead}} {
		way, code := mix[0], mix[1]
		commit, err := c.commit(ctx, way)
		if err != nil {
			return err
		}
		same, err := c.plainWay(commit)
		if err != nil {
			return err
		}
		var requests []verdict.Recheck
		for _, check := range checks {
			if same != "" {
				check.Runs[way] = check.Runs[same]
			} else {
				requests = append(requests, verdict.Recheck{Check: check, Suites: c.change.GoPackages()})
			}
		}
		rest := func(check *verdict.Check) *verdict.Outcome { return check.Runs[code] }
		outcomes, err := c.runSome(ctx, plan{way: way, commit: commit}, requests, rest)
		if err != nil {
			return err
		}
		for check, o := range outcomes {
			check.Runs[way] = o
		}
	}
	return nil
}

// confirm repeats the runs that the verdict rests on, until it asks for no more.
func (c *checker) confirm(ctx context.Context) (verdict.Decision, error) {
	for {
		d := c.decide()
		if len(d.Rechecks) == 0 {
			if slices.ContainsFunc(d.Tests, func(t proof.Test) bool { return t.Role == proof.Flaky }) {
				c.forgetBase(ctx)
			}
			return d, nil
		}
		for _, way := range ways {
			requests := slices.DeleteFunc(slices.Clone(d.Rechecks), func(r verdict.Recheck) bool { return r.Way != way })
			rest := func(check *verdict.Check) *verdict.Outcome { return cmp.Or(check.Reruns[way], check.Runs[way]) }
			outcomes, err := c.runSome(ctx, plan{way: way, commit: c.commits[way], rerun: true}, requests, rest)
			if err != nil {
				return d, err
			}
			for check, o := range outcomes {
				check.Reruns[way] = o
			}
		}
	}
}

// runSome runs some checks in one sandbox, each narrowed to the suites asked for where that is safe. The results of
// the suites that were left out come from rest.
func (c *checker) runSome(
	ctx context.Context, p plan, requests []verdict.Recheck, rest func(*verdict.Check) *verdict.Outcome,
) (map[*verdict.Check]*verdict.Outcome, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	wanted, narrowed := map[string]policy.Command{}, map[string]bool{}
	for _, r := range requests {
		command, _ := c.Policy.Command(r.Check.Name)
		if covers(rest(r.Check), r.Suites) && covers(r.Check.Runs[proof.OnHead], r.Suites) {
			command, narrowed[command.Name] = narrow(command, r.Suites)
		}
		wanted[command.Name] = command
	}
	p.commands = c.withPrerequisites(wanted)
	s, err := c.run(ctx, p)
	if err != nil {
		return nil, err
	}
	outcomes := map[*verdict.Check]*verdict.Outcome{}
	for _, r := range requests {
		o := s.outcome(r.Check.Name)
		isMixed := p.way != proof.OnHead && p.way != proof.OnBase
		if s.unready != "" && isMixed && c.base.unready == "" {
			// Set-up works on both sides, so here it is the mixture that does not build.
			o = &verdict.Outcome{Status: proof.NoBuild, Detail: s.unready}
		} else if narrowed[r.Check.Name] {
			full := rest(r.Check)
			if o = o.Over(full, r.Suites); p.rerun {
				o.Repeated = slices.Concat(r.Suites, full.Repeated)
			}
		}
		outcomes[r.Check] = o
	}
	return outcomes, nil
}

// covers reports whether a full run took in each of some Go packages.
func covers(o *verdict.Outcome, packages []string) bool {
	return len(packages) > 0 && o.Conclusive() && o.Tests != nil &&
		!slices.ContainsFunc(packages, func(name string) bool { return !slices.Contains(o.Tests.Suites, name) })
}

// narrow puts packages in the place of "./..." in a call of go test. Each package is a process of its own, so leaving
// others out changes nothing. Other runners share a process between files, and are always run in full.
func narrow(c policy.Command, packages []string) (policy.Command, bool) {
	last := len(c.Run) - 1
	if !isGoTest(c.Run) || c.Run[last] != "./..." || !strings.HasPrefix(c.Run[last-1], "-") && last != 2 ||
		c.Run[last-1] == "-coverpkg" || slices.Contains(c.Run, "-args") ||
		slices.ContainsFunc(packages, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		return c, false
	}
	c.Run = slices.Concat(c.Run[:last], packages)
	return c, true
}
