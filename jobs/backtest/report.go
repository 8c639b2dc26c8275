package backtest

import (
	"math"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Report is what a backtest found. Its JSON is a promise.
type Report struct {
	Repository string `json:"repository"`
	// Commits are in the order in which they were named, or else the newest first.
	Commits []Commit `json:"commits"`
	Proven  int      `json:"proven"`
	Ready   int      `json:"ready"`
	Seconds float64  `json:"seconds"`
	// Agent is set if one took part.
	Agent *Score `json:"agent,omitempty"`
}

// Commit is what came of one commit: of its own change, or of the agent's where it has an Attempt.
type Commit struct {
	Commit  string        `json:"commit"`
	Subject string        `json:"subject"`
	Verdict proof.Verdict `json:"verdict"`
	Ready   bool          `json:"ready"`
	Reason  string        `json:"reason"`
	Seconds float64       `json:"seconds"`
	// Job has the whole log, and the proof.
	Job    string `json:"job"`
	Recipe Recipe `json:"recipe"`
	// Runs counts the runs of commands, and Proving names the tests that prove the change.
	Runs      int             `json:"runs"`
	Proving   []string        `json:"proving_tests,omitempty"`
	Concerns  []proof.Concern `json:"concerns,omitempty"`
	NotProved []string        `json:"not_proved,omitempty"`
	Failures  []Failure       `json:"failures,omitempty"`
	// InFull is what the checks gave with nothing narrowed, if that was asked for.
	InFull *job.SecondVerdict `json:"in_full,omitempty"`
	// Advice says what to change.
	Advice []string `json:"advice,omitempty"`

	*Attempt
	// Skipped says why the commit is no task for an agent.
	Skipped string `json:"skipped,omitempty"`
}

// DiffersInFull reports whether narrowing changed the verdict, or whether the change would open ready.
func (c Commit) DiffersInFull() bool {
	return c.InFull != nil && (c.InFull.Verdict != c.Verdict || c.InFull.Ready != c.Ready)
}

// Recipe is how the repository was set up and checked.
type Recipe struct {
	Setup      []Step            `json:"setup,omitempty"`
	Services   []Step            `json:"services,omitempty"`
	Commands   []Step            `json:"commands,omitempty"`
	Toolchains []proof.Toolchain `json:"toolchains,omitempty"`
}

// Step is one command of a recipe.
type Step struct {
	Name string            `json:"name"`
	Run  []string          `json:"run"`
	Dir  string            `json:"dir,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// Origin says where it came from.
	Origin string `json:"origin,omitempty"`
}

// Failure is a run that should have passed.
type Failure struct {
	Command string       `json:"command"`
	Way     proof.Way    `json:"way"`
	Args    []string     `json:"args"`
	Status  proof.Status `json:"status"`
	Detail  string       `json:"detail,omitempty"`
	// Tail is the end of its output.
	Tail string `json:"tail,omitempty"`
}

// Attempt is how an agent did at a commit's task.
type Attempt struct {
	// Solved is set if the agent's work passes every test that the commit's does. Failing has the first of the others.
	Solved  bool     `json:"solved"`
	Failing []string `json:"failing_tests,omitempty"`
	Model   string   `json:"model,omitempty"`
	Turns   int      `json:"turns"`
	CostUSD float64  `json:"cost_usd"`
	// Unpriced is set if the model's price is not known, so that the cost is an estimate or leaves turns out.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Score sums up an agent's attempts.
type Score struct {
	Tasks         int     `json:"tasks"`
	Solved        int     `json:"solved"`
	SolvedPercent float64 `json:"solved_percent"`
	// CostUSD is that of all the tasks. CostPerSolvedUSD divides it by those solved, and is null if there are none.
	CostUSD          float64  `json:"cost_usd"`
	CostPerSolvedUSD *float64 `json:"cost_per_solved_usd"`
	Unpriced         bool     `json:"unpriced,omitempty"`
	// Proven counts the attempts with that verdict, and ProvenWrong those of them that did not solve their task.
	Proven      int `json:"proven"`
	ProvenWrong int `json:"proven_wrong"`
}

// Outcome puts what came of the commit in a few words.
func (c Commit) Outcome() string {
	outcome := string(c.Verdict)
	if !c.Ready {
		outcome += ", a draft"
	}
	switch {
	case c.Skipped != "":
		return "no task"
	case c.Attempt == nil:
		return outcome
	case c.Solved:
		return "solved, " + outcome
	}
	return "not solved, " + outcome
}

func newReport(options Options, commits []Commit, took time.Duration) *Report {
	report := &Report{Repository: options.Name, Commits: append([]Commit{}, commits...), Seconds: seconds(took)}
	for _, c := range commits {
		if c.Verdict == proof.Proven {
			report.Proven++
		}
		if c.Ready {
			report.Ready++
		}
	}
	if options.Agent {
		report.Agent = score(commits)
	}
	return report
}

func score(commits []Commit) *Score {
	s := &Score{}
	for _, c := range commits {
		if c.Attempt == nil {
			continue
		}
		s.Tasks++
		s.CostUSD += c.CostUSD
		s.Unpriced = s.Unpriced || c.Unpriced
		if c.Solved {
			s.Solved++
		}
		if c.Verdict == proof.Proven {
			s.Proven++
		}
		if c.Verdict == proof.Proven && !c.Solved {
			s.ProvenWrong++
		}
	}
	if s.Solved > 0 {
		s.SolvedPercent = math.Round(1000*float64(s.Solved)/float64(s.Tasks)) / 10
		s.CostPerSolvedUSD = new(s.CostUSD / float64(s.Solved))
	}
	return s
}

func seconds(took time.Duration) float64 { return float64(took.Milliseconds()) / 1000 }
