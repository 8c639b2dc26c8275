package engine

import "errors"

// The reasons for which a launch is ended, other than failures.
var (
	errOutcome  = errors.New("the agent has an outcome")
	errNewInput = errors.New("there is a new input for the agent")
	errTryAgain = errors.New("the program gave up on a failure that may pass")
)

// Error is a failure of the program, or of its set-up, that people can be told about.
type Error struct {
	// What and Advice are sentences of Errand's own.
	What, Advice string
	// Output is the end of what the program printed. It is untrusted text.
	Output string
}

func (e *Error) Error() string { return e.What }
