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
	// Words in brackets are more likely one command's arguments than a step each.
	if len(steps) > 1 && steps[0].Line == steps[1].Line && steps[0].Kind == yamlfile.Text && len(strings.Fields(steps[0].Text)) == 1 {
		d.fail(e.Line, "setup could be one command or several", "write setup: {run: [program, argument]}, or put each step on a line of its own after a dash")
		return nil
	}
	setup := []Command{}
	for _, step := range steps {
		c := Command{Name: setupName, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Required: true}
		entry := withRun(yamlfile.Entry{Key: setupName, Line: step.Line, Value: step})
		faulty := d.block(entry, "setup: {run: [npm, ci], egress: [npm]}", d.stepFields(&c))
		if c.Run == nil && !faulty.include("run") {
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

// commands adds a block's entries to those that there are.
func (d *decoder) commands(e yamlfile.Entry, earlier []Command) []Command {
	commands := append([]Command{}, earlier...)
	for _, child := range d.named(e, "commands: {test: make test}") {
		if slices.ContainsFunc(earlier, func(c Command) bool { return c.Name == child.Key }) {
			d.fail(child.Line, child.Key+" is both at the top and under commands", "keep only one of the two")
		}
		if reservedName.MatchString(child.Key) {
			d.fail(child.Line, child.Key+" cannot name a command", "move it to the top level as setup, or rename it")
		}
		if i := slices.IndexFunc(child.Value.Entries, func(e yamlfile.Entry) bool { return e.Key == "use" }); i >= 0 {
			commands = append(commands, d.builtIn(child, child.Value.Entries[i]))
		} else {
			commands = append(commands, d.command(child))
		}
	}
	return commands
}

func (d *decoder) runField(target *[]string, takesPaths bool) field {
	return field{runShape, "A command line, or the program and its arguments as a list, which no shell reads", func(e yamlfile.Entry) {
		*target = d.arguments(e, takesPaths)
	}}
}

// stepFields are the keys of a step of set-up.
func (d *decoder) stepFields(c *Command) fields {
	return fields{
		"run": d.runField(&c.Run, false),
		"dir": {textShape, "The folder to start in", func(e yamlfile.Entry) {
			if dir := d.relativePath(e); dir != "." {
				c.Dir = dir
			}
		}},
		"env": {envShape, "Variables", into(&c.Env, d.env)},
		"timeout": {durationShape, "How long it may run, such as 90s or 30m", func(e yamlfile.Entry) {
			c.Timeout = d.duration(e, d.ceiling.CommandTimeout, operatorCommandTimeout)
		}},
		"egress":   d.egressField(&c.Egress),
		"reads":    {textsShape, "Paths or globs that must exist", into(&c.Reads, d.globs)},
		"required": {switchShape, "With false, its failure does not fail the job", into(&c.Required, d.boolean)},
		"requires": {textsShape, "Gates that must be on, and secrets that the operator has granted", func(e yamlfile.Entry) {
			c.Requires = d.requires(e, c.Name)
		}},
	}
}

// commandFields are the keys of an entry of the catalog, which has all those of a step.
func (d *decoder) commandFields(c *Command) fields {
	formats := slices.Concat(d.ecosystems.Formats, []Format{FormatJUnit, FormatTAP, FormatSARIF})
	known := d.stepFields(c)
	maps.Copy(known, fields{
		"run":         d.runField(&c.Run, true),
		"use":         oneOf(d, &c.Use, "A built-in entry, in place of run", d.ecosystems.builtinNames()...),
		"when":        {textsShape, "It is a check only for a change that touches one of these globs", into(&c.When, d.globs)},
		"check":       {switchShape, "With false, it takes no part in the verdict", into(&c.Check, d.boolean)},
		"writes":      {textsShape, "Artifacts to export into the proof", into(&c.Writes, d.globs)},
		"report":      oneOf(d, &c.Report, "The format of its results", formats...),
		"report_file": {textShape, "The file that holds the report", into(&c.ReportFile, d.outputPath)},
		"coverage":    {blockOf(d.coverageFields(&Coverage{}), "format", "file"), "Read by coverage jobs", into(&c.Coverage, d.coverage)},
	})
	return known
}

func (d *decoder) command(e yamlfile.Entry) Command {
	c := Command{Name: e.Key, Timeout: d.ceiling.CommandTimeout, Egress: closed(), Check: true, Required: true}
	faulty := d.block(withRun(e), e.Key+": make test", d.commandFields(&c))
	if c.Run == nil && !faulty.include("run", "use") {
		d.fail(e.Line, c.Name+" has nothing to run", "add run: [program, argument]")
	}
	if c.ReportFile != "" && c.Report == "" && !faulty.include("report", "report_file") {
		d.fail(e.Line, c.Name+" has a report_file but no format", "add report: junit, or the format that it writes")
	}
	if c.Check && len(c.When) == 0 && slices.Contains(c.Run, onePath) && !faulty.include("run", "when", "check") {
		d.fail(e.Line, c.Name+" would have no "+onePath+" as a check", "add when with the files it takes, or check: false")
	}
	return c
}

// builtIn reads an entry that has "use". After a mistake there it takes the first, so that decoding can go on.
func (d *decoder) builtIn(e, use yamlfile.Entry) Command {
	names := d.ecosystems.builtinNames()
	c := d.ecosystems.Builtins[max(0, slices.Index(names, choice(d, use, names...)))]
	c.Name = e.Key
	c.Timeout = min(c.Timeout, d.ceiling.CommandTimeout)
	known := d.commandFields(&c)
	maps.DeleteFunc(known, func(key string, _ field) bool {
		return !slices.Contains([]string{"use", "when", "check", "required", "timeout", "requires"}, key)
	})
	known["egress"] = field{read: func(e yamlfile.Entry) {
		if e.Value.Text != closed().String() {
			d.fail(e.Line, "the hosts of a built-in entry are fixed", "remove egress, or write egress: closed")
		}
		c.Egress = closed()
	}}
	d.block(e, e.Key+": {use: "+c.Use+"}", known)
	d.checkEgress(e.Line, c.Egress)
	return c
}

func (d *decoder) coverageFields(c *Coverage) fields {
	formats := slices.Concat(d.ecosystems.CoverageFormats, []CoverageFormat{CoverageLCOV, CoverageCobertura})
	return fields{
		"format": oneOf(d, &c.Format, "The format of the report", formats...),
		"file":   {textShape, "The file that holds it", into(&c.File, d.outputPath)},
	}
}

func (d *decoder) coverage(e yamlfile.Entry) *Coverage {
	const example = "coverage: {format: lcov, file: coverage/lcov.info}"
	var c Coverage
	faulty := d.block(e, example, d.coverageFields(&c))
	if (c.Format == "" || c.File == "") && !faulty.include("format", "file") {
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
	var args []string
	if e.Value.Kind == yamlfile.Text {
		args = splitLine(d.literal(e.Value, e.Key))
	} else if !d.is(e, yamlfile.List, e.Key+": [make, test]") {
		return nil
	}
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
		d.fail(e.Line, e.Key+" needs commas between its arguments", "write "+e.Key+": "+flowList(splitLine(args[0])))
	default:
		d.checkSubstitutions(e, args, takesPaths)
	}
	return args
}

var (
	substitution = regexp.MustCompile(`(^|[^$])\{paths?\}`) // ${path} is a shell's own variable
	scriptFlag   = regexp.MustCompile(`^-[a-z]*c$`)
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
