package job

import "slices"

// Step is the part of the work that comes next. Each can be restarted. Its name is stored with the job.
type Step string

// The steps.
const (
	Prepare Step = "prepare"
	Revert  Step = "undo" // takes the agent's place in an undo job
	Agent   Step = "agent"
	Collect Step = "collect"
	Check   Step = "check"
	// Reviewing is the independent review of a change, which a job of the kind Review does not have.
	Reviewing Step = "review"
	Push      Step = "push"
	CleanUp   Step = "clean-up"
	Sign      Step = "sign"
	Deliver   Step = "deliver"
	// Delivering needs no worker: the outbox ends the job once GitHub has its results.
	Delivering Step = "delivering"
)

// StepSpec says what holds for a job while it is at a step.
type StepSpec struct {
	Step Step
	// ShowsStatus has the status comment brought up to date when the job comes to the step.
	ShowsStatus bool
	// UsesModel is set where a model works in the job's workspace.
	UsesModel bool
	// NeedsProfile stops the job here if the operator has taken its profile away.
	NeedsProfile bool
	// HoldsWorkspace keeps a shared workspace for the job, because the agent is at work or may be called back.
	HoldsWorkspace bool
	// FollowsBase has the work moved off a base that was force-pushed, before the step starts.
	FollowsBase bool
	// RunsBaseMeanwhile lets the base's checks go on, once the agent has set them off.
	RunsBaseMeanwhile bool
	// NeedsCollected is set where the step works on collected commits, which a change to the files makes stale.
	NeedsCollected bool
	// Irreversible is set once the files are past changing. A retry goes on from the step itself.
	Irreversible bool
}

// steps has every step, in the order in which any job passes those that it has.
var steps = []StepSpec{
	{Step: Prepare},
	{Step: Revert},
	{Step: Agent, ShowsStatus: true, UsesModel: true, NeedsProfile: true, HoldsWorkspace: true, FollowsBase: true, RunsBaseMeanwhile: true},
	{Step: Collect, NeedsProfile: true, HoldsWorkspace: true, FollowsBase: true, RunsBaseMeanwhile: true},
	{Step: Check, ShowsStatus: true, NeedsProfile: true, HoldsWorkspace: true, FollowsBase: true, NeedsCollected: true, RunsBaseMeanwhile: true},
	{Step: Reviewing, NeedsProfile: true, HoldsWorkspace: true, FollowsBase: true, NeedsCollected: true},
	{Step: Push, NeedsProfile: true, NeedsCollected: true},
	{Step: CleanUp, Irreversible: true},
	{Step: Sign, Irreversible: true},
	{Step: Deliver, Irreversible: true},
	{Step: Delivering, Irreversible: true},
}

func (s Step) index() int {
	return slices.IndexFunc(steps, func(spec StepSpec) bool { return spec.Step == s })
}

// Spec returns the step's row of the table.
func (s Step) Spec() StepSpec {
	if i := s.index(); i >= 0 {
		return steps[i]
	}
	return StepSpec{Step: s}
}

// Before reports whether a job comes to the step sooner than to another.
func (s Step) Before(other Step) bool { return s.index() < other.index() }

// Kind is the sort of work that was asked for.
type Kind string

// The kinds of job. CheckOnly proves a pull request's head and Undoing takes changes back: neither calls a model.
const (
	Fix       Kind = "fix"
	Enhance   Kind = "enhance"
	Coverage  Kind = "coverage"
	Security  Kind = "security"
	Review    Kind = "review"
	Asking    Kind = "ask"
	Reproduce Kind = "reproduce"
	CheckOnly Kind = "check"
	Undoing   Kind = "undo"
)

// KindSpec says what a kind of job does. Code asks it, and does not compare kinds.
type KindSpec struct {
	Kind Kind
	// Steps are the job's plan. Every plan has Push, since that is where a job waits for approval.
	Steps []Step
	// Changes is set if the job may push a change. Otherwise it only reads.
	Changes bool
	// NeedsPull is set if the job can be asked for only on a pull request.
	NeedsPull bool
	// Outcome is what a job that changes nothing produces.
	Outcome Outcome
	// ChecksOnly is set if all that the job publishes is the proof of a head that it found. It reads no request, gets
	// none of the agent's credentials, and has nothing for a person to approve.
	ChecksOnly bool
	// Reproduces has the agent write a test and no fix, which the checks run on the mainline and nobody pushes.
	Reproduces bool
	// ReadsDiff gives the agent the pull request's diff.
	ReadsDiff bool
	// SetupOptional lets the agent work in a repository whose set-up fails.
	SetupOptional bool
	// NeedsModel stops the job where the agent is not allowed. Other jobs run the catalog in its place.
	NeedsModel bool
	// NeedsReproduction refuses a submitted request that does not say how to see the fault.
	NeedsReproduction bool
	// MeasuresCoverage and RunsScanners add those measures, before and after, to the checks.
	MeasuresCoverage, RunsScanners bool
	// Sensitive is set if the change could give a vulnerability away.
	Sensitive bool
}

var changeSteps = []Step{Prepare, Agent, Collect, Check, Reviewing, Push, CleanUp, Sign, Deliver, Delivering}

// wordsSteps are the plan of a job whose whole result is what its agent says.
var wordsSteps = []Step{Prepare, Agent, Push, CleanUp, Deliver, Delivering}

// kinds says what each kind of job does.
var kinds = []KindSpec{
	{Kind: Fix, Steps: changeSteps, Changes: true, NeedsReproduction: true},
	{Kind: Enhance, Steps: changeSteps, Changes: true},
	{Kind: Coverage, Steps: changeSteps, Changes: true, MeasuresCoverage: true},
	{Kind: Security, Steps: changeSteps, Changes: true, RunsScanners: true, Sensitive: true},
	{Kind: Review, Steps: wordsSteps, Outcome: Reviewed, NeedsPull: true, ReadsDiff: true, SetupOptional: true, NeedsModel: true},
	{Kind: Asking, Steps: wordsSteps, Outcome: Answered, SetupOptional: true, NeedsModel: true},
	{
		Kind: Reproduce, Steps: []Step{Prepare, Agent, Collect, Check, Push, CleanUp, Sign, Deliver, Delivering},
		Outcome: Tried, Reproduces: true, NeedsModel: true,
	},
	{
		Kind: CheckOnly, Steps: []Step{Prepare, Check, Push, CleanUp, Sign, Deliver, Delivering},
		Outcome: Reported, NeedsPull: true, ChecksOnly: true,
	},
	{Kind: Undoing, Steps: []Step{Prepare, Revert, Collect, Check, Push, CleanUp, Sign, Deliver, Delivering}, Changes: true},
}

// Kinds returns every kind of job.
func Kinds() []Kind {
	var all []Kind
	for _, spec := range kinds {
		all = append(all, spec.Kind)
	}
	return all
}

// Spec returns the kind's row of the table. A kind that is yet to be chosen counts as a plain change.
func (k Kind) Spec() KindSpec {
	if i := slices.IndexFunc(kinds, func(spec KindSpec) bool { return spec.Kind == k }); i >= 0 {
		return kinds[i]
	}
	return KindSpec{Kind: k, Steps: changeSteps, Changes: true}
}

// Changes reports whether a job of this kind may push a change.
func (k Kind) Changes() bool { return k.Spec().Changes }

// HasAgent reports whether a job of this kind has an agent, which can be instructed and asked to mend its work.
func (k Kind) HasAgent() bool { return slices.Contains(k.Spec().Steps, Agent) }

// Plans reports whether a job of this kind can put a plan to people before it works.
func (k Kind) Plans() bool { return k.Changes() && k.HasAgent() }

// Answers reports whether a job of this kind is a question.
func (k Kind) Answers() bool { return k.Spec().Outcome == Answered }

// Reverts reports whether a job of this kind takes changes back, as its [Job.Undo] says.
func (k Kind) Reverts() bool { return slices.Contains(k.Spec().Steps, Revert) }

// next returns the step of the job's plan that follows the present one.
func (j *Job) next() Step {
	done := j.Step
	if done == Agent && j.NoAgent {
		done = Reviewing // the catalog's run left nothing to collect or to review, and was itself the check
	}
	for _, step := range j.Kind.Spec().Steps {
		if done.Before(step) && !j.Outcome.skips(step) {
			return step
		}
	}
	return Delivering
}

// Runnable reports whether the job has a step for a worker to do.
func (j *Job) Runnable() bool {
	return (j.State == Queued || j.State == Running) && j.Step != Delivering
}
