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
	d.block(yamlfile.Entry{Key: "the file", Line: root.Line, Value: root}, "commands: {test: make test}", d.policyFields(p))
}

func (d *decoder) policyFields(p *Policy) fields {
	step := blockOf(d.stepFields(&Command{}), "run")
	step = shape{"anyOf": []shape{lineShape, step}}
	setup := shape{"anyOf": []shape{step, ofType("array").with("items", step)}}
	runOrUse := []shape{{"required": []string{"run"}}, {"required": []string{"use"}}}
	services := mapOf(entryName, blockOf(d.serviceFields(&Service{})).with("oneOf", runOrUse))
	command := shape{"anyOf": []shape{runShape, blockOf(d.commandFields(&Command{})).with("oneOf", runOrUse)}}
	addCommands := func(e yamlfile.Entry) { p.Commands = d.commands(e, p.Commands) }
	addTest := func(e yamlfile.Entry) {
		addCommands(yamlfile.Entry{Value: &yamlfile.Value{Kind: yamlfile.Map, Entries: []yamlfile.Entry{e}}})
	}
	return fields{
		"base":    {textShape, "The branch that pull requests target", into(&p.Base, d.branch)},
		"profile": {textShape, "One of the operator's profiles", into(&p.Profile, d.profile)},
		"image":   {textShape, "The name of one of the operator's sandbox.images", into(&p.Image, d.image)},
		"question_timeout": {durationShape, "How long a question waits, such as 30m, 24h or 3d", func(e yamlfile.Entry) {
			p.QuestionTimeout = d.duration(e, d.ceiling.MaxQuestionTimeout, operatorQuestionTimeout)
		}},
		"on_timeout": oneOf(d, &p.OnTimeout, "What a job does when nobody answers", OnTimeoutAssume, OnTimeoutStop),
		"toolchains": d.toolchainsField(p),
		"setup":      {setup, "Run in every fresh sandbox. Detected if left out", into(&p.Setup, d.setup)},
		"services":   {services, "Servers started afresh on each sandbox's loopback", into(&p.Services, d.services)},
		"commands":   {mapOf(entryName, command), "The catalog, in order. Detected if left out", addCommands},
		"test":       {command, "Short for the entry test under commands", addTest},
		"reviewers":  {textsShape, "People and ORG/TEAM teams to ask for a review of each new pull request", into(&p.Reviewers, d.reviewers)},
		"labels":     {textsShape, "Labels for each new pull request", into(&p.Labels, d.labels)},
		"sign_off": {switchShape, "Whether commits get a DCO sign-off. Left out, they follow the agent and the history", func(e yamlfile.Entry) {
			p.SignOff = new(d.boolean(e))
		}},
		"test_files":   {textsShape, "Globs of tests and their data", into(&p.TestFiles, d.globs)},
		"agent":        d.inner("What the agent may do", "agent: {egress: [go], shell: false}", d.agentFields(&p.Agent)),
		"gates":        d.inner("Switches that commands can require", "gates: {allow_agent: false}", d.gateFields(&p.Gates)),
		"require_plan": {switchShape, "Post a plan and wait for /errand continue before any new pull request", into(&p.RequirePlan, d.boolean)},
		"publish":      oneOf(d, &p.Publish, "approve waits for /errand continue before a push", PublishAuto, PublishApprove),
		"publish_logs": {switchShape, "Publish logs in full where they would be published as hashes", into(&p.PublishLogs, d.boolean)},
		"protected_paths": {textsShape, "Globs that a change may not touch", func(e yamlfile.Entry) {
			p.AddedProtectedPaths = append(p.AddedProtectedPaths, d.globs(e)...)
		}},
		automationsKey: d.automationsField(p),
		maxOpenKey:     d.maxOpenField(p),
	}
}

func (d *decoder) branch(e yamlfile.Entry) string {
	name := d.text(e, "dev")
	if strings.HasPrefix(name, "-") || plumbing.NewBranchReferenceName(name).Validate() != nil {
		d.fail(e.Line, quote(name)+" cannot name a branch", "write it like base: dev")
	}
	return name
}

func (d *decoder) profile(e yamlfile.Entry) string {
	name := d.text(e, "fast")
	if d.ceiling.Profiles != nil && !slices.Contains(d.ceiling.Profiles, name) {
		d.fail(e.Line, "the operator has no profile "+quote(name), suggest(name, d.ceiling.Profiles))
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
	services := []Service{}
	for _, child := range d.named(e, "services: {db: "+example+"}") {
		s := Service{Name: child.Key}
		faulty := d.block(child, child.Key+": "+example, d.serviceFields(&s))
		d.checkService(child.Line, s, faulty)
		services = append(services, s)
	}
	return services
}

func (d *decoder) serviceFields(s *Service) fields {
	return fields{
		"use":     oneOf(d, &s.Use, "A stock service, in place of run", Postgres, MySQL, Redis),
		"version": {textShape, "The stock service's version or range", into(&s.Version, d.version)},
		"port":    {textShape, "The stock service's port, if not its usual one", into(&s.Port, d.port)},
		"run":     d.runField(&s.Run, false),
		"ready":   {runShape, "Repeated until it exits 0", d.runField(&s.Ready, false).read},
		"env":     {envShape, "Variables", into(&s.Env, d.env)},
	}
}

func (d *decoder) agentFields(agent *Agent) fields {
	return fields{
		"egress": d.egressField(&agent.Egress),
		"shell": {switchShape, "With false, the agent has only the catalog and the file tools", func(e yamlfile.Entry) {
			agent.Shell = d.boolean(e)
			if agent.Shell && !d.ceiling.Shell {
				d.fail(e.Line, "the operator has turned the shell off", "remove this, or "+askOperator(operatorShell, "true"))
			}
		}},
	}
}

func allGates() []Gate {
	return []Gate{GateAllowCreate, GateDeleteAfterRun, GateRequireVerifiedEgress, GateAllowAgent}
}

func (d *decoder) gateFields(gates *Gates) fields {
	known := fields{}
	for _, gate := range allGates() {
		safer := gate == GateDeleteAfterRun || gate == GateRequireVerifiedEgress
		known[string(gate)] = field{switchShape, fmt.Sprintf("A repository may only set it to %t", safer), func(e yamlfile.Entry) {
			asked, current := d.boolean(e), gates.field(gate)
			if asked != *current && asked != safer {
				problem := fmt.Sprintf("only the operator can set %s to %t", gate, asked)
				d.fail(e.Line, problem, "remove this, or "+askOperator(operatorGates+"."+e.Key, fmt.Sprint(asked)))
			}
			*current = asked
		}}
	}
	return known
}

func closed() egress.Declaration { return egress.Declaration{Mode: egress.Closed} }

func (d *decoder) egressField(target *egress.Declaration) field {
	about := "closed, unrestricted, or a list of presets (" + strings.Join(d.ecosystems.Presets, ", ") + ") and hosts"
	return field{textsShape, about, into(target, d.egress)}
}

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
		return declared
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
