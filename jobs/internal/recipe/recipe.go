// Package recipe finds out how a repository is set up and tested, from its files and with no model.
//
// The manifests give the projects, each with commands that work in a sandbox. For each project, the job that tests it
// on Linux is then looked for in the workflows, and what that job knows is laid over those commands: versions,
// variables, services, further packages, builds and the test command's own form. Where no job tests it, Copilot's
// set-up steps or the development container stand in. So a workflow can improve on the manifests, and one that cannot
// be understood leaves them as they were.
//
// Whatever rests on a workflow alone, and is not the tests, is optional: its failure stops no job and lowers no verdict.
// What is particular to a language is in its [ecosystem.CI].
package recipe

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/actions"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// maxAddedProjects bounds those that only a workflow shows.
const maxAddedProjects = 4

// finder is one call of Find.
type finder struct {
	ecosystems []*ecosystem.Ecosystem
	tree       fs.FS
	root       ecosystem.Folder
	projects   []*project
	jobs       []*job
	// left is the allowance for reading scripts, in bytes.
	left int
}

// project is a detected one, with what the workflows add.
type project struct {
	ecosystem.Found
	// added is set for one that is beside those of the manifests' own search.
	added bool
}

// Find infers a recipe from the files of a commit. It runs nothing, and a manifest that cannot be read fails it.
func Find(ecosystems []*ecosystem.Ecosystem, tree fs.FS) (policy.Recipe, error) {
	f := finder{ecosystems: ecosystems, tree: tree, root: ecosystem.Root(tree), left: maxScriptBytes}
	for _, found := range ecosystem.FindProjects(ecosystems, f.root) {
		f.projects = append(f.projects, &project{Found: found})
	}
	for _, read := range slices.Concat(actions.Read(tree, sandbox.Root), devContainer(tree)) {
		f.jobs = append(f.jobs, f.readJob(read))
	}
	slices.SortStableFunc(f.jobs, func(a, b *job) int { return cmp.Or(a.doubt()-b.doubt(), a.Leg-b.Leg) })
	f.addProjects()

	var r policy.Recipe
	var builds, tests []policy.Command
	for _, p := range f.projects {
		if j := f.jobFor(p); j != nil {
			builds = append(builds, f.adopt(p, j)...)
			f.addNeeds(&r, j)
		}
	}
	// A manifest that gives no tests even now counts only if the repository has nothing else.
	if slices.ContainsFunc(f.projects, func(p *project) bool { return p.Test != nil && !p.Incidental }) {
		f.projects = slices.DeleteFunc(f.projects, func(p *project) bool { return p.Incidental })
	}
	for _, p := range f.projects {
		r.Setup = append(r.Setup, p.setup(len(f.projects) > fewProjects)...)
		tests = append(tests, p.commands(len(f.projects) > 1)...)
	}
	if len(tests) == 0 {
		tests = f.anyTest(&r)
	}
	r.Toolchains = addToolchains(r.Toolchains, f.unpinned())
	for _, e := range ecosystems {
		if e.Builtin != nil && f.root.Holds(e.Builtin.DetectedBy) {
			builtin := e.Builtin.Command()
			builtin.From = e.Builtin.DetectedBy
			tests = append(tests, builtin)
		}
	}
	// Linters come last, so that nothing which they do can bear on a test.
	r.Commands = numbered(slices.Concat(distinct(builds), tests, f.linters(&r)))
	return r, f.root.Err()
}

// owner returns the nearest project of an ecosystem at or above a folder, or nil.
func (f *finder) owner(e *ecosystem.Ecosystem, dir string) *project {
	var nearest *project
	for _, p := range f.projects {
		if p.Ecosystem == e && holds(p.Folder.Dir(), dir) && (nearest == nil || holds(nearest.Folder.Dir(), p.Folder.Dir())) {
			nearest = p
		}
	}
	return nearest
}

// holds reports whether a folder is another, or lies above it. The root holds all, even what a job puts beside it.
func holds(outer, dir string) bool {
	return outer == "." || dir == outer || strings.HasPrefix(dir, outer+"/")
}

// addProjects takes in those that an ordinary job tests and the manifests' search has passed over.
func (f *finder) addProjects() {
	hadTests := slices.ContainsFunc(f.projects, func(p *project) bool { return !p.Incidental })
	limit := len(f.projects) + maxAddedProjects
	for _, j := range f.jobs {
		for _, s := range j.steps {
			if s.Purpose != ecosystem.Test || s.ecosystem == nil || j.isSpecial() || len(f.projects) >= limit || f.owner(s.ecosystem, s.dir) != nil {
				continue
			}
			if found, ok := s.folder.Project(s.ecosystem); ok && found.Folder.IsOwn() {
				f.projects = append(f.projects, &project{Found: found, added: hadTests})
			}
		}
	}
}

// adopt lays a job over a project, and returns the builds that go before its tests.
func (f *finder) adopt(p *project, j *job) (builds []policy.Command) {
	var installs, tests []ecosystem.Step
	last := j.lastTest(f, p)
	for _, s := range j.steps[:last+1] {
		mine := s.ecosystem == p.Ecosystem && f.owner(p.Ecosystem, s.dir) == p && s.folder.Dir() == p.Folder.Dir()
		switch {
		case mine && s.Purpose == ecosystem.Install:
			installs = append(installs, s.Step)
		case mine && s.Purpose == ecosystem.Test:
			tests = append(tests, s.Step)
		// A project that its own set-up configures and builds needs none of CI's scripts for that.
		case (mine || s.ecosystem == nil && len(p.Prepare) == 0) && s.Purpose == ecosystem.Build && len(tests) == 0 && len(builds) < maxBuilds:
			builds = append(builds, f.check("build", p, s)...)
		}
	}
	if adopt := p.Ecosystem.CI.Adopt; adopt != nil {
		adopt(p.Folder, p.Project, installs, tests)
	}
	if p.Test == nil {
		return nil
	}
	p.Incidental = p.Incidental && len(tests) == 0
	env := j.lastEnv()
	if len(tests) > 0 {
		env = ecosystem.Fullest(tests).Call.Env
	} else if last >= 0 {
		env = j.steps[last].Call.Env
	}
	for _, c := range slices.Concat([]*policy.Command{p.Test, p.Coverage}, p.MoreTests) {
		if c != nil {
			c.Env = f.environment(env, c.Env)
		}
	}
	return builds
}

// fewProjects is how many a change is likely to need all of, such as a server and its front end.
const fewProjects = 3

// setup lets the downloads of an added project fail, or those of one among many, so that it cannot stop work on the others.
func (p *project) setup(amongMany bool) []policy.Command {
	steps := p.Setup()
	for i := range steps {
		steps[i].Required = steps[i].Required && !p.added && !amongMany
	}
	return steps
}

// commands keeps an added project's tests to the changes in its own folder.
func (p *project) commands(qualify bool) []policy.Command {
	commands := p.Commands(qualify)
	for i := range commands {
		commands[i].When = p.when(commands[i].When)
	}
	return commands
}

func (p *project) when(own []string) []string {
	if p.added && len(own) == 0 && p.Folder.Dir() != "." {
		return []string{path.Join(p.Folder.Dir(), "**")}
	}
	return own
}

// anyTest is for a repository in which no ecosystem finds tests: what a job calls its tests is run as it stands, after its builds.
func (f *finder) anyTest(r *policy.Recipe) []policy.Command {
	for _, j := range f.jobs {
		// A script's own step follows those inside it.
		for i, s := range slices.Backward(j.steps) {
			test := f.check("test", nil, s)
			if s.Purpose != ecosystem.Test || s.ecosystem != nil || j.isSpecial() || test == nil {
				continue
			}
			test[0].Required = true
			test[0].Timeout = 0
			f.addNeeds(r, j)
			var builds []policy.Command
			for _, earlier := range j.steps[:i] {
				if earlier.Purpose == ecosystem.Build && earlier.From != s.From && len(builds) < maxBuilds {
					builds = append(builds, f.check("build", nil, earlier)...)
				}
			}
			return append(builds, test...)
		}
	}
	return nil
}

func distinct(commands []policy.Command) (kept []policy.Command) {
	for _, c := range commands {
		if !slices.ContainsFunc(kept, func(other policy.Command) bool {
			return c.Dir == other.Dir && slices.Equal(c.Run, other.Run) && maps.Equal(c.Env, other.Env)
		}) {
			kept = append(kept, c)
		}
	}
	return kept
}
