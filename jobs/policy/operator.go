package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox/egress"
)

// The keys of the operator's file that fill a Ceiling.
const (
	operatorEgressMode      = "egress.max_mode"
	operatorEgressPresets   = "egress.presets"
	operatorEgressHosts     = "egress.hosts"
	operatorCommandTimeout  = "limits.check_time"
	operatorQuestionTimeout = "limits.max_question_timeout"
	operatorShell           = "shell"
	operatorGates           = "gates"
)

func operatorFix(steps ...string) string {
	return "ask the operator to " + strings.Join(steps, " and ") + " in the server's errand.yml"
}

func askOperator(key, value string) string { return operatorFix("set " + key + ": " + value) }

func secretFix(secret, command string) string {
	return operatorFix(fmt.Sprintf("list this repository and %s under secrets.%s", command, secret))
}

// egressFix names the operator's lines that would bring a declaration inside the ceiling. It is empty if it is inside.
func (c Ceiling) egressFix(declared egress.Declaration) string {
	excess := declared.Beyond(c.Egress)
	if len(excess) == 0 {
		return ""
	}
	if declared.Mode == egress.Unrestricted {
		return askOperator(operatorEgressMode, string(egress.Unrestricted))
	}
	var steps, presets, hosts []string
	if c.Egress.IsClosed() {
		steps = append(steps, "set "+operatorEgressMode+": "+string(egress.Allowlist))
	}
	for _, entry := range excess {
		if slices.Contains(declared.Presets, entry) {
			presets = append(presets, entry)
		} else {
			hosts = append(hosts, entry)
		}
	}
	if len(presets) > 0 {
		steps = append(steps, "add "+flowList(presets)+" to "+operatorEgressPresets)
	}
	if len(hosts) > 0 {
		steps = append(steps, "add "+flowList(hosts)+" to "+operatorEgressHosts)
	}
	return operatorFix(steps...)
}
