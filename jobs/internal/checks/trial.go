package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Trial is how a recipe did on the base, in a fresh sandbox. Of the input, a trial needs no Head.
type Trial struct {
	// Starts is set if set-up, the tools and the services worked.
	Starts bool
	// Fault is empty if the recipe passed. Output is the end of what explains it, and is untrusted.
	Fault, Output string
	// Blocked lists the hosts that it was refused.
	Blocked []string
}

// trier is one trial.
type trier struct {
	*recorder
	commands []policy.Command
}

func newTrier(in Input) *trier {
	return &trier{newRecorder(in), slices.DeleteFunc(slices.Clone(in.Policy.Commands), func(c policy.Command) bool {
		return !c.Check || !c.Required || !runsTests(c) && !mayBuild(c)
	})}
}

func (t *trier) outcomeOf(s *session, err error) (Trial, error) {
	if err = errors.Join(err, t.Workspaces.Settle()); err != nil {
		return Trial{}, err
	}
	trial := Trial{Starts: s.unready == "", Fault: s.unready, Output: ending(s.unreadyLog), Blocked: t.blocked}
	if last := len(t.runs) - 1; !trial.Starts && t.runs[last].Status == proof.Fail {
		trial.Fault = s.unready + " at " + beginning(plaintext.OneLine(strings.Join(t.runs[last].Args, " ")), 80)
	}
	return trial, nil
}

// TryStart sees whether a recipe gets as far as its commands.
func TryStart(ctx context.Context, in Input) (Trial, error) {
	t := newTrier(in)
	return t.outcomeOf(t.run(ctx, plan{way: proof.OnBase, commit: in.Base}))
}

// TryTests sees whether a recipe's test commands run to their end, with some test that passes.
func TryTests(ctx context.Context, in Input) (Trial, error) {
	t := newTrier(in)
	s, err := t.run(ctx, plan{way: proof.OnBase, commit: in.Base, commands: t.commands})
	return t.judge(s, err)
}

func (t *trier) judge(s *session, err error) (Trial, error) {
	trial, err := t.outcomeOf(s, err)
	if err != nil || !trial.Starts {
		return trial, err
	}
	trial.Fault = "no test passed"
	for _, command := range t.commands {
		switch o := s.outcome(command.Name); {
		case !o.Conclusive():
			trial.Fault = verdict.Explain(command.Name, o)
			trial.Output = ending(o.Log)
			return trial, nil
		case runsTests(command) && passesAny(o):
			trial.Fault = ""
		case trial.Output == "" && o.Status != proof.Pass:
			trial.Output = ending(o.Log)
		}
	}
	return trial, nil
}

func passesAny(o *verdict.Outcome) bool {
	if o.Tests != nil {
		return o.Tests.Counts().Passed > 0
	}
	return o.Status == proof.Pass
}

// TryRepair is [TryTests] for a recipe that a model wrote in place of the detected one. It must also leave the
// repository's programs alone, and its tests must be seen to depend both on the test files and on the code.
func TryRepair(ctx context.Context, in Input, detected *policy.Policy) (Trial, error) {
	t := newTrier(in)
	changed := map[string]bool{}
	for _, command := range in.Policy.Commands {
		before, _ := detected.Command(command.Name)
		changed[command.Name] = !command.RunsAs(before)
		if changed[command.Name] && !runsTests(before) {
			return Trial{Fault: command.Name + " is no test command, so it must stay as it is"}, nil
		}
	}
	var edited []string
	p := plan{way: proof.OnBase, commit: in.Base, commands: t.commands}
	s, err := t.inRoom(ctx, p, func(r *room, s *session) (err error) {
		if err := r.open(ctx); err != nil {
			return err
		}
		if edited, err = editedPrograms(ctx, r.box, in.Policy); err != nil || len(edited) > 0 {
			return err
		}
		return r.runAll(ctx, p, s)
	})
	trial, err := t.judge(s, err)
	if len(edited) > 0 {
		trial.Fault = "set-up changes the repository's own code or tests: " + plaintext.Some(edited, 5)
	}
	if err != nil || trial.Fault != "" {
		return trial, err
	}
	for _, command := range t.commands {
		if o := s.outcome(command.Name); changed[command.Name] && (o.Tests == nil || !passesAny(o)) {
			trial.Fault = command.Name + " was changed, so it must give a result for each test, and one must pass"
			return trial, nil
		}
	}
	trial.Fault, err = t.sabotage(ctx, s, changed)
	return trial, errors.Join(err, t.Workspaces.Settle())
}

func isProgram(name string) bool { return known.LanguageOf(name, "") != nil }

func editedPrograms(ctx context.Context, b *workspace.Workspace, rules *policy.Policy) ([]string, error) {
	result, err := b.Run(ctx, policy.Command{Name: "edits", Run: []string{"git", "diff", "--name-only", "HEAD"}, Timeout: 10 * time.Minute})
	if err == nil && result.ExitCode != 0 {
		return []string{".git"}, nil
	}
	return slices.DeleteFunc(strings.Split(string(result.Log), "\n"), func(name string) bool {
		return name == "" || !isProgram(name) && !rules.IsTestFile(name)
	}), err
}

// sabotage spoils every test file, and then every other program, and returns the fault of a command that still passes.
func (t *trier) sabotage(ctx context.Context, sound *session, changed map[string]bool) (string, error) {
	edits := map[bool][]worktree.Edit{}
	err := t.Repo.EachFile(ctx, t.Base, func(file worktree.File) {
		if isTest := t.Policy.IsTestFile(file.Path); isProgram(file.Path) && (file.Mode == worktree.Regular || file.Mode == worktree.Executable) {
			edits[isTest] = append(edits[isTest], worktree.Edit{Path: file.Path, Content: []byte(spoilt), Mode: file.Mode})
		}
	})
	if err != nil {
		return "", err
	}
	for _, part := range []struct {
		tests bool
		name  string
	}{{true, "test files"}, {false, "code"}} {
		if len(edits[part.tests]) == 0 {
			continue
		}
		commit, err := t.Repo.CommitEdits(ctx, t.Base, edits[part.tests], "spoilt "+part.name, worktree.Signature{})
		if err != nil {
			return "", err
		}
		s, err := t.run(ctx, plan{way: proof.Way("the base with its " + part.name + " spoilt"), commit: commit, commands: t.commands})
		if err != nil {
			return "", err
		}
		for _, command := range t.commands {
			// A set-up that builds them fails first, which vouches only for a command that is known to run tests.
			vouched := s.unready == "" || !changed[command.Name] || testCall.MatchString(strings.Join(command.Run, " "))
			before := sound.outcome(command.Name)
			if runsTests(command) && passesAny(before) && (!vouched || !s.outcome(command.Name).Notices(before)) {
				return fmt.Sprintf("%s was not seen to fail when the repository's %s had been destroyed, so it does not test them", command.Name, part.name), nil
			}
		}
	}
	return "", nil
}
