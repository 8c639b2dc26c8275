package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/spelling"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

const setupName = "setup"

func (d *decoder) setup(e yamlfile.Entry) []Command {
	steps := []*yamlfile.Value{e.Value}
	if e.Value.Kind == yamlfile.List {
		steps = e.Value.Items
	}
	setup := []Command{}
	for _, step := range steps {
		c := Command{Name: setupName, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Required: true}
		known := d.processFields(&c)
		known["run"] = func(e yamlfile.Entry) { c.Run = d.arguments(e, false) }
		d.block(yamlfile.Entry{Key: setupName, Line: step.Line, Value: step}, "setup: {run: [npm, ci], egress: [npm]}", known)
		if c.Run == nil {
			d.fail(step.Line, "setup has nothing to run", "add run: [program, argument], or write setup: [] for none")
		}
		setup = append(setup, c)
	}
	numberSetup(setup)
	return setup
}

func numberSetup(setup []Command) {
	for i := range setup {
		setup[i].Name = setupName
		if len(setup) > 1 {
			setup[i].Name = fmt.Sprintf("%s-%d", setupName, i+1)
		}
	}
}

var reservedName = regexp.MustCompile(`^setup(-[0-9]+)?$`)

func (d *decoder) commands(e yamlfile.Entry) []Command {
	commands := []Command{}
	for _, child := range d.named(e, "commands: {test: {run: [make, test]}}") {
		if reservedName.MatchString(child.Key) {
			d.fail(child.Line, child.Key+" cannot name a command", "move it to the top level as setup, or rename it")
		}
		if slices.ContainsFunc(child.Value.Entries, func(e yamlfile.Entry) bool { return e.Key == "use" }) {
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
		"dir": func(e yamlfile.Entry) {
			if dir := d.relativePath(e); dir != "." {
				c.Dir = dir
			}
		},
		"env":      func(e yamlfile.Entry) { c.Env = d.env(e) },
		"timeout":  func(e yamlfile.Entry) { c.Timeout = d.duration(e, d.ceiling.CommandTimeout, operatorCommandTimeout) },
		"egress":   func(e yamlfile.Entry) { c.Egress = d.egress(e) },
		"reads":    func(e yamlfile.Entry) { c.Reads = d.globs(e) },
		"requires": func(e yamlfile.Entry) { c.Requires = d.requires(e, c.Name) },
	}
}

// checkFields are the keys that say when, and whether, a command counts as a check.
func (d *decoder) checkFields(c *Command) fields {
	return fields{
		"when":     func(e yamlfile.Entry) { c.When = d.globs(e) },
		"check":    func(e yamlfile.Entry) { c.Check = d.boolean(e) },
		"required": func(e yamlfile.Entry) { c.Required = d.boolean(e) },
	}
}

func (d *decoder) command(e yamlfile.Entry) Command {
	c := Command{Name: e.Key, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Check: true, Required: true}
	known := fields{
		"run":    func(e yamlfile.Entry) { c.Run = d.arguments(e, true) },
		"use":    func(yamlfile.Entry) {}, // read by builtIn; listed so that a misspelling finds it
		"writes": func(e yamlfile.Entry) { c.Writes = d.globs(e) },
		"report": func(e yamlfile.Entry) {
			c.Report = choice(d, e, slices.Concat(d.ecosystems.Formats, []Format{FormatJUnit, FormatTAP, FormatSARIF})...)
		},
		"report_file": func(e yamlfile.Entry) { c.ReportFile = d.outputPath(e) },
		"coverage":    func(e yamlfile.Entry) { c.Coverage = d.coverage(e) },
	}
	maps.Copy(known, d.processFields(&c))
	maps.Copy(known, d.checkFields(&c))
	d.block(e, e.Key+": {run: [make, test]}", known)
	switch {
	case c.Run == nil:
		d.fail(e.Line, c.Name+" has nothing to run", "add run: [program, argument]")
	case c.ReportFile != "" && c.Report == "":
		d.fail(e.Line, c.Name+" has a report_file but no format", "add report: junit, or the format that it writes")
	case c.Check && len(c.When) == 0 && slices.Contains(c.Run, onePath):
		d.fail(e.Line, c.Name+" would have no "+onePath+" as a check", "add when with the files it takes, or check: false")
	}
	return c
}

func (d *decoder) builtIn(e yamlfile.Entry) Command {
	c := d.chosenBuiltIn(e)
	c.Name = e.Key
	c.Timeout = min(c.Timeout, d.ceiling.CommandTimeout)
	known, process := d.checkFields(&c), d.processFields(&c)
	known["timeout"], known["requires"] = process["timeout"], process["requires"]
	known["use"] = func(yamlfile.Entry) {}
	known["egress"] = func(e yamlfile.Entry) {
		if e.Value.Text != closed().String() {
			d.fail(e.Line, "the hosts of a built-in entry are fixed", "remove egress, or write egress: closed")
		}
		c.Egress = closed()
	}
	d.block(e, e.Key+": {use: "+c.Use+"}", known)
	d.checkEgress(e.Line, c.Egress)
	return c
}

// chosenBuiltIn returns the entry that "use" names. After a mistake it returns the first, so that decoding can go on.
func (d *decoder) chosenBuiltIn(e yamlfile.Entry) Command {
	var names []string
	for _, c := range d.ecosystems.Builtins {
		names = append(names, c.Use)
	}
	chosen := 0
	for _, child := range e.Value.Entries {
		if child.Key == "use" {
			chosen = max(0, slices.Index(names, choice(d, child, names...)))
		}
	}
	return d.ecosystems.Builtins[chosen]
}

func (d *decoder) coverage(e yamlfile.Entry) *Coverage {
	const example = "coverage: {format: lcov, file: coverage/lcov.info}"
	formats := slices.Concat(d.ecosystems.CoverageFormats, []CoverageFormat{CoverageLCOV, CoverageCobertura})
	var c Coverage
	d.block(e, example, fields{
		"format": func(e yamlfile.Entry) { c.Format = choice(d, e, formats...) },
		"file":   func(e yamlfile.Entry) { c.File = d.outputPath(e) },
	})
	if c.Format == "" || c.File == "" {
		d.fail(e.Line, "coverage needs a format and a file", "write it like "+example)
	}
	return &c
}

func (d *decoder) requires(e yamlfile.Entry, command string) Requires {
	var gateNames []string
	for _, gate := range allGates() {
		gateNames = append(gateNames, string(gate))
	}
	var r Requires
	for _, item := range d.list(e, "[require_verified_egress, API_TOKEN]") {
		name := item.Value.Text
		_, nearGate := spelling.Nearest(name, gateNames)
		switch {
		case slices.Contains(gateNames, name):
			r.Gates = append(r.Gates, Gate(name))
		case slices.Contains(d.ceiling.Secrets[command], name):
			r.Secrets = append(r.Secrets, name)
		case nearGate || !variableName.MatchString(name):
			d.fail(item.Line, quote(name)+" is neither a gate nor a secret's name", suggest(name, gateNames))
		default:
			problem := fmt.Sprintf("the operator has not granted the secret %s to %s", name, command)
			d.fail(item.Line, problem, "remove it, or "+secretFix(name, command))
		}
	}
	return r
}

func (d *decoder) arguments(e yamlfile.Entry, takesPaths bool) []string {
	if e.Value.Kind == yamlfile.Text {
		d.fail(e.Line, e.Key+" must be a list, as no shell reads it", "write "+e.Key+": "+asList(e.Value.Text))
	}
	if !d.is(e, yamlfile.List, e.Key+": [make, test]") {
		return nil
	}
	var args []string
	for _, item := range e.Value.Items {
		// Without quotes, YAML reads {path} as a block with one empty key.
		if len(item.Entries) == 1 && item.Entries[0].Value.Kind == yamlfile.Empty {
			if arg := "{" + item.Entries[0].Key + "}"; arg == onePath || arg == allPaths {
				args = append(args, arg)
				continue
			}
		}
		args = append(args, d.literal(item, "each item of "+e.Key))
	}
	switch {
	case len(args) == 0 || args[0] == "":
		d.fail(e.Line, e.Key+" names no program", "write it like "+e.Key+": [make, test]")
	case len(args) == 1 && strings.ContainsAny(args[0], " \t\n"):
		d.fail(e.Line, e.Key+" needs commas between its arguments", "write "+e.Key+": "+asList(args[0]))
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

func (d *decoder) checkSubstitutions(e yamlfile.Entry, args []string, takesPaths bool) {
	isShell := slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, path.Base(args[0]))
	for i, arg := range args {
		switch {
		case !substitution.MatchString(arg):
		case !takesPaths:
			d.fail(e.Line, "nothing here gives paths to "+quote(arg), "use it only in an entry under commands")
		case arg != onePath && arg != allPaths:
			d.fail(e.Line, quote(arg)+" has a substitution inside it", `make "{path}" or "{paths}" a whole argument`)
		case i == 0 || isShell && scriptFlag.MatchString(args[i-1]):
			d.fail(e.Line, arg+" would be run as a program", "pass it to a fixed program as an argument")
		}
	}
	if slices.Contains(args, onePath) && slices.Contains(args, allPaths) {
		d.fail(e.Line, e.Key+" has both {path} and {paths}", "keep only one of the two")
	}
}

// asList rewrites a command line as the list that its writer meant.
func asList(line string) string {
	line = strings.TrimSpace(line)
	if plainWords.MatchString(line) && len(line) <= 200 {
		return "[" + strings.Join(strings.Fields(line), ", ") + "]"
	}
	return "[sh, -c, " + quote(line) + "]"
}
