package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

const setupName = "setup"

func (d *decoder) setup(e entry) []Command {
	steps := []*value{e.value}
	if e.value.kind == listKind {
		steps = e.value.items
	}
	setup := []Command{}
	for _, step := range steps {
		c := Command{Name: setupName, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Required: true}
		known := d.processFields(&c)
		known["run"] = func(e entry) { c.Run = d.arguments(e, false) }
		d.block(entry{key: setupName, line: step.line, value: step}, "setup: {run: [npm, ci], egress: [npm]}", known)
		if c.Run == nil {
			d.fail(step.line, "setup has nothing to run", "add run: [program, argument], or write setup: [] for none")
		}
		setup = append(setup, c)
	}
	numberSetup(setup)
	return setup
}

func numberSetup(setup []Command) {
	for i := range setup {
		if setup[i].Name = setupName; len(setup) > 1 {
			setup[i].Name = fmt.Sprintf("%s-%d", setupName, i+1)
		}
	}
}

var reservedName = regexp.MustCompile(`^setup(-[0-9]+)?$`)

func (d *decoder) commands(e entry) []Command {
	commands := []Command{}
	for _, child := range d.named(e, "commands: {test: {run: [make, test]}}") {
		if reservedName.MatchString(child.key) {
			d.fail(child.line, child.key+" cannot name a command", "move it to the top level as setup, or rename it")
		}
		if slices.ContainsFunc(child.value.entries, func(e entry) bool { return e.key == "use" }) {
			commands = append(commands, d.builtIn(child))
		} else {
			commands = append(commands, d.command(child))
		}
	}
	return commands
}

// processFields are the keys that set-up and catalog commands share.
func (d *decoder) processFields(c *Command) fields {
	return fields{
		"dir": func(e entry) {
			if dir := d.relativePath(e); dir != "." {
				c.Dir = dir
			}
		},
		"env":      func(e entry) { c.Env = d.env(e) },
		"timeout":  func(e entry) { c.Timeout = d.duration(e, d.ceiling.CommandTimeout, operatorCommandTimeout) },
		"egress":   func(e entry) { c.Egress = d.egress(e) },
		"reads":    func(e entry) { c.Reads = d.globs(e) },
		"requires": func(e entry) { c.Requires = d.requires(e, c.Name) },
	}
}

// checkFields are the keys that say when, and whether, a command counts as a check.
func (d *decoder) checkFields(c *Command) fields {
	return fields{
		"when":     func(e entry) { c.When = d.globs(e) },
		"check":    func(e entry) { c.Check = d.boolean(e) },
		"required": func(e entry) { c.Required = d.boolean(e) },
	}
}

func (d *decoder) command(e entry) Command {
	c := Command{Name: e.key, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Check: true, Required: true}
	known := fields{
		"run":    func(e entry) { c.Run = d.arguments(e, true) },
		"use":    func(entry) {}, // read by builtIn; listed so that a misspelling finds it
		"writes": func(e entry) { c.Writes = d.globs(e) },
		"report": func(e entry) {
			c.Report = choice(d, e, FormatGoTest, FormatCargoTest, FormatJUnit, FormatTAP, FormatSARIF)
		},
		"report_file": func(e entry) { c.ReportFile = d.outputPath(e) },
		"coverage":    func(e entry) { c.Coverage = d.coverage(e) },
	}
	maps.Copy(known, d.processFields(&c))
	maps.Copy(known, d.checkFields(&c))
	d.block(e, e.key+": {run: [make, test]}", known)
	switch {
	case c.Run == nil:
		d.fail(e.line, c.Name+" has nothing to run", "add run: [program, argument]")
	case c.ReportFile != "" && c.Report == "":
		d.fail(e.line, c.Name+" has a report_file but no format", "add report: junit, or the format that it writes")
	case c.Check && len(c.When) == 0 && slices.Contains(c.Run, onePath):
		d.fail(e.line, c.Name+" would have no "+onePath+" as a check", "add when with the files it takes, or check: false")
	}
	return c
}

func (d *decoder) builtIn(e entry) Command {
	c := bicepCommand()
	c.Name, c.Timeout = e.key, min(c.Timeout, d.ceiling.CommandTimeout)
	known, process := d.checkFields(&c), d.processFields(&c)
	known["timeout"], known["requires"] = process["timeout"], process["requires"]
	known["use"] = func(entry) {}
	known["egress"] = func(e entry) {
		if e.value.text != closed().String() {
			d.fail(e.line, "the hosts of a built-in entry are fixed", "remove egress, or write egress: closed")
		}
		c.Egress = closed()
	}
	for _, child := range e.value.entries {
		if child.key == "use" {
			choice(d, child, bicepValidate)
		}
	}
	d.block(e, e.key+": {use: "+bicepValidate+"}", known)
	d.checkEgress(e.line, c.Egress)
	return c
}

func (d *decoder) coverage(e entry) *Coverage {
	const example = "coverage: {format: lcov, file: coverage/lcov.info}"
	var c Coverage
	d.block(e, example, fields{
		"format": func(e entry) { c.Format = choice(d, e, CoverageGo, CoverageLCOV, CoverageCobertura) },
		"file":   func(e entry) { c.File = d.outputPath(e) },
	})
	if c.Format == "" || c.File == "" {
		d.fail(e.line, "coverage needs a format and a file", "write it like "+example)
	}
	return &c
}

func (d *decoder) requires(e entry, command string) Requires {
	var gateNames []string
	for _, gate := range allGates() {
		gateNames = append(gateNames, string(gate))
	}
	var r Requires
	for _, item := range d.list(e, "[require_verified_egress, API_TOKEN]") {
		name := item.value.text
		_, nearGate := nearest(name, gateNames)
		switch {
		case slices.Contains(gateNames, name):
			r.Gates = append(r.Gates, Gate(name))
		case slices.Contains(d.ceiling.Secrets[command], name):
			r.Secrets = append(r.Secrets, name)
		case nearGate || !variableName.MatchString(name):
			d.fail(item.line, quote(name)+" is neither a gate nor a secret's name", suggest(name, gateNames))
		default:
			problem := fmt.Sprintf("the operator has not granted the secret %s to %s", name, command)
			d.fail(item.line, problem, "remove it, or "+secretFix(name, command))
		}
	}
	return r
}

func (d *decoder) arguments(e entry, takesPaths bool) []string {
	if e.value.kind == textKind {
		d.fail(e.line, e.key+" must be a list, as no shell reads it", "write "+e.key+": "+asList(e.value.text))
	}
	if !d.is(e, listKind, e.key+": [make, test]") {
		return nil
	}
	var args []string
	for _, item := range e.value.items {
		// Without quotes, YAML reads {path} as a block with one empty key.
		if len(item.entries) == 1 && item.entries[0].value.kind == emptyKind {
			if arg := "{" + item.entries[0].key + "}"; arg == onePath || arg == allPaths {
				args = append(args, arg)
				continue
			}
		}
		args = append(args, d.literal(item, "each item of "+e.key))
	}
	switch {
	case len(args) == 0 || args[0] == "":
		d.fail(e.line, e.key+" names no program", "write it like "+e.key+": [make, test]")
	case len(args) == 1 && strings.ContainsAny(args[0], " \t\n"):
		d.fail(e.line, e.key+" needs commas between its arguments", "write "+e.key+": "+asList(args[0]))
	default:
		d.checkSubstitutions(e, args, takesPaths)
	}
	return args
}

var (
	substitution = regexp.MustCompile(`(^|[^$])\{paths?\}`) // ${path} is a shell's own variable
	scriptFlag   = regexp.MustCompile(`^-[a-z]*c$`)
	plainWords   = regexp.MustCompile(`^[A-Za-z0-9_./][A-Za-z0-9_./-]*( [A-Za-z0-9_./=-]+)*$`)
)

func (d *decoder) checkSubstitutions(e entry, args []string, takesPaths bool) {
	isShell := slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, path.Base(args[0]))
	for i, arg := range args {
		switch {
		case !substitution.MatchString(arg):
		case !takesPaths:
			d.fail(e.line, "nothing here gives paths to "+quote(arg), "use it only in an entry under commands")
		case arg != onePath && arg != allPaths:
			d.fail(e.line, quote(arg)+" has a substitution inside it", `make "{path}" or "{paths}" a whole argument`)
		case i == 0 || isShell && scriptFlag.MatchString(args[i-1]):
			d.fail(e.line, arg+" would be run as a program", "pass it to a fixed program as an argument")
		}
	}
	if slices.Contains(args, onePath) && slices.Contains(args, allPaths) {
		d.fail(e.line, e.key+" has both {path} and {paths}", "keep only one of the two")
	}
}

// asList rewrites a command line as the list that its writer meant.
func asList(line string) string {
	if line = strings.TrimSpace(line); plainWords.MatchString(line) && len(line) <= 200 {
		return "[" + strings.Join(strings.Fields(line), ", ") + "]"
	}
	return "[sh, -c, " + quote(line) + "]"
}
