package node

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"actions/setup-node":   {Toolchain: "node", Version: "node-version"},
		"volta-cli/action":     {Toolchain: "node", Version: "node-version"},
		"pnpm/action-setup":    {Toolchain: "pnpm", Version: "version"},
		"oven-sh/setup-bun":    {Toolchain: "bun", Version: "bun-version"},
		"denoland/setup-deno":  {Toolchain: "deno", Version: "deno-version"},
		"borales/actions-yarn": {Script: "yarn {cmd}"},
	},
	Read: readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`(?i)^(?:(?:npm_config|npm|yarn|pnpm|corepack|nx|turbo|bun_install)_\w+|NODE_AUTH_TOKEN|NODE_EXTRA_CA_CERTS)$`),
}

func words(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s/"'(])(?:` + pattern + `)(?:\.[cm]?js)?(?:$|[\s"';)])`)
}

var (
	runners = words(`vitest|jest|_?mocha|ava|tape|tap|borp|jasmine|uvu|qunit|--test|(?:bun|react-scripts|craco|vp) test`)
	linters = words(`eslint|standard|semistandard|ts-standard|xo|oxlint|biome|stylelint|jshint|tslint|(?:next|ng) lint|` +
		`(?:prettier|oxfmt|dprint)\s(?:[^&|;\n]*\s)?(?:--check|-c|-l|--list-different|check)|tsc|tsgo|vue-tsc|svelte-check|tsd|flow check`)
	// A sandbox has no browser for the tests, and a check no network.
	outOfReach = words(`playwright|cypress|karma|wdio|testcafe|--browser\S*|docker|docker-compose|curl|audit`)
	// measuring fails below some share of lines, which tests that a sandbox cannot run would lower. choosing asks git
	// what has changed, and a proof needs the same tests on both sides.
	measuring = words(`nyc|c8|istanbul|codecov|coveralls|--coverage\S*|--check-coverage`)
	choosing  = words(`affected|--affected|--changed\S*|--since\S*|--onlyChanged|--shard\S*`)

	testName  = regexp.MustCompile(`^(?:tests?|unit|spec|ci)(?:$|[:_-])|[:_-](?:tests?|unit|spec)$`)
	otherName = regexp.MustCompile(`e2e|browser|smoke|bench|perf|size|docs?\b|storybook|website|examples?\b|deno|fix\b|watch`)
	lintName  = regexp.MustCompile(`lint|type-?check|check[:-]?types|(?:^|:)types?$|(?:format|fmt|prettier)[:-]check|check[:-](?:format|fmt)`)
	buildName = regexp.MustCompile(`^(?:build|compile|generate|codegen|bootstrap|prepare|stub|dev:prepare|prisma|db)(?:$|[:_-])`)
)

// memberOptions choose another package than the folder's own. Each takes a value, and may stand before a script's name.
var memberOptions = []string{"--filter", "-F", "--workspace", "--prefix", "--cwd", "-C", "--dir", "workspace"}

// target returns the script or the program that a package manager's call names, and the arguments before it.
func target(args []string) (name string, before []string) {
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains(memberOptions, arg), arg == "--package", arg == "-p", arg == "-w" && args[0] == "npm":
			i++
		case !strings.HasPrefix(arg, "-") && !slices.Contains([]string{"run", "run-script", "exec", "workspaces", "foreach", "recursive"}, arg):
			return arg, args[1:i]
		}
	}
	return "", args[1:]
}

func scriptsOf(f ecosystem.Folder) map[string]string {
	var manifest packageFile
	_ = json.Unmarshal([]byte(f.Read("package.json")), &manifest) // one that cannot be read has none
	return manifest.Scripts
}

var scriptUse = regexp.MustCompile(`\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|--run|nr)\s([^&|;]*)`)

// reached returns the text of a script, with that of all those which it may run.
func reached(scripts map[string]string, name string) string {
	const maxScripts = 30
	var text strings.Builder
	all, queue := slices.Sorted(maps.Keys(scripts)), []string{name}
	for i := 0; i < len(queue) && i < maxScripts; i++ {
		line := scripts["pre"+queue[i]] + "\n" + scripts[queue[i]] + "\n" + scripts["post"+queue[i]] + "\n"
		text.WriteString(line)
		for _, use := range scriptUse.FindAllStringSubmatch(line, maxScripts) {
			for _, word := range strings.Fields(use[1][:min(len(use[1]), 400)]) {
				word = strings.TrimPrefix(strings.TrimLeft(strings.Trim(word, `"'\/`), "^"), "npm:")
				start, _, isPattern := strings.Cut(strings.Replace(word, ".*", "*", 1), "*")
				first, _ := slices.BinarySearch(all, start)
				for _, other := range all[first:min(len(all), first+maxScripts)] {
					if (other == word || isPattern && start != "" && strings.HasPrefix(other, start)) && !slices.Contains(queue, other) {
						queue = append(queue, other)
					}
				}
			}
		}
	}
	return text.String()
}

// invocation is a call of a package manager, or of a program that one has installed.
type invocation struct {
	// name is the script or the program, and text all that it runs.
	name, text string
	isScript   bool
	// forMembers is set for a script of the workspace's members, and forSome if it picks among them.
	forMembers, forSome bool
}

func invoked(f ecosystem.Folder, c script.Call) (call invocation, ok bool) {
	here, _ := f.At(c.Dir)
	call = invocation{name: path.Base(c.Args[0]), text: strings.Join(c.Args, " "), forSome: c.Dir != "."}
	if !slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "npx", "bunx"}, c.Args[0]) {
		isInstalled := strings.Contains(c.Args[0], "node_modules/") || c.Args[0] == "node" && slices.Contains(c.Args, "--test")
		return call, isInstalled
	}
	call.name, _ = target(c.Args)
	if call.name == "t" {
		call.name = "test"
	}
	call.forSome = call.forSome || ecosystem.HasFlag(c.Args, memberOptions...) || c.Args[0] == "npm" && slices.Contains(c.Args, "-w")
	call.forMembers = call.forSome && c.Dir == "." || ecosystem.HasFlag(c.Args, "-r", "--recursive", "--workspaces", "-ws", "workspaces")
	scripts := scriptsOf(here)
	if _, has := scripts[call.name]; has && !call.forMembers && !strings.HasSuffix(c.Args[0], "x") && call.text != "bun test" {
		call.isScript = true
		call.text = reached(scripts, call.name) + strings.Join(c.Args[slices.IndexFunc(c.Args, func(arg string) bool { return arg == call.name || arg == "t" })+1:], " ")
	}
	return call, true
}

// taskCall finds the task that a runner of tasks is given.
var taskCall = regexp.MustCompile(`^(?:\S+ )*?(?:\S*/)?(?:turbo|nx|lerna)(?: run| run-many| affected)?(?: -t| --targets?)?[ =]([\w:-]+)`)

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	call, ok := invoked(f, c)
	if !ok {
		return readProgram(c)
	}
	name, isTask := call.name, call.isScript || call.forMembers
	if m := taskCall.FindStringSubmatch(call.text); m != nil && !isTask {
		name, isTask = m[1], true
	}
	r := ecosystem.Reading{Run: c.Args, Name: name}
	if call.isScript {
		r.Reaches = call.text
	}
	hasRunner, hasLinter := runners.MatchString(call.text), linters.MatchString(call.text)
	switch {
	case !strings.HasSuffix(c.Args[0], "x") && isInstall(c.Args):
		r.Purpose = ecosystem.Install
	case ecosystem.Publishes.MatchString(call.text), otherName.MatchString(name):
	case isTask && buildName.MatchString(name) && !hasRunner, name == "prisma", name == "tsc" && !ecosystem.HasFlag(c.Args, "--noEmit"):
		r.Purpose = ecosystem.Build
	case isTask && lintName.MatchString(name) && (!hasRunner || !testName.MatchString(name)):
		r.Purpose = ecosystem.Lint
	case hasRunner, isTask && testName.MatchString(name) && (!hasLinter || name == "test") && !outOfReach.MatchString(call.text):
		r.Purpose = ecosystem.Test
		r.Partial = call.forSome || !hasRunner && name != "test" || outOfReach.MatchString(call.text)
		r.Run = slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
			return strings.HasPrefix(arg, "--coverage") || strings.HasPrefix(arg, "--shard=")
		})
		if r.Run[len(r.Run)-1] == "--" {
			r.Run = r.Run[:len(r.Run)-1]
		}
	case hasLinter:
		r.Purpose = ecosystem.Lint
	}
	if r.Purpose != ecosystem.Test && r.Purpose != ecosystem.Install && (outOfReach.MatchString(call.text) || choosing.MatchString(call.text)) {
		return ecosystem.Reading{}
	}
	return r
}

// readProgram tells the purpose of a file that Node is given by its name.
func readProgram(c script.Call) ecosystem.Reading {
	file, _ := target(c.Args)
	switch {
	case c.Args[0] != "node" || ecosystem.HasFlag(c.Args, "-e", "-p") || ecosystem.Publishes.MatchString(file) || otherName.MatchString(file):
	case ecosystem.BuildName.MatchString(path.Base(file)):
		return ecosystem.Reading{Purpose: ecosystem.Build, Run: c.Args}
	case ecosystem.TestName.MatchString(file):
		return ecosystem.Reading{Purpose: ecosystem.Test, Run: c.Args, Partial: true}
	}
	return ecosystem.Reading{}
}

func isInstall(args []string) bool {
	name, before := target(args)
	return name == "" && args[0] == "yarn" || slices.Contains([]string{"ci", "install", "i", "add"}, name) && !slices.Contains(before, "run") &&
		(name != "ci" || args[0] == "npm")
}

func adopt(f ecosystem.Folder, p *ecosystem.Project, installs, tests []ecosystem.Step) {
	for _, s := range installs {
		adoptInstall(p, s)
	}
	const maxTests = 3
	scripts := scriptsOf(f)
	own := reached(scripts, "test")
	var chosen []ecosystem.Step
	for _, s := range tests {
		call, _ := invoked(f, s.Call)
		text := strings.Join(s.Run, " ")
		if call.isScript {
			text = reached(scripts, call.name) + text
		}
		if call.isScript && call.name == "test" && s.Call.Dir == "." && p.Test != nil {
			p.Test.From = s.From
			return
		}
		// The project's own script is the surer way to the same tests, unless it has the same fault.
		unsure := s.Partial || s.Call.Partial || s.Call.Maybe || choosing.MatchString(text) || measuring.MatchString(text) && !measuring.MatchString(own)
		isNew := !slices.ContainsFunc(chosen, func(other ecosystem.Step) bool { return slices.Equal(other.Run, s.Run) })
		if (!unsure || p.Test == nil && len(chosen) == 0) && isNew && s.Call.Dir == "." && len(chosen) < maxTests {
			chosen = append(chosen, s)
		}
	}
	for i, s := range chosen {
		if i == 0 {
			p.Test = new(s.Command(s.ForShell()...))
		} else {
			p.MoreTests = append(p.MoreTests, new(s.Command(s.ForShell()...)))
		}
	}
}

// installFlags decide whether an install works at all.
var installFlags = map[string]bool{"--legacy-peer-deps": false, "--force": false, "--ignore-engines": false, "--ignore-scripts": false}

// adoptInstall takes those flags from the job's own install, and the packages that it adds for the tests.
func adoptInstall(p *ecosystem.Project, s ecosystem.Step) {
	download := &p.Download[0]
	if s.Run[0] != download.Run[0] || s.Call.Dir != "." || s.Call.Partial || ecosystem.HasFlag(s.Run, "-g", "-fg", "--global", "--location") {
		return
	}
	flags, rest := ecosystem.Options(s.Run[1:], installFlags)
	name, before := target(s.Run)
	packages := slices.DeleteFunc(rest, func(arg string) bool {
		return arg == name || slices.Contains(before, arg) || !packageName.MatchString(arg)
	})
	if len(packages) > 0 {
		if s.Run[0] == "npm" {
			if earlier, _ := ecosystem.Options(download.Run, installFlags); len(flags) == 0 {
				flags = earlier
			}
			more := s.Command(slices.Concat([]string{"npm", "install", "--no-save", "--no-audit", "--no-fund"}, flags, packages)...)
			p.MoreDownloads = append(p.MoreDownloads, more)
		}
		return
	}
	// A lock file that CI does not hold itself to may well be out of date.
	if s.Run[0] == "npm" && name != "ci" && download.Run[1] == "ci" {
		download.Run = slices.Replace(download.Run, 1, 2, "install", "--no-save")
	}
	for _, flag := range flags {
		if !slices.Contains(download.Run, flag) {
			download.Run = append(download.Run, flag)
		}
	}
	download.From = s.From
}

var packageName = regexp.MustCompile(`^(?:@[\w.-]+/)?[a-z][\w.-]*(?:@[\w.^~<>=*-]+)?$`)
