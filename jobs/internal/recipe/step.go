package recipe

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/ci/actions"
	"github.com/errand-bot/errand/jobs/ci/expression"
	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// These keep detection quick. Each call is charged as if it were some bytes long.
const (
	maxScriptBytes = 2 << 20
	callCost       = 500
	maxFollowed    = 3
)

// step is a call that has some purpose.
type step struct {
	ecosystem.Step
	// ecosystem has read it, in folder. It is nil for a call that is told by its words alone.
	ecosystem *ecosystem.Ecosystem
	folder    ecosystem.Folder
	// dir is where it starts, from the repository's root.
	dir string
}

func (f *finder) readJob(read actions.Job) *job {
	j := &job{Job: read}
	for _, s := range read.Steps {
		start := script.Start{Root: sandbox.Root, Dir: s.Dir, Env: s.Env}
		j.steps = append(j.steps, f.readScript(cmp.Or(s.Run, f.scriptOf(s)), start, placeOf(s.File, s.Line), 0)...)
	}
	equipped := j.onPreview() || slices.ContainsFunc(read.Steps, func(s actions.Step) bool { return installsLibraries.MatchString(s.Run) })
	for i := range j.steps {
		j.steps[i].Equipped = equipped
	}
	return j
}

var installsLibraries = regexp.MustCompile(`\bapt(?:-get)?\b(?:.|\\\n)*\binstall\b(?:.|\\\n)*(?:\blib|-dev\b|protobuf)`)

func (f *finder) action(uses string) ecosystem.Action {
	for _, e := range f.ecosystems {
		if action, found := e.CI.Actions[uses]; found {
			return action
		}
	}
	return ecosystem.Action{}
}

var input = regexp.MustCompile(`\{([\w-]+)(?:=([^{}]*))?\}`)

// scriptOf returns the command that another repository's action stands for, or "".
func (f *finder) scriptOf(s actions.Step) string {
	return input.ReplaceAllStringFunc(f.action(s.Uses).Script, func(use string) string {
		m := input.FindStringSubmatch(use)
		return cmp.Or(s.With[m[1]], m[2])
	})
}

func (f *finder) readScript(text string, start script.Start, from string, depth int) (steps []step) {
	f.left -= len(text)
	if text == "" || f.left < 0 || depth > maxFollowed {
		return nil
	}
	for _, call := range script.Calls(text, start) {
		f.left -= callCost
		hasFolder := path.IsAbs(call.Dir) && !strings.Contains(call.Dir, expression.Gap)
		if f.left >= 0 && hasFolder && isPlain(strings.Join(call.Args, " ")+call.Redirect) && !strings.ContainsAny(call.Args[0], " \t\n") {
			steps = append(steps, f.readCall(call, from, depth)...)
		}
	}
	return steps
}

var notPlain = regexp.MustCompile(`\x00|\{paths?\}`)

// isPlain reports whether a workflow's text means the same in a policy, which gives some words a meaning of its own.
func isPlain(text string) bool { return utf8.ValidString(text) && !notPlain.MatchString(text) }

// stepOf asks each ecosystem what a call is for.
func (f *finder) stepOf(call script.Call) step {
	s := step{Step: ecosystem.Step{Call: call}, dir: relative(sandbox.Root, call.Dir)}
	own, _ := f.root.At(s.dir)
	var reaches string // is kept of a call that no ecosystem has a use for
	for _, e := range f.ecosystems {
		if e.CI.Read == nil {
			continue
		}
		s.folder = own
		if p := f.owner(e, s.dir); p != nil {
			s.folder = p.Folder
		}
		s.Call.Dir = relative(s.folder.Dir(), s.dir)
		s.Reading = e.CI.Read(s.folder, s.Call)
		reaches = cmp.Or(reaches, s.Reaches)
		if s.Purpose != ecosystem.Other || s.Script != "" {
			s.ecosystem = e
			break
		}
	}
	if s.ecosystem == nil {
		s.folder = own
		s.Reading = f.readPlain(call, s.dir)
		s.Reaches = reaches
	}
	return s
}

// readCall returns a call's steps. A script or a rule of the repository's own is read in the call's place.
func (f *finder) readCall(call script.Call, from string, depth int) []step {
	s := f.stepOf(call)
	s.From = from
	runsAsItStands := s.Purpose == ecosystem.Build || s.Purpose == ecosystem.Lint || s.Purpose == ecosystem.Test && s.ecosystem == nil
	if runsAsItStands && len(s.Run) > 0 && f.leadsToPublishing(call, s.Reading, map[string]bool{}) {
		s.Run = nil
	}
	inner := f.readScript(s.Script, script.Start{Root: sandbox.Root, Dir: call.Dir, Env: call.Env}, from, depth+1)
	switch {
	case s.Purpose == ecosystem.Other, s.Purpose == ecosystem.Lint && len(inner) > 0:
		return inner
	case s.Purpose == ecosystem.Build && slices.ContainsFunc(inner, func(s step) bool { return s.Purpose != ecosystem.Build }):
		return inner
	case s.Purpose == ecosystem.Build:
		return []step{s}
	}
	return append(inner, s)
}

// leadsToPublishing looks for that in the further scripts and rules that a call's own text starts. Seen has the texts
// that have been read.
func (f *finder) leadsToPublishing(call script.Call, r ecosystem.Reading, seen map[string]bool) bool {
	const maxTexts = 20
	text := cmp.Or(r.Script, r.Reaches)
	if text == "" || seen[text] || len(seen) == maxTexts || f.left < 0 {
		return false
	}
	seen[text] = true
	f.left -= len(text) / 8
	return slices.ContainsFunc(script.Calls(text, script.Start{Root: sandbox.Root, Dir: call.Dir, Env: call.Env}), func(inner script.Call) bool {
		if inner.Args[0] == "echo" || inner.Args[0] == "printf" {
			return false
		}
		return ecosystem.Publishes.MatchString(strings.Join(inner.Args, " ")) ||
			path.IsAbs(inner.Dir) && f.leadsToPublishing(inner, f.stepOf(inner).Reading, seen)
	})
}

func relative(from, to string) string {
	way, err := filepath.Rel(from, to)
	if err != nil {
		return to
	}
	return way
}

var (
	lintWord = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:lint|typecheck|type-check)(?:$|[^a-z])`)
	// allTests matches a name that runs tests, although it has a word for a build too.
	allTests = regexp.MustCompile(`(?i)(?:^| )tests?(?: |$)|all[-_]tests|tests?[-_]all|and[-_]test`)
	// needsMachine matches what a sandbox cannot do.
	needsMachine = regexp.MustCompile(`(?m)(?:^|[\s(;|&])(?:sudo|apt|apt-get|docker|docker-compose|podman|curl|wget|brew|git clone)\s`)
	settingsFile = regexp.MustCompile(`\.env|conf|settings|\.(?:ya?ml|json|toml|ini)$`)
	// plainBuilds put files or databases in place for the tests.
	plainBuilds = []string{"createdb", "createuser", "psql", "mysql", "cp", "mkdir", "touch", "echo"}
)

// readPlain knows make, shell scripts, and a few programs of no language.
func (f *finder) readPlain(call script.Call, dir string) ecosystem.Reading {
	args := call.Args
	r := ecosystem.Reading{Run: args}
	var name string
	switch program := args[0]; {
	case slices.Contains(plainBuilds, program):
		if !slices.ContainsFunc(args[1:], isElsewhere) && (program != "echo" || settingsFile.MatchString(call.Redirect)) {
			r.Purpose = ecosystem.Build
		}
		if call.Redirect != "" {
			r.Run = []string{"sh", "-c", script.Line(args) + " " + call.Redirect}
		}
		return r
	case program == "shellcheck":
		return ecosystem.Reading{Purpose: ecosystem.Lint, Run: args, Name: program}
	case program == "bats" || program == "prove":
		name = "test"
	case program == "make":
		r.Script, name = f.makeRule(call, dir)
		if r.Script == "" {
			r.Run = nil // the Makefile is one that the job has generated
		}
	case program == "just" || program == "task":
		r.Run = nil // a sandbox has neither, so this only shows which job tests
		name = strings.Join(args, " ")
	default:
		r.Script, name = f.scriptFile(args, dir)
	}
	switch {
	case ecosystem.Publishes.MatchString(" " + name):
		return ecosystem.Reading{}
	case lintWord.MatchString(name):
		r.Purpose = ecosystem.Lint
	case ecosystem.BuildName.MatchString(name) && !allTests.MatchString(name), name == "" && r.Script != "":
		r.Purpose = ecosystem.Build
	case ecosystem.TestName.MatchString(name):
		r.Purpose = ecosystem.Test
		r.Partial = true
	}
	if needsMachine.MatchString(r.Script) || ecosystem.Publishes.MatchString(r.Script) {
		r.Run = nil
	}
	return r
}

// isElsewhere finds a path outside the repository, or a folder for a build, for which an ecosystem has its own.
func isElsewhere(arg string) bool {
	return path.IsAbs(arg) && !strings.HasPrefix(arg, sandbox.Root+"/") || strings.HasPrefix(arg, "../") || strings.Contains(path.Base(arg), "build")
}

// makeRule returns the commands of a call of make, and the names of its targets.
func (f *finder) makeRule(call script.Call, dir string) (commands, targets string) {
	places, args := ecosystem.Options(call.Args[1:], map[string]bool{"-C": true, "-f": true})
	names, prefix := []string{"GNUmakefile", "makefile", "Makefile"}, ""
	for _, place := range places {
		if below, isFolder := strings.CutPrefix(place, "-C="); isFolder {
			dir = path.Join(dir, below)
			prefix += script.Line([]string{"cd", below}) + "\n"
		} else {
			names = []string{strings.TrimPrefix(place, "-f=")}
		}
	}
	for _, name := range names {
		if text := f.read(path.Join(dir, name)); text != "" {
			commands = prefix + script.ReadMakefile(text).Script(args, call.Env)
			break
		}
	}
	return commands, strings.Join(slices.DeleteFunc(args, func(arg string) bool { return strings.Contains(arg, "=") }), " ")
}

var shellScript = regexp.MustCompile(`^#!.*\b(?:ba|da)?sh\b`)

// scriptFile returns the text and the name of the repository's shell script that a call runs.
func (f *finder) scriptFile(args []string, dir string) (text, name string) {
	byShell := slices.Contains([]string{"sh", "bash"}, args[0])
	i := slices.IndexFunc(args, func(arg string) bool { return arg != "sh" && arg != "bash" && !strings.HasPrefix(arg, "-") })
	if i < 0 || !byShell && !strings.Contains(args[0], "/") {
		return "", ""
	}
	file := path.Join(dir, args[i])
	if path.IsAbs(args[i]) {
		file = relative(sandbox.Root, args[i])
	}
	text = f.read(file)
	if text == "" || !byShell && !shellScript.MatchString(text) && path.Ext(file) != ".sh" {
		return "", ""
	}
	return text, strings.Join(append([]string{path.Base(file)}, args[i+1:]...), " ")
}

// read gives no text for a path that is not a file of the repository, or once the allowance is spent.
func (f *finder) read(file string) string {
	if f.left < 0 {
		return ""
	}
	text := f.root.ReadAt(file)
	f.left -= len(text) / 8 // which is looked through more quickly than a script is parsed
	return text
}
