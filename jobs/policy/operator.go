package policy

import (
	"fmt"
	"slices"

	"github.com/errand-bot/errand/sandbox/egress"
)

// The keys of the operator's file that fill a Ceiling.
const (
	operatorEgressMode      = "egress.mode"
	operatorEgressAllow     = "egress.allow"
	operatorCommandTimeout  = "limits.check_timeout"
	operatorQuestionTimeout = "limits.max_question_timeout"
	operatorShell           = "agent.shell"
	operatorGates           = "gates"
)

func askOperator(key, value string) string {
	return fmt.Sprintf("ask the operator to set %s: %s in the server's errand.yml", key, value)
}

// EgressFix names the operator's line that would bring a declaration inside the ceiling.
func (c Ceiling) EgressFix(declared egress.Declaration) string {
	if declared.Mode == egress.Unrestricted || c.Egress.IsClosed() {
		return askOperator(operatorEgressMode, string(declared.Mode))
	}
	return fmt.Sprintf("ask the operator to add %s to %s in the server's errand.yml",
		flowList(slices.Clone(declared.Beyond(c.Egress))), operatorEgressAllow)
}

func secretFix(secret, command string) string {
	return fmt.Sprintf("ask the operator to grant %s to %s under secrets in the server's errand.yml", secret, command)
}
