package ecosystem

import (
	"io/fs"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Project is what one ecosystem needs in one folder. Its commands leave their names and folders to [Detect].
type Project struct {
	// Prepare runs with no network, and then Download with the ecosystem's Registry alone.
	Prepare  []policy.Command
	Download []policy.Command
	// Litter is what the commands leave in the folder, as .gitignore patterns.
	Litter []string
	// Test is the project's check, and Coverage measures it. Either may be nil.
	Test, Coverage *policy.Command
	// Incidental marks a manifest with no tests beside it, which counts only if the repository has nothing else.
	Incidental bool
	// Nested are the projects inside it that have commands of their own.
	Nested []Nested
}

// Detect infers set-up and commands from the files of a commit. It runs nothing, and a file that cannot be read fails it.
func Detect(ecosystems []*Ecosystem, tree fs.FS) (setup, commands []policy.Command, err error) {
	root := Folder{tree: tree, dir: ".", err: &err}
	projects := findProjects(ecosystems, root)
	for _, p := range projects {
		setup = append(setup, p.setup()...)
		commands = append(commands, p.commands(len(projects) > 1)...)
		setup, commands = p.withNested(setup, commands)
	}
	for _, e := range ecosystems {
		if e.Builtin != nil && root.Holds(e.Builtin.DetectedBy) {
			commands = append(commands, e.Builtin.Command())
		}
	}
	return setup, commands, err
}

// foundProject is a project with the ecosystem that found it, and its folder.
type foundProject struct {
	*Project
	ecosystem *Ecosystem
	dir       string
}

// findProjects looks in the root, and up to two folders down only if the root has no project with tests.
func findProjects(ecosystems []*Ecosystem, root Folder) []foundProject {
	const maxDepth = 2
	var tested, incidental []foundProject
	level := []Folder{root}
	for depth := 0; depth <= maxDepth; depth++ {
		var next []Folder
		for _, f := range level {
			before := len(tested)
			for _, e := range ecosystems {
				if e.Detect == nil {
					continue
				}
				switch p := e.Detect(f.named(e.Name)); {
				case p == nil:
				case !p.Incidental:
					tested = append(tested, foundProject{p, e, f.dir})
				case depth == 0:
					incidental = append(incidental, foundProject{p, e, f.dir})
				}
			}
			if len(tested) == before {
				next = append(next, f.subfolders()...)
			}
		}
		level = next
	}
	if len(tested) == 0 {
		return incidental
	}
	return tested
}

// hideLitter keeps generated files out of the change without touching a tracked file.
const hideLitter = `f=$(git rev-parse --git-path info/exclude) || exit 0; mkdir -p "${f%/*}"; ` +
	`for p; do grep -qsxF "$p" "$f" || printf '\n%s\n' "$p" >>"$f"; done`

func (p foundProject) setup() []policy.Command {
	var steps []policy.Command
	if len(p.Litter) > 0 {
		steps = append(steps, policy.Command{Run: append([]string{"sh", "-c", hideLitter, "hide-litter"}, p.Litter...)})
	}
	steps = append(steps, p.Prepare...)
	for _, c := range p.Download {
		c.Egress = egress.Declaration{}.WithPresets(p.ecosystem.Registry.Preset)
		steps = append(steps, c)
	}
	for i := range steps {
		steps[i].Dir = p.commandDir()
		steps[i].Required = true
	}
	return steps
}

func (p foundProject) commands(qualify bool) []policy.Command {
	suffix := ""
	if qualify {
		suffix = "-" + label(p.ecosystem.Name, p.dir)
	}
	var commands []policy.Command
	if p.Test != nil {
		test := *p.Test
		test.Name = "test" + suffix
		test.Dir = p.commandDir()
		test.Check = true
		test.Required = true
		commands = append(commands, test)
	}
	if p.Coverage != nil {
		coverage := *p.Coverage
		coverage.Name = "coverage" + suffix
		coverage.Dir = p.commandDir()
		commands = append(commands, coverage)
	}
	return commands
}

func (p foundProject) commandDir() string {
	if p.dir == "." {
		return ""
	}
	return p.dir
}

func label(ecosystem, dir string) string {
	if dir == "." {
		return ecosystem
	}
	return ecosystem + "-" + strings.ReplaceAll(dir, "/", ":")
}
