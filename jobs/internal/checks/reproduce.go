package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// maxTestBytes lets a comment show the whole test.
	maxTestBytes = 30_000
	// reproductionRepeats is how often a failure must come again before it counts.
	reproductionRepeats = 4
	// hangPatience is how much longer than the old tests a new one may take. A bug about a timeout has a slow test.
	hangPatience = 5 * time.Minute
)

// Earlier says how far back a bug may be followed.
type Earlier struct {
	// Versions are those that the request names, the likeliest to have worked first. Any may be no version at all.
	Versions []string
	// Limit is the time after which no further commit is tried.
	Limit time.Duration
}

// reproducer is one call of [Reproduce].
type reproducer struct {
	*checker
	found proof.Reproduction
	// command runs the tests that failed, and alone is the same narrowed to them, where that can be done.
	command, alone policy.Command
	// symptom is that of the failure on the mainline.
	symptom string
}

// Reproduce runs a head that adds only tests to its base, and says whether they fail there. Nothing is fixed, so the
// verdict is never proven: it is failed where the bug shows.
func Reproduce(ctx context.Context, in Input, earlier Earlier) (_ Result, err error) {
	defer func() { err = errors.Join(err, in.Workspaces.Settle()) }()
	c, err := newRecorder(in).newChecker(ctx)
	if err != nil {
		return Result{}, err
	}
	defer c.endChores()
	if c.history, err = historyOf(ctx, in); err != nil {
		return Result{}, err
	}
	r := &reproducer{checker: c, found: proof.Reproduction{Result: proof.Inconclusive}}
	reason, repair, err := r.try(ctx)
	if err == nil && r.found.Result == proof.Reproduced {
		r.note("The test is a model's reading of the report. That it fails does not show that it fails for the reported reason.")
		r.found.Bisection, err = r.bisect(ctx, earlier)
	}
	if err != nil {
		return Result{}, err
	}
	verdicts := map[proof.Showing]proof.Verdict{proof.Reproduced: proof.Failed, proof.NotReproduced: proof.Checked, proof.Inconclusive: proof.Unverified}
	word := strings.ReplaceAll(string(r.found.Result), "-", " ") + ": "
	result, err := r.finish(proof.Evidence{Verdict: verdicts[r.found.Result], Reason: word + reason, Reproduction: &r.found}, r.learnt)
	result.Repair = repair
	return result, err
}

// try settles the result. It returns the reason for that, and what the agent could mend.
func (r *reproducer) try(ctx context.Context) (reason, repair string, _ error) {
	patch, err := r.Repo.Patch(ctx, r.Base, r.Head)
	switch {
	case err != nil:
		return "", "", err
	case len(r.change.Diff) == 0:
		return "the agent wrote no test", "", nil
	case len(patch) > maxTestBytes || !utf8.ValidString(patch):
		const fault = "the test is too long to show, or is not UTF-8"
		return fault, fmt.Sprintf("Your change cannot be used: %s. Keep its diff under %d bytes.\n", fault, maxTestBytes), nil
	}
	r.found.Patch = patch
	r.commands = slices.DeleteFunc(r.commands, func(command policy.Command) bool { return command.Aside || !runsTests(command) && !mayBuild(command) })
	if !slices.ContainsFunc(r.commands, runsTests) {
		return "no command runs this repository's tests", "", nil
	}
	if err := r.runWithAndWithout(ctx); err != nil || r.base.unready != "" {
		return r.base.unready, "", err
	}
	if others := r.besideTests(); len(others) > 0 {
		names := plaintext.Some(others, maxNamedInNote)
		return "the change is not tests alone, as it touches " + names,
			"Write a test and no fix. Put these back as they were, since they are code or say how it runs: " + names + "\n", nil
	}
	seen := r.sight()
	r.identify(seen)
	what := cmp.Or(plaintext.Some(r.found.Tests, maxNamedInNote), r.found.Command)
	switch seen.status {
	case proof.Pass:
		r.found.Result = proof.NotReproduced
		r.note("A test that passes shows only that what it tries works here.")
		return what + " passes", "", nil
	case proof.Fail, proof.TimedOut:
		failure := r.failureIn(r.head.outcome(r.command.Name))
		r.symptom = symptomOf(failure)
		if mistake, err := r.slipIn(failure); mistake != "" || err != nil {
			return "the test fails for a mistake of its own (" + mistake + ")",
				"Your test fails for a mistake of its own. It must fail on an assertion, and use only what exists.\n" + quote(ending(failure)), err
		}
		steady, err := r.failsAgain(ctx)
		if !steady {
			return what + " does not fail every time", "Your test failed once, and not each time that it ran again. Make it force the fault.\n", err
		}
		r.found.Result = proof.Reproduced
		if seen.status == proof.TimedOut {
			return fmt.Sprintf("%s has not ended after %s", what, r.head.observed[r.command.Name].Took.Round(time.Second)), "", nil
		}
		return what + " fails", "", nil
	case proof.NoBuild:
		return "the test does not build or load", "Your test does not build or load. It must fail on an assertion, and use only what exists.\n" +
			quote(ending(seen.output)), nil
	}
	return cmp.Or(r.head.unready, "no test command gave a result for the test"),
		"No test command gave a result for a new test. Put it where the repository's own command finds it, and do not skip it.\n", nil
}

// runWithAndWithout runs the base first, since a test that hangs can be stopped only once the usual time is known.
func (r *reproducer) runWithAndWithout(ctx context.Context) (err error) {
	if a := r.Ahead; a != nil {
		a.Withdraw()
		r.chores = append(r.chores, a.chore)
		err = r.await(ctx, a.chore)
	}
	r.base = &session{}
	if err != nil {
		return err
	}
	base, err := r.runBase(ctx, r.commands, nil)
	if err != nil {
		return err
	}
	r.base = base
	if base.unready != "" {
		return nil
	}
	r.commands = boundedByControl(r.commands, base, hangPatience)
	r.head, err = r.run(ctx, plan{way: proof.OnHead, commit: r.Head, commands: r.commands, full: true})
	return err
}

// besideTests lists the changed files through which a failure could be the change's own doing.
func (r *reproducer) besideTests() []string {
	var reported []report.Case
	for _, command := range r.commands {
		reported = slices.Concat(reported, casesOf(r.base.outcome(command.Name)), casesOf(r.head.outcome(command.Name)))
	}
	r.learnt = r.change.Learn(reported)
	names, supporting := r.change.Files(change.Code, change.Dependencies), r.change.Files(change.Support)
	for _, harness := range r.change.Harness {
		names = append(names, harness.Path)
	}
	for _, d := range r.change.Diff {
		if d.Old.Exists() && slices.Contains(supporting, d.Path) {
			names = append(names, d.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (r *reproducer) sight() sighting {
	seen, name := bestSighting(r.commands, r.head, r.base, len(r.change.TestFiles(true)) > 0)
	r.found.Command = name
	return seen
}

func (r *reproducer) identify(seen sighting) {
	i := slices.IndexFunc(r.commands, func(command policy.Command) bool { return command.Name == r.found.Command })
	if i < 0 {
		return
	}
	cases := seen.cases[:min(len(seen.cases), maxChallengeTests)]
	for _, one := range cases {
		r.found.Tests = append(r.found.Tests, one.ID())
	}
	if seen.status != proof.Pass {
		r.found.Failure = plaintext.ClipMiddle(cmp.Or(seen.output, ending(r.head.outcome(r.found.Command).Log)), maxChallengeOutput)
	}
	if seen.detail != "" {
		r.note("Of the test, %s.", seen.detail)
	}
	r.command = r.commands[i]
	r.alone = r.command
	if len(cases) > 0 && !r.command.TakesPaths() {
		r.alone, _ = r.narrowed(r.command, cases)
	}
}

// statusIn runs the tests in question some times on a plan's commit, and returns their status unless that changes.
// A failure with another symptom than the mainline's shows nothing of the bug.
func (r *reproducer) statusIn(ctx context.Context, p plan, times int) (proof.Status, error) {
	status := proof.NotRun
	_, err := r.inRoom(ctx, p, func(here *room, s *session) error {
		before := slices.IndexFunc(r.commands, func(command policy.Command) bool { return command.Name == r.command.Name })
		p.commands = slices.DeleteFunc(slices.Clone(r.commands[:before]), func(command policy.Command) bool { return !mayBuild(command) })
		if err := here.runAll(ctx, p, s); err != nil {
			return err
		}
		for done, command := 0, r.alone; done < times; {
			o, err := here.runToEnd(ctx, p, command)
			if err != nil {
				return err
			}
			p.rerun = true
			switch now := statusOfTests(o.Outcome, r.found.Tests); {
			case now == proof.NotRun && !slices.Equal(command.Run, r.command.Run):
				command = r.command // The runner has left the test out.
			case done > 0 && now != status, now == proof.Fail && symptomOf(r.failureIn(o.Outcome)) != r.symptom:
				status = proof.Incomplete
				return nil
			default:
				status = now
				done++
			}
		}
		return nil
	})
	return status, err
}

func (r *reproducer) failsAgain(ctx context.Context) (bool, error) {
	times := reproductionRepeats
	if r.head.outcome(r.command.Name).Status == proof.TimedOut {
		times = 1
	}
	status, err := r.statusIn(ctx, plan{way: proof.OnHead, commit: r.Head, rerun: true}, times)
	return showsBug(status), err
}

func showsBug(status proof.Status) bool { return status == proof.Fail || status == proof.TimedOut }

// withPatch returns a child of a commit that has a patch applied, or "" if a part of that does not fit.
func withPatch(ctx context.Context, repo *worktree.Repo, patch, commit string) (string, error) {
	carried, err := repo.CarryPatch(ctx, patch, commit)
	if err != nil || len(carried.LeftOut) > 0 {
		return "", err
	}
	return carried.Commit, nil
}
