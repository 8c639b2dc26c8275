package ecosystem

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Project is what one ecosystem needs in one folder. Its commands leave their names and folders to [Found].
type Project struct {
	// Prepare runs with no network, and then Download with the ecosystem's Registry alone.
	Prepare  []policy.Command
	Download []policy.Command
	// MoreDownloads follow, and may fail. They are what a workflow installs beyond the manifests.
	MoreDownloads []policy.Command
	// Build follows them with no network, and may fail. It compiles what the tests need.
	Build *policy.Command
	// Litter is what the commands leave in the folder, as .gitignore patterns.
	Litter []string
	// Test is the project's check, and Coverage measures it. Either may be nil.
	Test, Coverage *policy.Command
	// MoreTests are the further checks of a workflow that runs the tests in parts.
	MoreTests []*policy.Command
	// Incidental marks a manifest with no tests beside it, which counts only if the repository has nothing else.
	Incidental bool
	// Nested are the projects inside it that have commands of their own.
	Nested []Nested
}

// Found is a project with the ecosystem that found it, and its folder.
type Found struct {
	*Project
	Ecosystem *Ecosystem
	Folder    Folder
}

// Project returns the one that an ecosystem detects in the folder, if any.
func (f Folder) Project(e *Ecosystem) (Found, bool) {
	if e.Detect == nil {
		return Found{}, false
	}
	f = f.named(e.Name)
	p := e.Detect(f)
	return Found{p, e, f}, p != nil
}

// FindProjects looks in the root, and up to two folders down only if the root has no project with tests.
func FindProjects(ecosystems []*Ecosystem, root Folder) []Found {
	const maxDepth = 2
	var tested, incidental []Found
	level := []Folder{root}
	for depth := 0; depth <= maxDepth; depth++ {
		var next []Folder
		for _, f := range level {
			before := len(tested)
			for _, e := range ecosystems {
				switch p, found := f.Project(e); {
				case !found:
				case !p.Incidental:
					tested = append(tested, p)
				case depth == 0:
					incidental = append(incidental, p)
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

// HidesLitter reports whether a step of set-up is the one that does so.
func HidesLitter(args []string) bool { return len(args) > 2 && args[2] == hideLitter }

// Setup returns the project's set-up. Most changes need none of the projects inside it, so theirs may fail: their
// command then does, and says what it lacks.
func (p Found) Setup() []policy.Command {
	var steps []policy.Command
	if len(p.Litter) > 0 {
		steps = append(steps, p.placed(policy.Command{Run: append([]string{"sh", "-c", hideLitter, "hide-litter"}, p.Litter...)}))
	}
	for _, c := range p.Prepare {
		steps = append(steps, p.placed(c))
	}
	for _, c := range p.Download {
		steps = append(steps, p.Downloading(c))
	}
	for i := range steps {
		steps[i].Required = true
	}
	for _, c := range p.MoreDownloads {
		steps = append(steps, p.Downloading(c))
	}
	if p.Build != nil {
		steps = append(steps, p.placed(*p.Build))
	}
	for _, inner := range p.inner() {
		for _, step := range inner.Setup() {
			step.Required = false
			steps = append(steps, step)
		}
	}
	return steps
}

// Downloading makes a step of set-up that may reach the ecosystem's registry.
func (p Found) Downloading(c policy.Command) policy.Command {
	c.Egress = egress.Declaration{}.WithPresets(p.Ecosystem.Registry.Preset)
	return p.placed(c)
}

// Commands returns the project's entries of the catalog. With qualify, their names tell them from another project's.
func (p Found) Commands(qualify bool) []policy.Command {
	suffix := ""
	if qualify {
		suffix = "-" + label(p.Ecosystem.Name, p.Folder.dir)
	}
	var commands []policy.Command
	for i, c := range slices.Concat([]*policy.Command{p.Test}, p.MoreTests) {
		if c == nil {
			continue
		}
		test := p.placed(*c)
		test.Name = "test" + suffix
		if i > 0 {
			test.Name = fmt.Sprintf("test-%d%s", i+1, suffix)
		}
		test.Check = true
		test.Required = true
		commands = append(commands, test)
	}
	if p.Coverage != nil {
		coverage := p.placed(*p.Coverage)
		coverage.Name = "coverage" + suffix
		commands = append(commands, coverage)
	}
	for _, inner := range p.inner() {
		commands = append(commands, inner.Commands(true)...)
	}
	return commands
}

func (p Found) inner() (projects []Found) {
	for _, nested := range p.Nested {
		folder := p.Folder
		folder.dir = nested.Dir
		projects = append(projects, Found{nested.Project, p.Ecosystem, folder})
	}
	return projects
}

// placed gives a command the project's folder, and its manifest as the origin unless it has another.
func (p Found) placed(c policy.Command) policy.Command {
	if p.Folder.dir != "." {
		c.Dir = p.Folder.dir
	}
	c.From = cmp.Or(c.From, p.manifest())
	return c
}

func (p Found) manifest() string {
	for _, name := range slices.Concat(p.Ecosystem.Manifests, p.Ecosystem.CI.BuildFiles) {
		if p.Folder.Has(name) {
			return path.Join(p.Folder.dir, name)
		}
	}
	for _, entry := range p.Folder.entries() {
		if name := path.Join(p.Folder.dir, entry.Name()); policy.Match(slices.Concat(p.Ecosystem.DependencyFiles, p.Ecosystem.RunnerFiles), name) {
			return name
		}
	}
	if p.Folder.dir == "." {
		return "the files in the root"
	}
	return "the files in " + p.Folder.dir
}

func label(ecosystem, dir string) string {
	if dir == "." {
		return ecosystem
	}
	return ecosystem + "-" + strings.ReplaceAll(dir, "/", ":")
}
