package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// usage is what the policy's commands run, followed through package scripts, Makefiles and shell scripts on the base.
type usage struct {
	tree *tree
	// files are scripts, Makefiles and named configuration.
	files set
	// dirs are the folders in which commands start.
	dirs set
	// scripts are the names of package scripts, by the name of their manifest.
	scripts map[string][]string
	// loops are the globs over which a shell script loops, as a runner does over its tests.
	loops []string
	// texts are the arguments and the scripts that were followed.
	texts   []string
	make    bool
	visited set
}

var (
	interpreter   = regexp.MustCompile(`^(?:(?:ba|da|z|k)?sh|\.|source|perl|pwsh|` + strings.Join(known.Interpreters, "|") + `)$`)
	programRunner = regexp.MustCompile(`^(?:` + strings.Join(known.Interpreters, "|") + `)$`)
	wrappers      = setOf(known.Wrappers)
	// fileFlags take a file that configures or is loaded into the runner.
	fileFlags = setOf(strings.Fields(`-c --config --config-file -r --require --import --loader --test-reporter -f --file
		--makefile --rcfile`))
	commandSeparator = regexp.MustCompile("[;&|()`\n]+")
	assignment       = regexp.MustCompile(`^\w+=|^-|^\d+[smh]?$`)
)

func (c *Change) newUsage() *usage {
	return &usage{tree: c.trees[base], files: set{}, dirs: set{}, scripts: map[string][]string{}, visited: set{}}
}

// textOf returns a command's arguments with the text of every script that it leads to.
func (c *Change) textOf(command policy.Command) string {
	u := c.newUsage()
	u.command(path.Clean(command.Dir), command.Run, true)
	return strings.Join(append(u.texts, strings.Join(command.Run, " ")), "\n")
}

// Script returns the text of the package script that a call such as "npm test" runs, if it is one.
func (c *Change) Script(command policy.Command) string {
	for _, scripts := range known.Scripts {
		if len(command.Run) > 1 && slices.Contains(scripts.Managers, command.Run[0]) {
			settings := c.trees[base].settings(path.Join(command.Dir, scripts.Manifest))
			return strings.Join(scriptLines(settings, command.Run[1]), "\n")
		}
	}
	return ""
}

func (t *tree) settings(name string) any { return parseSettings(name, t.read(name)) }

// scriptLines returns the command lines that a manifest's settings have under a name.
func scriptLines(settings any, name string) (lines []string) {
	for _, value := range lookup(settings, []string{"scripts", name}) {
		if line, ok := value.(string); ok {
			lines = append(lines, line)
		}
	}
	return lines
}

var (
	failFast  = regexp.MustCompile(`--bail\b|\bbail"?'?: ?(?:true|1)|-fail-?fast\b|--stop-on-(?:failure|error)|--exitfirst|stopOn(?:Failure|Error|Defect)="true"`)
	shellLoop = regexp.MustCompile(`(?s)\bdo\s(.*?)\bdone\b`)
	leaveLoop = regexp.MustCompile(`\b(?:exit|break)\b`)
	errExit   = regexp.MustCompile(`(?m)\b(?:set|sh|bash) -[a-z]*e`)
	handled   = regexp.MustCompile(`\bif\b|\|\||&&`)
)

// StopsEarly reports whether a command is written to stop at the first test that fails.
func (c *Change) StopsEarly(command policy.Command) bool {
	text := c.textOf(command)
	for _, name := range known.FailFastFiles {
		text += "\n" + c.trees[base].read(path.Join(command.Dir, name))
	}
	if failFast.MatchString(strings.ReplaceAll(text, "--no-fail-fast", "")) {
		return true
	}
	return slices.ContainsFunc(shellLoop.FindAllStringSubmatch(text, -1), func(loop []string) bool {
		return leaveLoop.MatchString(loop[1]) || errExit.MatchString(text) && !handled.MatchString(loop[1])
	})
}

func (c *Change) trace(setup, checks []policy.Command, services []policy.Service) *usage {
	u := c.newUsage()
	for _, command := range slices.Concat(setup, checks) {
		dir := path.Clean(command.Dir)
		u.dirs[dir] = true
		u.command(dir, command.Run, true)
		// Detection may have turned scripts.test into a direct call, and set-up runs the lifecycle scripts.
		for _, scripts := range known.Scripts {
			u.runScripts(scripts, dir, scripts.Lifecycle)
		}
	}
	for _, service := range services {
		// A service such as "node server.js" is the program under test.
		isProgram := len(service.Run) > 0 && runsSource(path.Base(service.Run[0]))
		u.command(".", service.Run, !isProgram)
		u.command(".", service.Ready, true)
	}
	return u
}

func runsSource(program string) bool {
	return programRunner.MatchString(program) || known.RunVerbs[program] != ""
}

func (u *usage) first(key ...string) bool {
	seen := u.visited[strings.Join(key, "\x00")]
	u.visited[strings.Join(key, "\x00")] = true
	return !seen
}

// command follows one command. Where named is false it is a line of a shell script, and a file that it runs is as
// likely the program under test as a part of the harness.
func (u *usage) command(dir string, args []string, named bool) {
	for len(args) > 0 && (wrappers[args[0]] || assignment.MatchString(args[0])) {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	program, rest := path.Base(args[0]), args[1:]
	if strings.Contains(args[0], "/") && named {
		u.file(dir, args[0])
	}
	for i, arg := range rest {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(rest) {
			value = rest[i+1]
		}
		if flag == "-C" || flag == "--prefix" || flag == "--dir" || flag == "--cwd" {
			dir = path.Join(dir, value)
		} else if fileFlags[flag] && named {
			u.file(dir, value)
		}
	}
	switch {
	case interpreter.MatchString(program):
		u.interpret(dir, program, rest, named)
	case named && len(rest) > 1 && rest[0] != "" && rest[0] == known.RunVerbs[program]:
		u.file(dir, rest[1])
	case known.TaskFiles[program] != nil:
		u.make = u.make || program == "make"
		for _, name := range known.TaskFiles[program] {
			u.file(dir, name)
		}
	}
	for _, scripts := range known.Scripts {
		if slices.Contains(scripts.Managers, program) || slices.Contains(scripts.Runners, program) {
			u.runScripts(scripts, dir, rest)
		}
	}
}

func (u *usage) interpret(dir, program string, args []string, named bool) {
	for i, arg := range args {
		switch isShell := strings.HasSuffix(program, "sh"); {
		case isShell && strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c") && i+1 < len(args):
			u.shell(dir, args[i+1], named)
			return
		case arg == "-m":
			u.command(dir, args[i+1:], named)
			return
		case arg == "-n" || arg == "--check": // The file is only checked for syntax.
			return
		case strings.HasPrefix(arg, "-") || arg == "pipefail" || i > 0 && fileFlags[args[i-1]]:
		default:
			if named {
				u.file(dir, arg)
			}
			return
		}
	}
}

func (u *usage) shell(dir, text string, named bool) {
	u.texts = append(u.texts, text)
	for _, line := range commandSeparator.Split(strings.ReplaceAll(text, "\\\n", " "), -1) {
		args := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(strings.TrimLeft(line, " \t@")))
		if len(args) == 2 && args[0] == "cd" {
			dir = path.Join(dir, args[1])
		} else if len(args) > 3 && args[0] == "for" && strings.Contains(text, "ok ") {
			// Only a script that writes results is taken for a runner. Another may loop over the product's sources.
			for _, glob := range args[3:] {
				u.loops = append(u.loops, path.Join(dir, glob))
			}
		} else if len(args) > 0 && !strings.HasPrefix(args[0], "#") {
			u.command(dir, args, named)
		}
	}
}

func (u *usage) file(dir, name string) {
	if rest, ok := strings.CutPrefix(name, "/workspace/"); ok {
		dir, name = ".", rest
	}
	name = path.Join(dir, name)
	if !u.first("file", name) {
		return
	}
	u.files[name] = true
	text := u.tree.read(name)
	shebang, _, _ := strings.Cut(text, "\n")
	if slices.Contains(known.TaskFiles["make"], path.Base(name)) || path.Ext(name) == ".mk" {
		u.recipes(dir, text)
	} else if path.Ext(name) == ".sh" || strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "sh") {
		u.shell(dir, text, false)
	}
}

// comparesOutput matches a line that is a test in itself, so that what it runs is the program under test.
var comparesOutput = regexp.MustCompile(`\b(?:diff|cmp|grep) |\$\$\(`)

// recipes follows a Makefile's rules for tests. Its other rules may well run the program under test.
func (u *usage) recipes(dir, makefile string) {
	forTests := false
	for line := range strings.Lines(makefile) {
		if strings.HasPrefix(line, "\t") {
			u.shell(dir, strings.ReplaceAll(line, "$(MAKE)", "make"), forTests && !comparesOutput.MatchString(line))
		} else if target, _, ok := strings.Cut(line, ":"); ok {
			forTests = strings.Contains(target, "test") || strings.Contains(target, "check")
		}
	}
}

// runScripts follows package scripts, with those that run before and after each.
func (u *usage) runScripts(scripts ecosystem.Scripts, dir string, names []string) {
	manifest := path.Join(dir, scripts.Manifest)
	for _, name := range names {
		if !u.first("script", manifest, name) {
			continue
		}
		settings := u.tree.settings(manifest)
		for _, prefix := range scripts.Prefixes {
			u.scripts[scripts.Manifest] = append(u.scripts[scripts.Manifest], prefix+name)
			for _, line := range scriptLines(settings, prefix+name) {
				u.shell(dir, line, true)
			}
		}
	}
}
