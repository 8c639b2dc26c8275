package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// recipe is the part of a policy that the runs depend on.
type recipe struct {
	Version    int                `json:"version"`
	Setup      []policy.Command   `json:"setup,omitempty"`
	Services   []policy.Service   `json:"services,omitempty"`
	Commands   []policy.Command   `json:"commands,omitempty"`
	TestFiles  []string           `json:"test_files,omitempty"`
	Toolchains []policy.Toolchain `json:"toolchains,omitempty"`
	// Learnt has the changed files whose kind did not follow from their names.
	Learnt map[string]change.Kind `json:"learnt,omitempty"`
	// Reporters is set if test commands with no report ran under the ecosystems' reporters.
	Reporters bool `json:"reporters,omitempty"`
}

func encodeRecipe(p *policy.Policy, learnt map[string]change.Kind) (string, error) {
	text, err := json.Marshal(recipe{policy.Version, p.Setup, p.Services, p.Commands, p.TestFiles, p.Toolchains, learnt, true})
	return string(text), err
}

func decodeRecipe(m *proof.Statement) (r recipe, err error) {
	if m.Recipe == "" || len(m.Runs) == 0 {
		return r, errors.New("the proof records no commands to replay")
	}
	if err := json.Unmarshal([]byte(m.Recipe), &r); err != nil {
		return r, fmt.Errorf("read the proof's recipe: %w", err)
	}
	if r.Version != policy.Version {
		return r, fmt.Errorf("the proof's recipe has version %d: replay it with the Errand that made it", r.Version)
	}
	for _, c := range slices.Concat(r.Setup, r.Commands) {
		if len(c.Run) == 0 && len(c.Steps) == 0 {
			return r, fmt.Errorf("the proof's recipe has no arguments for %q", c.Name)
		}
	}
	return r, nil
}

// Replay runs the recorded commands again, each way in a fresh sandbox, and returns a line for each difference in status,
// exit code or test results. It builds the mixed trees anew, and one with another id is a difference too.
// Verify the proof first: its commands run with the egress that it records, which Replay begins by writing to the log.
//
// The input says where to run. Its Repository, Base, Head and Policy are taken from the proof.
func Replay(ctx context.Context, m *proof.Statement, in Input) (differences []string, err error) {
	defer func() { err = errors.Join(err, in.Workspaces.Settle()) }()
	r, err := decodeRecipe(m)
	if err != nil {
		return nil, err
	}
	in.Repository = m.Repository
	in.Base = m.Base.Commit
	in.Head = m.Head.Commit
	var patch string
	if m.Reproduction != nil { // Its head is on no branch.
		patch = m.Reproduction.Patch
		if in.Head, err = withPatch(ctx, in.Repo, patch, in.Base); in.Head == "" {
			return nil, cmp.Or(err, errors.New("the proof's test does not fit its base"))
		}
	}
	in.Policy = &policy.Policy{Version: r.Version, Setup: r.Setup, Services: r.Services, Commands: r.Commands, TestFiles: r.TestFiles, Toolchains: r.Toolchains}
	c, err := newRecorder(in).newChecker(ctx)
	if err != nil {
		return nil, err
	}
	c.withoutReporters = !r.Reporters
	c.patch = patch
	c.announce()
	c.change.Assume(r.Learnt)
	for _, runs := range bySandbox(m.Runs) {
		found, err := c.replay(ctx, runs)
		if err != nil {
			return nil, err
		}
		differences = append(differences, found...)
	}
	found, err := replayReview(ctx, m.Review, in)
	return append(differences, found...), err
}

// announce tells the reviewer what a replay will run on their machine, and what it may reach from there.
func (c *checker) announce() {
	c.say("The replay runs the repository's code, in a sandbox on this machine:")
	for _, command := range c.Policy.Setup {
		c.announceCommand("set-up", command)
	}
	for _, service := range c.Policy.Services {
		c.say("  service %s: %s (network: closed)", service.Name, strings.Join(service.Call(), " "))
	}
	for _, command := range c.Policy.Commands {
		c.announceCommand(command.Name, command)
	}
	c.say("")
}

func (c *checker) announceCommand(name string, command policy.Command) {
	call := plaintext.OneLine(strings.Join(command.Run, " "))
	if command.Use != "" {
		call = "the built-in " + command.Use
	}
	c.say("  %s: %.200s (network: %s)", name, call, command.Egress)
	if secrets := command.Requires.Secrets; len(secrets) > 0 {
		c.say("    It needs %s. A replay is given no secrets, so this will be refused, and differ.", strings.Join(secrets, ", "))
	}
}

// bySandbox groups the runs that shared one.
func bySandbox(runs []proof.Run) (groups [][]proof.Run) {
	for i, run := range runs {
		if i > 0 {
			group, last := &groups[len(groups)-1], runs[i-1]
			repeats := slices.ContainsFunc(*group, func(r proof.Run) bool { return r.Name == run.Name })
			if run.SameSandbox || !repeats && (last.Rerun || !run.Rerun) && last.Way == run.Way && reflect.DeepEqual(last.Hunk, run.Hunk) && last.Tree == run.Tree {
				*group = append(*group, run)
				continue
			}
		}
		groups = append(groups, []proof.Run{run})
	}
	return groups
}

func (c *checker) replay(ctx context.Context, runs []proof.Run) ([]string, error) {
	commits := make([]string, len(runs))
	for i, run := range runs {
		commit, err := c.recordedCommit(ctx, run)
		commits[i] = commit
		tree := "none"
		if commit != "" {
			tree, err = c.Repo.Tree(commit)
		}
		if err != nil {
			return nil, err
		}
		if tree != run.Tree {
			return []string{difference(run, "the tree "+run.Tree, tree)}, nil
		}
	}
	planOf := func(i int) plan {
		return plan{way: runs[i].Way, commit: commits[i], rerun: runs[i].Rerun, hunk: runs[i].Hunk}
	}
	opening := planOf(0)
	if opening.isTrial() && opening.rerun {
		opening.commit = c.Head // It was set up there, before any file was replaced.
	}
	replayed := make([]string, len(runs))
	s, err := c.inRoom(ctx, opening, func(r *room, _ *session) error {
		if err := r.open(ctx); err != nil {
			return err
		}
		for i, run := range runs {
			command, ok := c.recordedCommand(run)
			if !ok {
				continue
			}
			o, err := r.runOne(ctx, planOf(i), command)
			if err != nil {
				return err
			}
			replayed[i] = describe(o.Run)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var differences []string
	for i, run := range runs {
		now := cmp.Or(replayed[i], s.unready, "not run, as the recipe does not have it")
		if run.Name == setupName && replayed[i] == "" {
			if s.unready != "" {
				continue
			}
			now = string(proof.Pass)
		}
		if recorded := describe(run); recorded != now {
			differences = append(differences, difference(run, recorded, now))
		}
	}
	return differences, nil
}

// recordedCommand returns a command with the arguments and the limit that a run of it had.
func (c *checker) recordedCommand(run proof.Run) (policy.Command, bool) {
	command, ok := c.Policy.Command(run.Name)
	if !command.TakesPaths() && len(run.Args) > 0 {
		command.Run = run.Args
	}
	if run.LimitMS > 0 {
		command = bounded(command, time.Duration(run.LimitMS)*time.Millisecond)
	}
	return command, ok
}

// recordedCommit returns nothing for a way or a hunk that this change does not have.
func (c *checker) recordedCommit(ctx context.Context, run proof.Run) (string, error) {
	if slices.Contains(ways, run.Way) {
		return c.commit(ctx, run.Way)
	}
	if run.Way == proof.OnEarlierWithHeadTests && c.Repo.Has(run.Commit) {
		return c.earlierCommit(ctx, run)
	}
	if len(run.Edits) > 0 {
		return c.commitAltered(ctx, run.Edits)
	}
	if run.Way == proof.OnHeadWithFileSpoilt && run.Hunk != nil {
		return c.commitSpoilt(ctx, run.Hunk.File)
	}
	all, err := c.reversals(ctx)
	for _, r := range all {
		if run.Hunk != nil && r.place == *run.Hunk {
			return c.commitReversal(ctx, r)
		}
	}
	return "", err
}

func difference(run proof.Run, recorded, now string) string {
	return fmt.Sprintf("%s (%s): recorded %s, now %s", run.Name, run.Way, recorded, now)
}

func describe(run proof.Run) string {
	text := fmt.Sprintf("%s with exit code %d", run.Status, run.ExitCode)
	if n := run.Counts; n != nil {
		text += fmt.Sprintf(" (%d passed, %d failed, %d skipped)", n.Passed, n.Failed, n.Skipped)
	}
	if run.ResultsSHA256 != "" {
		text += fmt.Sprintf(", results %.16s", run.ResultsSHA256)
	}
	return text
}
