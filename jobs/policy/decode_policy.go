package policy

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/errand-bot/errand/sandbox/egress"
)

func (d *decoder) policy(root *value, p *Policy) {
	if root.kind == emptyKind {
		return
	}
	d.block(entry{key: "the file", line: root.line, value: root}, "commands: {test: {run: [make, test]}}", fields{
		"base": func(e entry) { p.Base = d.branch(e) },
		"question_timeout": func(e entry) {
			p.QuestionTimeout = d.duration(e, d.ceiling.MaxQuestionTimeout, operatorQuestionTimeout)
		},
		"profile":         func(e entry) { p.Profile = d.text(e, "fast") },
		"on_timeout":      func(e entry) { p.OnTimeout = choice(d, e, OnTimeoutAssume, OnTimeoutStop) },
		"image":           func(e entry) { p.Image = d.image(e) },
		"setup":           func(e entry) { p.Setup = d.setup(e) },
		"services":        func(e entry) { p.Services = d.services(e) },
		"commands":        func(e entry) { p.Commands = d.commands(e) },
		"test_files":      func(e entry) { p.TestFiles = d.globs(e) },
		"agent":           func(e entry) { d.agent(e, &p.Agent) },
		"gates":           func(e entry) { d.gates(e, &p.Gates) },
		"publish":         func(e entry) { p.Publish = choice(d, e, PublishAuto, PublishApprove) },
		"publish_logs":    func(e entry) { p.PublishLogs = d.boolean(e) },
		"protected_paths": func(e entry) { p.AddedProtectedPaths = d.globs(e) },
	})
}

func (d *decoder) branch(e entry) string {
	name := d.text(e, "dev")
	if strings.HasPrefix(name, "-") || plumbing.NewBranchReferenceName(name).Validate() != nil {
		d.fail(e.line, quote(name)+" cannot name a branch", "write it like base: dev")
	}
	return name
}

func (d *decoder) image(e entry) string {
	if len(d.ceiling.Images) == 0 {
		d.fail(e.line, "the operator offers no images to choose from", "remove this, or ask them to add one to sandbox.images")
		return ""
	}
	return choice(d, e, d.ceiling.Images...)
}

func (d *decoder) services(e entry) []Service {
	const example = "{run: [scripts/test-db], ready: [pg_isready]}"
	var services []Service
	for _, child := range d.named(e, "services: {db: "+example+"}") {
		s := Service{Name: child.key}
		d.block(child, child.key+": "+example, fields{
			"run":   func(e entry) { s.Run = d.arguments(e, false) },
			"ready": func(e entry) { s.Ready = d.arguments(e, false) },
			"env":   func(e entry) { s.Env = d.env(e) },
		})
		if s.Run == nil {
			d.fail(child.line, "the service "+s.Name+" has nothing to run", "add run: [program, argument]")
		}
		services = append(services, s)
	}
	return services
}

func (d *decoder) agent(e entry, agent *Agent) {
	d.block(e, "agent: {egress: [go], shell: false}", fields{
		"egress": func(e entry) { agent.Egress = d.egress(e) },
		"shell": func(e entry) {
			if agent.Shell = d.boolean(e); agent.Shell && !d.ceiling.Shell {
				d.fail(e.line, "the operator has turned the shell off", "remove this, or "+askOperator(operatorShell, "true"))
			}
		},
	})
}

func allGates() []Gate {
	return []Gate{GateAllowCreate, GateDeleteAfterRun, GateRequireVerifiedEgress, GateAllowAgent}
}

func (d *decoder) gates(e entry, gates *Gates) {
	known := fields{}
	for _, gate := range allGates() {
		safer := gate == GateDeleteAfterRun || gate == GateRequireVerifiedEgress
		known[string(gate)] = func(e entry) {
			asked, current := d.boolean(e), gates.field(gate)
			if asked != *current && asked != safer {
				problem := fmt.Sprintf("only the operator can set %s to %t", gate, asked)
				d.fail(e.line, problem, "remove this, or "+askOperator(operatorGates+"."+e.key, fmt.Sprint(asked)))
			}
			*current = asked
		}
	}
	d.block(e, "gates: {allow_agent: false}", known)
}

func closed() egress.Declaration { return egress.Declaration{Mode: egress.Closed} }

// egress reads "closed", "unrestricted" or a list of presets and hosts.
func (d *decoder) egress(e entry) egress.Declaration {
	declared := closed()
	switch mode := egress.Mode(e.value.text); mode {
	case egress.Closed:
	case egress.Unrestricted:
		declared.Mode = mode
	case egress.Allowlist:
		d.fail(e.line, "an allowlist needs its entries", "write it like egress: [go, example.com]")
	default:
		for _, item := range d.list(e, "[go, example.com]") {
			declared = d.egressEntry(item, declared)
		}
	}
	d.checkEgress(e.line, declared)
	return declared
}

func (d *decoder) egressEntry(item entry, declared egress.Declaration) egress.Declaration {
	const maxEntries = 200
	if len(declared.Hosts) >= maxEntries {
		d.fail(item.line, fmt.Sprintf("egress lists over %d hosts", maxEntries), "use patterns such as *.example.com")
		return declared
	}
	text := item.value.text
	wider, err := declared.With(text)
	if err != nil {
		problem, fix, _ := strings.Cut(err.Error(), ": ")
		d.fail(item.line, problem, fix)
		return declared
	}
	// A bare word is far more often a misspelt preset than a host.
	if len(wider.Hosts) > len(declared.Hosts) && !strings.ContainsAny(text, ".:") {
		fix := suggest(text, egress.Declaration{Presets: egress.Presets()}.Entries())
		d.fail(item.line, quote(text)+" is no preset, and a host needs a dot or a port", fix)
	}
	return wider
}

func (d *decoder) checkEgress(line int, declared egress.Declaration) {
	if excess := declared.Beyond(d.ceiling.Egress); len(excess) > 0 {
		problem := "the operator does not allow egress to " + strings.Join(excess, ", ")
		if declared.Mode == egress.Unrestricted {
			problem = "the operator does not allow unrestricted egress"
		}
		d.fail(line, problem, "remove it, or "+d.ceiling.egressFix(declared))
	}
}
