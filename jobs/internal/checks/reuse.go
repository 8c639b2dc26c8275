package checks

import (
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Two runs are the same if they have the same tree, command, builds before it and surroundings. A command can also read
// git's history, so the change's base and messages count too. Other jobs are given less than the job's own later checks:
// the base's results, and a head's if they are passes. Whoever has a failing head checked again wants it run again.

// survey asks a sandbox for its toolchains, which only one that has been set up can state. It returns them with a digest of all
// that any result rests on besides its tree and its command.
func (l *recorder) survey(ctx context.Context, b *workspace.Workspace) (toolchains []proof.Toolchain, surroundings string, err error) {
	if toolchains, err = b.Toolchains(ctx); err != nil {
		return nil, "", err
	}
	commits := []string{l.Repo.RefsDigest()} // a command may read the tags beside the files
	for _, other := range l.Others {
		commits = append(commits, other.At.Commit)
	}
	return toolchains, digest(commits, known.Launcher(ecosystem.Scope{}), toolchains, b.Declared()), nil
}

// historyOf is a digest of what git's log says of a change, less its ids and times.
func historyOf(ctx context.Context, in Input) (string, error) {
	commits, err := in.Repo.Commits(ctx, in.Head, in.Base)
	told := []string{in.Base}
	for _, commit := range commits {
		told = append(told, commit.Message, commit.Author.Name, commit.Author.Email)
	}
	return digest(told), err
}

// sameCommand is what must match of a command. Its time limit need not, since that follows from how long others took.
func (l *recorder) sameCommand(command policy.Command) string {
	command.Timeout = 0
	return digest(command, l.leftOut[command.Name], l.Coverage)
}

// names are the keys under which one run is looked for and kept.
type names struct {
	own string
	// asHead and asBase are for all jobs, and hold passes. onBase holds any other result of the base, for that very commit.
	// They are empty unless the run is the first on its side.
	asHead, asBase, onBase string
}

func (r *room) namesOf(p plan, command policy.Command) (names, error) {
	tree, err := r.Repo.Tree(p.commit)
	if err != nil {
		return names{}, err
	}
	setUpOn, err := r.Repo.Tree(r.opening.commit)
	var builds []string
	for _, earlier := range r.earlier {
		if buildsFor(command, earlier) {
			builds = append(builds, r.sameCommand(earlier))
		}
	}
	run := digest(r.surroundings, tree, setUpOn, builds, r.sameCommand(command), p.measures)
	// A run that must have a sandbox to itself is never answered with one that followed others.
	isAlone := p.rerun && !slices.ContainsFunc(r.earlier, runsTests)
	name := digest(run, p.way, p.rerun, p.isGuess, p.onBench, isAlone, r.history)
	r.ledger.asked[name]++
	n := names{own: r.ledger.ownKey(digest(name, r.ledger.asked[name]))}
	switch {
	case !p.isFirstOnASide():
	case p.way == proof.OnBase:
		n.asBase = r.ledger.sharedKey(run)
		n.onBase = r.ledger.sharedKey(digest(run, p.commit))
	case keepsToItself(command) && r.Head != r.Base:
		n.asBase = r.ledger.sharedKey(run)
		n.asHead = r.ledger.sharedKey(digest(run, r.history))
	}
	return n, err
}

// keepsToItself reports whether a command can reach nothing that another run of it might also use, or that may change.
func keepsToItself(command policy.Command) bool {
	return len(command.Requires.Secrets) == 0 && len(command.Egress.Hosts) == 0 && command.Egress.Mode != egress.Unrestricted
}

// find returns the entry of a run that need not be made again, or nil.
func (r *room) find(ctx context.Context, n names, command policy.Command) *entry {
	shared := []string{n.asHead}
	if n.onBase != "" {
		shared = []string{n.onBase, n.asBase}
	}
	for _, key := range append(shared, n.own) {
		if key == "" {
			continue
		}
		e, err := r.ledger.read(ctx, key, &r.spool)
		if err != nil && ctx.Err() == nil {
			r.say("A result that was kept could not be used: %v", err)
		}
		if e == nil || wasCutSooner(e.last(), command) {
			continue
		}
		if e.Job != r.ledger.job && r.isOutdated(e, command) {
			if err := r.ledger.store.Delete(ctx, key); err != nil {
				r.say("A result that was kept could not be dropped: %v", err)
			}
			continue
		}
		if key != n.own {
			r.ledger.shared = append(r.ledger.shared, key)
		}
		return e
	}
	return nil
}

// isOutdated reports whether the head has put a failure that another job saw in doubt. No digest covers all of a machine
// and its registries, and what failed for want of a library or a download must not excuse what this change breaks.
func (r *room) isOutdated(e *entry, command policy.Command) bool {
	failedNow, isSetUp := r.failedSteps[r.Head]
	worksNow := func(step policy.Command) bool {
		return !step.Aside && !slices.ContainsFunc(failedNow, func(failed policy.Command) bool { return failed.Name == step.Name })
	}
	return isSetUp && slices.ContainsFunc(e.FailedSteps, worksNow) ||
		r.witness != nil && !e.last().Outcome.RecursIn(r.witness.outcome(command.Name))
}

// wasCutSooner reports whether a run was stopped well before the limit that a command now has.
func wasCutSooner(o *observation, command policy.Command) bool {
	return o.Run.LimitMS > 0 && (command.Timeout == 0 || time.Duration(o.Run.LimitMS)*time.Millisecond < command.Timeout*4/5)
}

// keep stores a run's entry. Trouble with that costs only time.
func (r *room) keep(ctx context.Context, n names, command policy.Command, e entry) {
	var keys []string
	switch o := e.last().Outcome; {
	// The proof must name a secret that was used, and learns of it from the sandbox that the head's run gets.
	case !speaksOfCode(o) || n.onBase == "" && len(command.Requires.Secrets) > 0:
		e.Sitting = r.ledger.sitting
	case o.Status == proof.Pass:
		keys = slices.DeleteFunc([]string{n.asHead, n.asBase}, func(key string) bool { return key == "" })
	case n.onBase != "":
		keys = []string{n.onBase}
	}
	r.ledger.shared = append(r.ledger.shared, keys...)
	if len(keys) == 0 {
		keys = []string{n.own}
	}
	for _, key := range keys {
		if err := r.ledger.write(ctx, key, e); err != nil {
			r.say("The result of %s was not kept: %v", command.Name, err)
			return
		}
	}
	if e.Sitting == "" && r.OnProgress != nil {
		r.OnProgress(ctx)
	}
}
