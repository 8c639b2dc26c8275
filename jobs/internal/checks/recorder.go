package checks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// setupName stands for set-up and services in the record, where they fail.
const setupName = "setup"

// recorder runs commands in fresh sandboxes, and keeps the record of all that ran.
type recorder struct {
	Input
	runs       []proof.Run
	spool      spool
	files      proof.Sources
	artifacts  []proof.Artifact
	toolchains []proof.Toolchain
	scanners   []proof.Measure
	blocked    []string
	notes      []string
	// failedSteps has the optional steps of set-up that failed, by the commit on which they did.
	failedSteps map[string][]policy.Command
	// inUse is set once a command has run in the sandbox that is open.
	inUse bool
	// withoutReporters is set in the replay of a proof whose commands ran with none.
	withoutReporters bool
	// leftOut has, for a test command, the members of its workspace that the change cannot affect.
	leftOut map[string][]change.Member
}

func newRecorder(in Input) *recorder {
	in.Redactor = cmp.Or(in.Redactor, redact.New())
	in.Log = cmp.Or(in.Log, io.Discard)
	return &recorder{Input: in, runs: []proof.Run{}, spool: spool{dir: in.Scratch}, files: proof.Sources{}, leftOut: map[string][]change.Member{}}
}

func (l *recorder) say(format string, args ...any) { fmt.Fprintf(l.Log, format+"\n", args...) }

// plan is the work of one sandbox.
type plan struct {
	way      proof.Way
	commit   string
	commands []policy.Command
	rerun    bool
	hunk     *proof.Hunk
	edits    []proof.Edit
	// measures reads the coverage, in a job that does not ask for it.
	measures bool
	// full also keeps the artifacts and the toolchains' versions.
	full bool
}

// session is what one sandbox gave.
type session struct {
	// unready says why set-up or a service failed, and unreadyLog has the end of its output.
	unready, unreadyLog string
	observed            map[string]*observation
}

// observation is one run of one command. It is also the form in which the base's are cached.
type observation struct {
	Run      proof.Run        `json:"run"`
	Outcome  *verdict.Outcome `json:"outcome"`
	Coverage *report.Coverage `json:"coverage,omitempty"`
	Blocked  []string         `json:"blocked,omitempty"`

	log spooled
	// reported is set if a runner wrote results through a reporter, which can then narrow it too.
	reported bool
	// resumed is set when the outcome takes in further runs, of the tests that a crash cut off. took covers them all.
	resumed bool
	took    time.Duration
}

func (s *session) outcome(name string) *verdict.Outcome {
	if o := s.observed[name]; o != nil {
		return o.Outcome
	}
	return &verdict.Outcome{Status: proof.NotRun, Detail: s.unready}
}

// run carries out a plan.
func (l *recorder) run(ctx context.Context, p plan) (*session, error) {
	return l.inSandbox(ctx, p, func(b *workspace.Workspace, s *session) (err error) {
		if p.full {
			if l.toolchains, err = b.Toolchains(ctx); err != nil {
				return err
			}
		}
		return l.runAll(ctx, b, p, s)
	})
}

// inSandbox calls work with a workspace at the plan's commit, unless set-up fails there.
func (l *recorder) inSandbox(ctx context.Context, p plan, work func(*workspace.Workspace, *session) error) (*session, error) {
	at, err := l.Repo.At(p.commit)
	if err != nil {
		return nil, err
	}
	l.say("== Checking %s (%.12s)", p.title(), at.Tree)
	l.inUse = false
	s := &session{observed: map[string]*observation{}}
	b, err := l.Workspaces.OpenCheck(ctx, workspace.Spec{
		Workspace: l.WorkspaceID, Others: l.Others,
		Source: workspace.Source{Name: l.Repository, Repo: l.Repo, Policy: l.Policy, At: at, Base: l.Base},
	})
	if run, ok := l.noteUnready(at.Tree, s, err); ok {
		log, err := l.spool.add(strings.NewReader(s.unreadyLog))
		l.record(p, &observation{Run: run, log: log})
		return s, err
	}
	if err == nil {
		err = errors.Join(l.noteFailedSteps(ctx, b, p), work(b, s), b.Release(ctx))
	}
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", p.title(), err)
	}
	return s, nil
}

func (p plan) isTrial() bool { return p.way.IsControl() || p.way == proof.OnHeadWithMutant }

func (p plan) title() string {
	title := strings.ReplaceAll(string(p.way), "-", " ")
	if p.rerun && !p.isTrial() {
		title += " again"
	}
	return title
}

// noteUnready makes a run of an error that is the repository's fault and not the sandbox's, if it is one.
func (l *recorder) noteUnready(tree string, s *session, err error) (proof.Run, bool) {
	run := proof.Run{Name: setupName, Tree: tree, Required: true, Status: proof.Fail, ExitCode: -1}
	if failure, ok := errors.AsType[*workspace.SetupError](err); ok {
		run.Args = failure.Args
		run.Detail = failure.Reason
		s.unreadyLog = failure.Tail
		l.blocked = append(l.blocked, failure.Blocked...)
		s.unready = "set-up failed (" + failure.Reason + ")"
		if failure.Service != "" {
			s.unready = fmt.Sprintf("the service %s did not start (%s)", failure.Service, failure.Reason)
		}
		if len(failure.Blocked) > 0 {
			s.unready += "; blocked: " + strings.Join(failure.Blocked, ", ")
		}
	} else if missing, ok := errors.AsType[*workspace.MissingToolError](err); ok {
		s.unready = missing.Error()
		run.Args = []string{missing.Program}
		run.Status = proof.NotRun
		run.Detail = s.unready
	} else {
		return run, false
	}
	return run, true
}

func (l *recorder) runAll(ctx context.Context, b *workspace.Workspace, p plan, s *session) error {
	for _, command := range p.commands {
		o, err := l.runToEnd(ctx, b, p, command)
		if err != nil {
			return err
		}
		s.observed[command.Name] = o
	}
	return nil
}

func (l *recorder) runOne(ctx context.Context, b *workspace.Workspace, p plan, command policy.Command) (*observation, error) {
	tree, err := l.Repo.Tree(p.commit)
	if err != nil {
		return nil, err
	}
	command = l.prepare(command)
	result, err := b.Run(ctx, forWorkspace(command))
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", command.Name, err)
	}
	log, err := l.spool.add(bytes.NewReader(result.Log))
	if err != nil {
		return nil, err
	}
	outcome := read(command, result)
	outcome.Blocked = len(result.Blocked) > 0
	l.spool.attach(outcome, log)
	redactOutcome(outcome, l.Redactor)
	o := &observation{Outcome: outcome, log: log, Blocked: result.Blocked, took: result.Duration, Run: proof.Run{
		Name: command.Name, Tree: tree, Args: command.Run, Dir: command.Dir, Required: command.Required && command.Check,
		Status: outcome.Status, Detail: outcome.Detail, ExitCode: result.ExitCode,
		DurationMS: result.Duration.Milliseconds(), ResultsSHA256: resultsDigest(outcome),
	}}
	o.reported = command.Launcher != "" && slices.ContainsFunc(result.Reports, func(r workspace.Report) bool { return len(r.Data) > 0 })
	if len(result.Steps) == 1 {
		o.Run.Args = result.Steps[0].Args
	} else if command.Use != "" {
		o.Run.Args = []string{command.Use}
	}
	if own, _ := l.Policy.Command(command.Name); result.Status == workspace.TimedOut && command.Timeout != own.Timeout {
		o.Run.LimitMS = command.Timeout.Milliseconds()
	}
	if outcome.Tests != nil {
		o.Run.Counts = new(outcome.Tests.Counts())
	}
	if p.measures {
		o.Coverage, _ = readCoverage(command.Coverage.Format, result) // Whoever asked says that there is none.
	} else if l.Coverage && command.Coverage != nil && (p.way == proof.OnHead || p.way == proof.OnBase) && !p.rerun {
		if o.Coverage, err = readCoverage(command.Coverage.Format, result); err != nil {
			l.note("%s gave no coverage on the %s: %v.", command.Name, p.way, err)
		}
	}
	l.record(p, o)
	if p.full {
		return o, l.keepArtifacts(command.Name, result)
	}
	return o, nil
}

// record adds a run and its log to the proof.
func (l *recorder) record(p plan, o *observation) {
	run := o.Run
	run.Way = p.way
	run.Rerun = p.rerun
	run.Hunk = p.hunk
	run.Edits = p.edits
	run.SameSandbox = l.inUse && p.rerun
	l.inUse = true
	name := run.Name
	if p.rerun && !p.isTrial() {
		name += "-again"
	}
	run.Log = l.keep("logs/"+string(p.way)+"/"+name, ".log", o.log)
	run.LogSHA256 = o.log.sha256
	l.runs = append(l.runs, run)
	l.blocked = append(l.blocked, o.Blocked...)
}

func (l *recorder) keepArtifacts(command string, result workspace.Result) error {
	for _, a := range result.Artifacts {
		file, err := l.spool.add(bytes.NewReader(a.Content))
		if err != nil {
			return err
		}
		name := l.keep("artifacts/"+command+"/"+l.Redactor.String(a.Path), "", file)
		l.artifacts = append(l.artifacts, proof.Artifact{Command: command, Path: name, SHA256: file.sha256, Bytes: file.size})
	}
	for _, why := range result.SkippedArtifacts {
		l.note("An artifact of %s was left out: %s", command, l.Redactor.String(why))
	}
	return nil
}

// unportable matches what some file system or git would refuse or treat specially, such as a name that starts with a dot.
var unportable = regexp.MustCompile(`[^A-Za-z0-9._/-]|\B\.|\.\B`)

// keep lists a file under a portable name that no other has, even where letter case is ignored.
func (l *recorder) keep(stem, extension string, file spooled) string {
	stem = unportable.ReplaceAllString(stem, "_")
	name := stem + extension
	for n := 2; l.hasFile(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	l.files[name] = file.open
	return name
}

func (l *recorder) hasFile(name string) bool {
	for taken := range l.files {
		if strings.EqualFold(taken, name) {
			return true
		}
	}
	return false
}

// finish adds the record to a verdict.
func (l *recorder) finish(e proof.Evidence, learnt map[string]change.Kind) (Result, error) {
	var err error
	e.Recipe, err = encodeRecipe(l.Policy, learnt)
	e.Reason = shortLine(e.Reason)
	e.Runs = l.runs
	e.Artifacts = l.artifacts
	e.Toolchains = l.toolchains
	e.Origins = origins(l.Policy)
	var substitutes []string // first, since they bear on all the rest
	for _, t := range l.toolchains {
		if sentence := t.Disclosure(); sentence != "" && !slices.Contains(substitutes, sentence) {
			substitutes = append(substitutes, sentence)
		}
	}
	e.NotProved = slices.Concat(substitutes, e.NotProved, l.notes)
	return Result{
		Evidence: e, Files: l.files, Blocked: slices.Compact(slices.Sorted(slices.Values(l.blocked))),
		Coverage: proof.Measure{Name: "Coverage", Unit: "%"}, Scanners: l.scanners,
	}, errors.Join(err, l.spool.err)
}
