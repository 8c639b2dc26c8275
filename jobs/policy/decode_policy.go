package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/errand-bot/errand/jobs/yamlfile"
	"github.com/errand-bot/errand/sandbox/egress"
)

func (d *decoder) policy(root *yamlfile.Value, p *Policy) {
	if root.Kind == yamlfile.Empty {
		return
	}
	d.block(yamlfile.Entry{Key: "the file", Line: root.Line, Value: root}, "commands: {test: {run: [make, test]}}", fields{
		"base": func(e yamlfile.Entry) { p.Base = d.branch(e) },
		"question_timeout": func(e yamlfile.Entry) {
			p.QuestionTimeout = d.duration(e, d.ceiling.MaxQuestionTimeout, operatorQuestionTimeout)
		},
		"profile":         func(e yamlfile.Entry) { p.Profile = d.text(e, "fast") },
		"on_timeout":      func(e yamlfile.Entry) { p.OnTimeout = choice(d, e, OnTimeoutAssume, OnTimeoutStop) },
		"image":           func(e yamlfile.Entry) { p.Image = d.image(e) },
		"setup":           func(e yamlfile.Entry) { p.Setup = d.setup(e) },
		"services":        func(e yamlfile.Entry) { p.Services = d.services(e) },
		"commands":        func(e yamlfile.Entry) { p.Commands = d.commands(e) },
		"test_files":      func(e yamlfile.Entry) { p.TestFiles = d.globs(e) },
		"agent":           func(e yamlfile.Entry) { d.agent(e, &p.Agent) },
		"gates":           func(e yamlfile.Entry) { d.gates(e, &p.Gates) },
		"publish":         func(e yamlfile.Entry) { p.Publish = choice(d, e, PublishAuto, PublishApprove) },
		"publish_logs":    func(e yamlfile.Entry) { p.PublishLogs = d.boolean(e) },
		"protected_paths": func(e yamlfile.Entry) { p.AddedProtectedPaths = d.globs(e) },
	})
}

func (d *decoder) branch(e yamlfile.Entry) string {
	name := d.text(e, "dev")
	if strings.HasPrefix(name, "-") || plumbing.NewBranchReferenceName(name).Validate() != nil {
		d.fail(e.Line, quote(name)+" cannot name a branch", "write it like base: dev")
	}
	return name
}

func (d *decoder) image(e yamlfile.Entry) string {
	if len(d.ceiling.Images) == 0 {
		d.fail(e.Line, "the operator offers no images to choose from", "remove this, or ask them to add one to sandbox.images")
		return ""
	}
	return choice(d, e, d.ceiling.Images...)
}

func (d *decoder) services(e yamlfile.Entry) []Service {
	const example = "{run: [scripts/test-db], ready: [pg_isready]}"
	var services []Service
	for _, child := range d.named(e, "services: {db: "+example+"}") {
		s := Service{Name: child.Key}
		d.block(child, child.Key+": "+example, fields{
			"run":   func(e yamlfile.Entry) { s.Run = d.arguments(e, false) },
			"ready": func(e yamlfile.Entry) { s.Ready = d.arguments(e, false) },
			"env":   func(e yamlfile.Entry) { s.Env = d.env(e) },
		})
		if s.Run == nil {
			d.fail(child.Line, "the service "+s.Name+" has nothing to run", "add run: [program, argument]")
		}
		services = append(services, s)
	}
	return services
}

func (d *decoder) agent(e yamlfile.Entry, agent *Agent) {
	d.block(e, "agent: {egress: [go], shell: false}", fields{
		"egress": func(e yamlfile.Entry) { agent.Egress = d.egress(e) },
		"shell": func(e yamlfile.Entry) {
			agent.Shell = d.boolean(e)
			if agent.Shell && !d.ceiling.Shell {
				d.fail(e.Line, "the operator has turned the shell off", "remove this, or "+askOperator(operatorShell, "true"))
			}
		},
	})
}

func allGates() []Gate {
	return []Gate{GateAllowCreate, GateDeleteAfterRun, GateRequireVerifiedEgress, GateAllowAgent}
}

func (d *decoder) gates(e yamlfile.Entry, gates *Gates) {
	known := fields{}
	for _, gate := range allGates() {
		safer := gate == GateDeleteAfterRun || gate == GateRequireVerifiedEgress
		known[string(gate)] = func(e yamlfile.Entry) {
			asked, current := d.boolean(e), gates.field(gate)
			if asked != *current && asked != safer {
				problem := fmt.Sprintf("only the operator can set %s to %t", gate, asked)
				d.fail(e.Line, problem, "remove this, or "+askOperator(operatorGates+"."+e.Key, fmt.Sprint(asked)))
			}
			*current = asked
		}
	}
	d.block(e, "gates: {allow_agent: false}", known)
}

func closed() egress.Declaration { return egress.Declaration{Mode: egress.Closed} }

// egress reads "closed", "unrestricted" or a list of presets and hosts.
func (d *decoder) egress(e yamlfile.Entry) egress.Declaration {
	declared := closed()
	switch mode := egress.Mode(e.Value.Text); mode {
	case egress.Closed:
	case egress.Unrestricted:
		declared.Mode = mode
	case egress.Allowlist:
		d.fail(e.Line, "an allowlist needs its entries", "write it like egress: [go, example.com]")
	default:
		for _, item := range d.list(e, "[go, example.com]") {
			declared = d.egressEntry(item, declared)
		}
	}
	d.checkEgress(e.Line, declared)
	return declared
}

func (d *decoder) egressEntry(item yamlfile.Entry, declared egress.Declaration) egress.Declaration {
	const maxEntries = 200
	if len(declared.Hosts) >= maxEntries {
		d.fail(item.Line, fmt.Sprintf("egress lists over %d hosts", maxEntries), "use patterns such as *.example.com")
		return declared
	}
	text := item.Value.Text
	if slices.Contains(d.ecosystems.Presets, text) {
		return declared.WithPresets(text)
	}
	wider, err := declared.With(text)
	if err != nil {
		problem, fix, _ := strings.Cut(err.Error(), ": ")
		d.fail(item.Line, problem, fix)
		return declared
	}
	// A bare word is far more often a misspelt preset than a host.
	if len(wider.Hosts) > len(declared.Hosts) && !strings.ContainsAny(text, ".:") {
		d.fail(item.Line, quote(text)+" is no preset, and a host needs a dot or a port", suggest(text, d.ecosystems.Presets))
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
