package message

import "strings"

// At a terminal the reader is the operator, and there is no server to restart and no issue to open.
var toTheOperator = strings.NewReplacer(
	"The operator should", "You should", "the operator should", "you should", "the operator can", "you can",
	"have the operator ", "", ", and restart Errand", "", "a new issue", "a new run",
)

// LocalAdvice returns the advice of the job's stop, for a person who runs Errand in a terminal.
func (v jobView) LocalAdvice() string { return toTheOperator.Replace(v.Stop.Advice) }
