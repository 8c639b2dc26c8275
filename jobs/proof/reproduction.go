package proof

// Reproduction is what a test that was written for a bug showed. The statement's head is the base with that test, and
// is on no branch.
type Reproduction struct {
	Result Showing `json:"result"`
	// Patch adds the test to the base. It is absent if the agent wrote none.
	Patch string `json:"patch,omitempty"`
	// Command ran it. Tests names those that decided the result, and is absent where the command has only an exit code.
	Command string   `json:"command,omitempty"`
	Tests   []string `json:"tests,omitempty"`
	// Failure is what the first of them said.
	Failure string `json:"failure,omitempty"`
	// Bisection is absent unless the bug was reproduced, and the request names an earlier version.
	Bisection *Bisection `json:"bisection,omitempty"`
}

// Bisection is a search of the history for the commit at which a test began to fail.
type Bisection struct {
	// Good is the version of the request's at which the test passed. It is absent if there was none.
	Good string `json:"good,omitempty"`
	// FirstBad is the commit at which it fails, though it passes on each of its parents. Subject is that commit's.
	FirstBad string `json:"firstBad,omitempty"`
	Subject  string `json:"subject,omitempty"`
	// Detail says why no such commit was found.
	Detail string `json:"detail,omitempty"`
	// Steps are in the order in which they ran.
	Steps []Step `json:"steps"`
}

// Step is the test's result on one commit.
type Step struct {
	Commit string `json:"commit"`
	Status Status `json:"status"`
}
