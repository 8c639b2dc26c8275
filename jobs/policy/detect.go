package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/textfile"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

const homeDir = sandbox.Home

// project is what one ecosystem needs in one folder.
type project struct {
	dir    string
	preset egress.Preset
	// download runs with the preset's egress, and prepare before it with none.
	prepare  []Command
	download []Command
	// litter is what the commands leave in the folder, as .gitignore patterns.
	litter         []string
	test, coverage *Command
	// incidental marks a manifest with no tests beside it, which counts only if the repository has nothing else.
	incidental bool
}

// ecosystems are tried in this order. Each detector returns nil for a folder that is not its kind.
var ecosystems = []struct {
	name   string
	detect func(folder) *project
}{{"go", detectGo}, {"node", detectNode}, {"python", detectPython}, {"rust", detectRust}}

func detect(tree fs.FS, ceiling Ceiling) (setup, commands []Command, err error) {
	root := folder{tree: tree, dir: ".", err: &err}
	projects := findProjects(root)
	for _, p := range projects {
		setup = append(setup, p.setup()...)
		commands = append(commands, p.commands(len(projects) > 1)...)
	}
	numberSetup(setup)
	if root.holds("**/*.bicep") {
		commands = append(commands, bicepCommand())
	}
	for _, list := range [][]Command{setup, commands} {
		for i := range list {
			fitDetected(&list[i], ceiling)
		}
	}
	return setup, commands, err
}

// fitDetected narrows a command to the ceiling. Nobody asked for more, so that is no error.
func fitDetected(c *Command, ceiling Ceiling) {
	c.Detected = true
	if c.Timeout == 0 || c.Timeout > ceiling.CommandTimeout {
		c.Timeout = ceiling.CommandTimeout
	}
	if c.Egress.IsClosed() || len(c.Egress.Beyond(ceiling.Egress)) > 0 {
		c.Egress = closed()
	}
}

type namedProject struct {
	*project
	ecosystem string
}

// findProjects looks in the root, and up to two folders down only if the root has no project with tests.
func findProjects(root folder) []namedProject {
	const maxDepth = 2
	var tested, incidental []namedProject
	level := []folder{root}
	for depth := 0; depth <= maxDepth; depth++ {
		var next []folder
		for _, f := range level {
			before := len(tested)
			for _, ecosystem := range ecosystems {
				p := ecosystem.detect(f.named(ecosystem.name))
				if p == nil {
					continue
				}
				if p.dir = f.dir; !p.incidental {
					tested = append(tested, namedProject{p, ecosystem.name})
				} else if depth == 0 {
					incidental = append(incidental, namedProject{p, ecosystem.name})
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

func (p namedProject) setup() []Command {
	var steps []Command
	if len(p.litter) > 0 {
		steps = append(steps, Command{Run: append([]string{"sh", "-c", hideLitter, "hide-litter"}, p.litter...)})
	}
	steps = append(steps, p.prepare...)
	for _, c := range p.download {
		c.Egress = egress.Declaration{Mode: egress.Allowlist, Presets: []egress.Preset{p.preset}}
		steps = append(steps, c)
	}
	for i := range steps {
		steps[i].Dir, steps[i].Required = p.commandDir(), true
	}
	return steps
}

func (p namedProject) commands(qualify bool) []Command {
	suffix := ""
	if qualify {
		suffix = "-" + label(p.ecosystem, p.dir)
	}
	var commands []Command
	if p.test != nil {
		test := *p.test
		test.Name, test.Dir, test.Check, test.Required = "test"+suffix, p.commandDir(), true, true
		commands = append(commands, test)
	}
	if p.coverage != nil {
		coverage := *p.coverage
		coverage.Name, coverage.Dir = "coverage"+suffix, p.commandDir()
		commands = append(commands, coverage)
	}
	return commands
}

func (p *project) commandDir() string {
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

// folder is one folder of the tree, as a detector sees it. A file that cannot be read fails the whole detection.
type folder struct {
	tree  fs.FS
	dir   string
	label string
	err   *error
}

func (f folder) named(ecosystem string) folder {
	f.label = label(ecosystem, f.dir)
	return f
}

// output names a file outside the tree that belongs to this project.
func (f folder) output(name string) string {
	return fmt.Sprintf("%s/%s-%s", homeDir, strings.ReplaceAll(f.label, ":", "+"), name)
}

func (f folder) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && *f.err == nil {
		*f.err = err
	}
}

func (f folder) entries() []fs.DirEntry {
	entries, err := fs.ReadDir(f.tree, f.dir)
	f.note(err)
	return entries
}

// has reports whether the folder holds any of the files.
func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool {
		return !e.IsDir() && slices.Contains(names, e.Name())
	})
}

func (f folder) hasFolder(name string) bool {
	return slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool { return e.IsDir() && e.Name() == name })
}

// read gives no text for a missing file, and does not follow a link.
func (f folder) read(name string) string {
	const maxManifest = 4 << 20
	if !slices.ContainsFunc(f.entries(), func(e fs.DirEntry) bool { return e.Type().IsRegular() && e.Name() == name }) {
		return ""
	}
	data, err := readUpTo(f.tree, path.Join(f.dir, name), maxManifest)
	f.note(err)
	return textfile.Decode(data)
}

func isForeign(name string) bool {
	return strings.HasPrefix(name, ".") ||
		slices.Contains([]string{"node_modules", "vendor", "third_party", "testdata", "fixtures"}, name)
}

var projectFolder = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,22}$`) // fits in a command's name

// subfolders lists those that may hold a project of the repository's own.
func (f folder) subfolders() []folder {
	skipped := []string{"docs", "doc", "example", "examples", "samples", "templates", "test", "tests"}
	var folders []folder
	for _, e := range f.entries() {
		if name := e.Name(); e.IsDir() && projectFolder.MatchString(name) && !isForeign(name) &&
			!slices.Contains(skipped, name) {
			folders = append(folders, folder{tree: f.tree, dir: path.Join(f.dir, name), err: f.err})
		}
	}
	return folders
}

// listed is a tree that knows all its files, and so need not be walked.
type listed interface{ Paths() []string }

// holds reports whether a file of the repository's own, at any depth, matches a glob. The globs share one ending.
func (f folder) holds(globs ...string) bool {
	ending, prefix := path.Ext(globs[0]), strings.TrimPrefix(f.dir+"/", "./")
	matches := func(name string) bool {
		if !strings.HasSuffix(name, ending) {
			return false
		}
		name, inside := strings.CutPrefix(name, prefix)
		folders := strings.Split(name, "/")
		return inside && !slices.ContainsFunc(folders[:len(folders)-1], isForeign) && Match(globs, name)
	}
	if tree, ok := f.tree.(listed); ok {
		return slices.ContainsFunc(tree.Paths(), matches)
	}
	found := false
	f.note(fs.WalkDir(f.tree, f.dir, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && name != f.dir && isForeign(e.Name()):
			return fs.SkipDir
		case !e.IsDir() && matches(name):
			found = true
			return fs.SkipAll
		}
		return nil
	}))
	return found
}

// anchored makes a .gitignore pattern that matches in this folder alone.
func (f folder) anchored(pattern string) string {
	return strings.TrimSuffix(path.Join("/", f.dir), "/") + "/" + pattern
}
