package checks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// room is the runs of one sandbox. The sandbox is opened by the first of them that the ledger does not have.
type room struct {
	*recorder
	// opening has the commit that is set up. A plan with another has its files put in place of that one's.
	opening plan
	// surroundings is the recorder's, until a sandbox on either side has been asked for its own.
	surroundings string

	box *workspace.Workspace
	id  string
	// files is the commit whose files the sandbox has now.
	files string
	// unready says why set-up or a service failed, and unreadyLog has the end of its output.
	unready, unreadyLog string

	// at is the commit of the last run, and earlier has the commands that have run on it since it came.
	at      string
	earlier []policy.Command
	// owed are those of earlier that came from the ledger, so that what they leave is not in the sandbox.
	owed   []policy.Command
	hasRun bool
	// isAnew has every command run, whatever the ledger has.
	isAnew bool
}

// errUnready ends the work in a room whose set-up failed.
var errUnready = errors.New("set-up failed")

// errUnknown ends it where the recorder may only look runs up.
var errUnknown = errors.New("the result is not known")

// inRoom calls work, and then gives up the sandbox if it opened one.
func (l *recorder) inRoom(ctx context.Context, opening plan, work func(*room, *session) error) (*session, error) {
	r := &room{recorder: l, opening: opening, surroundings: l.surroundings, id: rand.Text()}
	s := &session{observed: map[string]*observation{}}
	err := work(r, s)
	if errors.Is(err, errUnready) {
		s = &session{unready: r.unready, unreadyLog: r.unreadyLog}
		err = nil
	}
	if r.box != nil {
		err = errors.Join(err, r.box.Release(ctx))
	}
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", opening.title(), err)
	}
	return s, nil
}

// run carries out a plan in a room of its own.
func (l *recorder) run(ctx context.Context, p plan) (*session, error) {
	return l.inRoom(ctx, p, func(r *room, s *session) error {
		if len(p.commands) == 0 {
			return r.open(ctx)
		}
		return r.runAll(ctx, p, s)
	})
}

// open starts the sandbox, unless that has been done.
func (r *room) open(ctx context.Context) error {
	if r.box != nil {
		return nil
	} else if r.onlyLooks {
		return errUnknown
	}
	p := r.opening
	at, err := r.Repo.At(p.commit)
	if err != nil {
		return err
	}
	r.say("== Checking %s (%.12s)", p.title(), at.Tree)
	r.box, err = r.Workspaces.OpenCheck(ctx, workspace.Spec{
		Workspace: r.WorkspaceID, Others: r.Others, Log: r.sandboxLog,
		Source: workspace.Source{Name: r.Repository, Repo: r.Repo, Policy: r.Policy, At: at, Base: r.Base, SetUpAs: r.setUpAs[p.commit]},
	})
	if run, ok := r.noteUnready(at.Tree, err); ok {
		log, err := r.spool.add(strings.NewReader(r.unreadyLog))
		if err != nil {
			return err
		}
		r.record(p, &observation{Run: run, Sandbox: r.id, log: log})
		return errUnready
	} else if err != nil {
		return err
	}
	r.files = p.commit
	if p.full || p.isFirstOnASide() && r.ledger.store != nil {
		var toolchains []proof.Toolchain
		if toolchains, r.surroundings, err = r.survey(ctx, r.box); err != nil {
			return err
		}
		if p.full {
			r.toolchains = toolchains
			r.recorder.surroundings = r.surroundings
		}
	}
	if _, asked := r.failedSteps[p.commit]; asked {
		return nil
	}
	failed, err := r.box.FailedSteps(ctx)
	r.noteFailedSteps(p, failed)
	return err
}

// noteUnready makes a run of an error that is the repository's fault and not the sandbox's, if it is one.
func (r *room) noteUnready(tree string, err error) (proof.Run, bool) {
	run := proof.Run{Name: setupName, Tree: tree, Required: true, Status: proof.Fail, ExitCode: -1}
	if failure, ok := errors.AsType[*workspace.SetupError](err); ok {
		run.Args = failure.Args
		run.Detail = failure.Reason
		r.unreadyLog = failure.Tail
		r.blocked = append(r.blocked, failure.Blocked...)
		r.unready = "set-up failed (" + failure.Reason + ")"
		if failure.Service != "" {
			r.unready = fmt.Sprintf("the service %s did not start (%s)", failure.Service, failure.Reason)
		}
		if len(failure.Blocked) > 0 {
			r.unready += "; blocked: " + strings.Join(failure.Blocked, ", ")
		}
	} else if missing, ok := errors.AsType[*workspace.MissingToolError](err); ok {
		r.unready = missing.Error()
		run.Args = []string{missing.Program}
		run.Status = proof.NotRun
		run.Detail = r.unready
	} else {
		return run, false
	}
	return run, true
}

func (r *room) runAll(ctx context.Context, p plan, s *session) error {
	for _, command := range p.commands {
		o, err := r.runToEnd(ctx, p, command)
		if err != nil {
			return err
		}
		s.observed[command.Name] = o
	}
	return nil
}

// runOne records a command's run, from the ledger or from the sandbox.
func (r *room) runOne(ctx context.Context, p plan, command policy.Command) (*observation, error) {
	if r.at != p.commit {
		r.at = p.commit
		r.earlier = nil
		r.owed = nil
	}
	defer func() { r.earlier = append(r.earlier, command) }()
	guessed := r.surroundings
	n, o, err := r.reuse(ctx, p, command)
	if o == nil && err == nil {
		err = r.open(ctx)
	}
	if o == nil && err == nil && r.surroundings != guessed {
		n, o, err = r.reuse(ctx, p, command)
	}
	if o != nil || err != nil {
		return o, err
	}
	e, err := r.make(ctx, p, command)
	if err != nil {
		return nil, err
	}
	if n.own != "" {
		r.keep(ctx, n, command, e)
	}
	return e.last(), nil
}

// reuse records a run from the ledger, if that has it. The names are empty where nothing is kept.
func (r *room) reuse(ctx context.Context, p plan, command policy.Command) (names, *observation, error) {
	if r.ledger.store == nil || r.surroundings == "" {
		return names{}, nil, nil
	}
	n, err := r.namesOf(p, command)
	// Further runs that have begun in one sandbox stay there, so that a replay can tell what each came after.
	if err != nil || r.isAnew || p.rerun && r.hasRun {
		return n, nil, err
	}
	e := r.find(ctx, n, command)
	if e == nil {
		return n, nil, nil
	}
	r.noteFailedSteps(r.opening, e.FailedSteps)
	for _, o := range e.Runs {
		r.record(p, o)
	}
	if e.last().Run.Cached {
		r.say("# %s on the %s: an earlier job's result is used", command.Name, p.way)
	}
	r.owed = append(r.owed, command)
	return n, e.last(), nil
}

// make runs a command in the sandbox, after those that it needs and that have not run there.
func (r *room) make(ctx context.Context, p plan, command policy.Command) (e entry, _ error) {
	began := time.Now()
	if r.files != p.commit {
		r.say("== Checking %s", p.title())
		if err := r.box.Overlay(ctx, r.files, p.commit); err != nil {
			return e, err
		}
		r.files = p.commit
	}
	r.hasRun = true
	// A check that runs no tests may read anything that was left. One of coverage fails without it, and one that looks
	// for litter passes. Only on the head's first run could such a pass make the verdict better.
	readsAll := !runsTests(command) && !command.Aside
	isNeeded := func(earlier policy.Command) bool { return buildsFor(command, earlier) || readsAll && p.full }
	// A test that failed for want of what others left would excuse a failure on the head, or seem to prove the change.
	mayBeRead := func(earlier policy.Command) bool {
		return readsAll || !p.onBench && mayLeaveFor(command, earlier)
	}
	o, err := r.observeAfter(ctx, p, command, isNeeded, &e)
	if err == nil && slices.ContainsFunc(r.owed, mayBeRead) && o.Outcome.Status != proof.Pass && o.Outcome.Status != proof.TimedOut {
		// That failure may say nothing of the code. It stays out of the record, since a replay would not repeat it.
		r.say("# %s may need what earlier commands leave, so they are run again", command.Name)
		o, err = r.observeAfter(ctx, p, command, mayBeRead, &e)
	}
	if err != nil {
		return e, err
	}
	r.add(p, o, &e)
	e.last().Spent = time.Since(began)
	e.FailedSteps = r.failedSteps[r.opening.commit]
	return e, nil
}

// observeAfter runs and records some of the commands that are owed. It then runs one more, which it leaves to the caller.
func (r *room) observeAfter(ctx context.Context, p plan, command policy.Command, needs func(policy.Command) bool, e *entry) (*observation, error) {
	needed := slices.DeleteFunc(slices.Clone(r.owed), func(earlier policy.Command) bool { return !needs(earlier) })
	r.owed = slices.DeleteFunc(r.owed, needs)
	for _, earlier := range needed {
		o, err := r.observe(ctx, r.box, p, earlier)
		if err != nil {
			return nil, err
		}
		r.add(p, o, e)
	}
	return r.observe(ctx, r.box, p, command)
}

// add puts a run that was made here into the record and into an entry.
func (r *room) add(p plan, o *observation, e *entry) {
	o.Sandbox = r.id
	r.record(p, o)
	e.Runs = append(e.Runs, o)
}

// buildsFor reports whether a command's result may depend on what an earlier one built.
func buildsFor(command, earlier policy.Command) bool {
	return mayBuild(earlier) && !earlier.Aside && earlier.Name != command.Name
}

// mayLeaveFor reports whether some tests may read what earlier ones in their folder built on their way.
func mayLeaveFor(command, earlier policy.Command) bool {
	return runsTests(command) && runsTests(earlier) && earlier.Dir == command.Dir && earlier.Name != command.Name
}
