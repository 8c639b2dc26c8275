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
	// lastSandbox is that of the latest run in the record.
	lastSandbox string

	ledger ledger
	// surroundings and history are digests, as reuse.go describes. Without the first no result is reused.
	surroundings, history string
	// witness has the head's results once the base's are asked for. Other jobs' failures are held against it.
	witness *session
	// onlyLooks keeps any sandbox from being opened.
	onlyLooks bool
	// sandboxLog, if set, gets the sandboxes' output in place of the job's log.
	sandboxLog io.Writer
	chores     []chore
	// withoutReporters is set in the replay of a proof whose commands ran with none.
	withoutReporters bool
	// leftOut has, for a test command, the members of its workspace that the change cannot affect.
	leftOut map[string][]change.Member
	// setUpAs has, for a mixed commit, the side whose set-up will do for it.
	setUpAs map[string]string
}

func newRecorder(in Input) *recorder {
	in.Redactor = cmp.Or(in.Redactor, redact.New())
	in.Log = cmp.Or(in.Log, io.Discard)
	return &recorder{
		Input: in, runs: []proof.Run{}, spool: spool{dir: in.Scratch}, files: proof.Sources{}, ledger: newLedger(in),
		leftOut: map[string][]change.Member{}, failedSteps: map[string][]policy.Command{}, setUpAs: map[string]string{},
	}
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
	// earlier is the commit of the history that a bisection has put the tests into.
	earlier string
	// isGuess marks a run that stands in for the head's in a rehearsal, and onBench one among the trials. Neither is a repeat.
	isGuess, onBench bool
	// measures reads the coverage, in a job that does not ask for it.
	measures bool
	// full also keeps the artifacts.
	full bool
}

// session is what one sandbox gave.
type session struct {
	// unready says why set-up or a service failed, and unreadyLog has the end of its output.
	unready, unreadyLog string
	observed            map[string]*observation
}

// observation is one run of one command. It is also the form in which the ledger keeps it.
type observation struct {
	Run       proof.Run        `json:"run"`
	Outcome   *verdict.Outcome `json:"outcome"`
	Coverage  *report.Coverage `json:"coverage,omitempty"`
	Blocked   []string         `json:"blocked,omitempty"`
	Artifacts []artifact       `json:"artifacts,omitempty"`
	// Notes are for what is not proved.
	Notes []string `json:"notes,omitempty"`
	// Reported is set if a runner wrote results through a reporter, which can then narrow it too.
	Reported bool `json:"reported,omitempty"`
	// Took is the command's own time, with that of any further runs of tests that a crash cut off. Spent has Errand's too.
	Took  time.Duration `json:"took"`
	Spent time.Duration `json:"spent"`
	// Sandbox is the same for the runs that shared one.
	Sandbox string `json:"sandbox"`

	log spooled
}

type artifact struct {
	Path string `json:"path"`

	file spooled
}

func (s *session) outcome(name string) *verdict.Outcome {
	if o := s.observed[name]; o != nil {
		return o.Outcome
	}
	return &verdict.Outcome{Status: proof.NotRun, Detail: s.unready}
}

// isFirstOnASide reports whether a plan is the first run of the head or of the base.
func (p plan) isFirstOnASide() bool {
	return !p.rerun && (p.way == proof.OnHead || p.way == proof.OnBase)
}

func (p plan) isTrial() bool { return p.way.IsControl() || p.way == proof.OnHeadWithMutant }

func (p plan) title() string {
	title := strings.ReplaceAll(string(p.way), "-", " ")
	if p.isGuess {
		title += " with the changed tests alone"
	} else if p.rerun && !p.isTrial() {
		title += " again"
	}
	return title
}

// observe runs a command in a sandbox that has the plan's files.
func (l *recorder) observe(ctx context.Context, b *workspace.Workspace, p plan, command policy.Command) (*observation, error) {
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
	o := &observation{Outcome: outcome, log: log, Blocked: result.Blocked, Took: result.Duration, Run: proof.Run{
		Name: command.Name, Tree: tree, Args: command.Run, Dir: command.Dir, Required: command.Required && command.Check,
		Status: outcome.Status, Detail: outcome.Detail, ExitCode: result.ExitCode,
		DurationMS: result.Duration.Milliseconds(), ResultsSHA256: resultsDigest(outcome),
	}}
	o.Reported = command.Launcher != "" && slices.ContainsFunc(result.Reports, func(r workspace.Report) bool { return len(r.Data) > 0 })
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
	} else if l.Coverage && command.Coverage != nil && p.isFirstOnASide() {
		if o.Coverage, err = readCoverage(command.Coverage.Format, result); err != nil {
			o.Notes = append(o.Notes, fmt.Sprintf("%s gave no coverage on the %s: %v.", command.Name, p.way, err))
		}
	}
	if p.full {
		return o, l.spoolArtifacts(o, result)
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
	run.Commit = p.earlier
	run.SameSandbox = p.rerun && o.Sandbox == l.lastSandbox
	l.lastSandbox = o.Sandbox
	name := run.Name
	if p.rerun && !p.isTrial() {
		name += "-again"
	}
	run.Log = l.list("logs/"+string(p.way)+"/"+name, ".log", o.log)
	run.LogSHA256 = o.log.sha256
	l.runs = append(l.runs, run)
	l.blocked = append(l.blocked, o.Blocked...)
	l.notes = append(l.notes, o.Notes...)
	for _, a := range o.Artifacts {
		if p.full { // A base's result may have been a head's.
			name := l.list("artifacts/"+run.Name+"/"+a.Path, "", a.file)
			l.artifacts = append(l.artifacts, proof.Artifact{Command: run.Name, Path: name, SHA256: a.file.sha256, Bytes: a.file.size})
		}
	}
}

func (l *recorder) spoolArtifacts(o *observation, result workspace.Result) error {
	for _, a := range result.Artifacts {
		file, err := l.spool.add(bytes.NewReader(a.Content))
		if err != nil {
			return err
		}
		o.Artifacts = append(o.Artifacts, artifact{l.Redactor.String(a.Path), file})
	}
	for _, why := range result.SkippedArtifacts {
		o.Notes = append(o.Notes, fmt.Sprintf("An artifact of %s was left out: %s", o.Run.Name, l.Redactor.String(why)))
	}
	return nil
}

// unportable matches what some file system or git would refuse or treat specially, such as a name that starts with a dot.
var unportable = regexp.MustCompile(`[^A-Za-z0-9._/-]|\B\.|\.\B`)

// list adds a file under a portable name that no other has, even where letter case is ignored.
func (l *recorder) list(stem, extension string, file spooled) string {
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
