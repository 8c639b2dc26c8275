package gocode

import (
	"cmp"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// Toolchain says where Go's own library and the downloaded modules are. Either may be empty.
type Toolchain struct{ Root, Modules, Version string }

// FindToolchain asks the go on the PATH, if there is one. Nothing is downloaded.
func FindToolchain() Toolchain {
	cmd := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOVERSION")
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local", "GOFLAGS=", "GOWORK=off")
	out, err := cmd.Output()
	if lines := strings.Split(string(out), "\n"); err == nil && len(lines) > 3 {
		return Toolchain{lines[0], lines[1], lines[2]}
	}
	return Toolchain{}
}

// pkg is a folder of Go files.
type pkg struct {
	// path is the import path or, if another package has that, something like it.
	path string
	// repo and files are set for a package in a repository, and dir and version for one that is not.
	repo         *index.Repo
	files        []index.File
	dir, version string
	module       *mod
	// own packages are indexed. The others only give their API.
	own      bool
	inGoroot bool

	unit             *index.Unit
	visiting, loaded bool
	// functions is set if the unit has just been made.
	functions signatures
}

// mod is a module in a repository.
type mod struct {
	path     string
	packages map[string]*pkg
}

// layout finds packages by their import paths. It holds one version of each for all of a job's repositories.
type layout struct {
	toolchain func() Toolchain
	own       []*pkg
	byPath    map[string]*pkg // nil for a path that leads nowhere
	// required has the versions that go.mod files ask for, by module path, the topmost file's first.
	required map[string][]module.Version
}

func (l *layout) add(repo *index.Repo) error {
	modules, err := l.readModules(repo)
	if err != nil {
		return err
	}
	var dirs []string
	files := map[string][]index.File{}
	for _, file := range repo.Files {
		if dir := path.Dir(file.Path); path.Ext(file.Path) == ".go" && !ignored(file.Path) {
			if files[dir] == nil {
				dirs = append(dirs, dir)
			}
			files[dir] = append(files[dir], file)
		}
	}
	for _, dir := range dirs {
		root := dir
		for modules[root] == nil {
			root = path.Dir(root)
		}
		within, _ := filepath.Rel(root, dir) // root is dir or above it
		p := &pkg{path: path.Join(modules[root].path, within), repo: repo, files: files[dir], module: modules[root], own: true}
		if vendored, ok := strings.CutPrefix(within, "vendor/"); ok {
			p.path = vendored
			p.own = false
		}
		if p.own {
			p.module.packages[p.path] = p
			l.own = append(l.own, p)
		}
		// A repository's own package wins over a copy of it that another has vendored.
		if taken := l.byPath[p.path]; taken != nil && !p.own {
			continue
		} else if taken != nil && taken.own {
			p.path = path.Join(repo.Name, dir) + "@" + p.path
		}
		l.byPath[p.path] = p
	}
	return nil
}

// ignored reports whether the go command would leave a file out.
func ignored(file string) bool {
	file = "/" + file
	return strings.Contains(file, "/testdata/") || strings.Contains(file, "/_") || strings.Contains(file, "/.")
}

// readModules returns a repository's modules by their folders. The root always has one.
func (l *layout) readModules(repo *index.Repo) (map[string]*mod, error) {
	files := slices.DeleteFunc(slices.Clone(repo.Files), func(f index.File) bool {
		return path.Base(f.Path) != "go.mod" || ignored(f.Path) || strings.Contains("/"+f.Path, "/vendor/")
	})
	slices.SortStableFunc(files, func(a, b index.File) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	contents, err := repo.Read(files)
	if err != nil {
		return nil, err
	}
	fallback := path.Join("github.com", repo.Name)
	modules := map[string]*mod{".": {path: fallback, packages: map[string]*pkg{}}}
	for i, file := range files {
		dir := path.Dir(file.Path)
		m := &mod{path: cmp.Or(modfile.ModulePath(contents[i]), path.Join(fallback, dir)), packages: map[string]*pkg{}}
		if m.path == "std" {
			m.path = ""
		}
		modules[dir] = m
		l.require(contents[i])
	}
	return modules, nil
}

func (l *layout) require(goMod []byte) {
	parsed, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		if parsed, err = modfile.ParseLax("go.mod", goMod, nil); err != nil {
			return
		}
	}
	for _, required := range parsed.Require {
		version := required.Mod
		for _, replace := range parsed.Replace {
			if replace.Old == required.Mod || replace.Old == (module.Version{Path: required.Mod.Path}) {
				version = replace.New
			}
		}
		l.required[required.Mod.Path] = append(l.required[required.Mod.Path], version)
	}
}

// resolve returns the package that an import means, or nil.
func (l *layout) resolve(from *pkg, importPath string) *pkg {
	if from.module != nil && from.module.packages[importPath] != nil {
		return from.module.packages[importPath]
	}
	if from.inGoroot && !standard(importPath) {
		importPath = "vendor/" + importPath
	}
	p, known := l.byPath[importPath]
	if !known {
		p = l.outside(importPath)
		l.byPath[importPath] = p
	}
	return p
}

func standard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

func (l *layout) outside(importPath string) *pkg {
	if module.CheckImportPath(importPath) != nil {
		return nil
	}
	toolchain := l.toolchain()
	if dir := filepath.Join(toolchain.Root, "src", importPath); toolchain.Root != "" && standard(importPath) && isDir(dir) {
		return &pkg{path: importPath, dir: dir, version: toolchain.Version, inGoroot: true}
	}
	for prefix := importPath; prefix != "." && toolchain.Modules != ""; prefix = path.Dir(prefix) {
		for _, version := range l.required[prefix] {
			folder, badPath := module.EscapePath(version.Path)
			suffix, badVersion := module.EscapeVersion(version.Version)
			dir := filepath.Join(toolchain.Modules, folder+"@"+suffix, importPath[len(prefix):])
			if badPath == nil && badVersion == nil && isDir(dir) {
				return &pkg{path: importPath, dir: dir, version: version.String()}
			}
		}
	}
	return nil
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// read returns the package's files that pass a test by their names, with their content.
func (p *pkg) read(wanted func(name string) bool) ([]index.File, [][]byte, error) {
	var files []index.File
	if p.repo != nil {
		files = slices.DeleteFunc(slices.Clone(p.files), func(f index.File) bool { return !wanted(path.Base(f.Path)) })
		contents, err := p.repo.Read(files)
		return files, contents, err
	}
	// What cannot be read of a dependency is as good as missing.
	var contents [][]byte
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if name := entry.Name(); path.Ext(name) == ".go" && entry.Type().IsRegular() && wanted(name) {
			content, _ := os.ReadFile(filepath.Join(p.dir, name))
			files, contents = append(files, index.File{Path: name}), append(contents, content)
		}
	}
	return files, contents, nil
}
