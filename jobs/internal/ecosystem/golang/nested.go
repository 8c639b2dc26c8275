package golang

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// maxNested bounds the downloads and the commands that one repository can ask for, and maxWay keeps their names short.
const maxNested, maxWay = 40, 48

var showsOff = regexp.MustCompile(`(?:^|/)(?:docs?|examples?|samples?|bench(?:marks?)?|tools)(?:/|$)`)

// nestedModules finds the modules with tests below another, which "./..." passes over. Each is tested for a change to
// itself, or to a module of the repository that it is built with.
func nestedModules(outer ecosystem.Folder) []ecosystem.Nested {
	ways := outer.FoldersWith("go.mod")
	if len(ways) == 0 {
		return nil
	}
	uses := localUses(outer, append([]string{"."}, ways...))
	var nested []ecosystem.Nested
	for _, way := range ways {
		f := outer.Inside(way)
		if len(nested) == maxNested || len(f.Dir()) > maxWay || showsOff.MatchString(way) || !f.Holds("**/*_test.go") {
			continue
		}
		p := module(f)
		p.Coverage = nil
		if !f.Has("go.sum") && !outer.Has("go.work") && strings.Contains(f.Read("go.mod"), "require") {
			useOwnSums(p, f)
		}
		reached := []string{way}
		for i := 0; i < len(reached); i++ {
			for _, used := range uses[reached[i]] {
				if !slices.Contains(reached, used) {
					reached = append(reached, used)
				}
			}
		}
		// The outer module is all the rest, which no glob says.
		if !slices.Contains(reached, ".") {
			for _, used := range reached {
				p.Test.When = append(p.Test.When, outer.Inside(used).Dir()+"/**")
			}
		}
		nested = append(nested, ecosystem.Nested{Project: p, Dir: f.Dir()})
	}
	return nested
}

// localUses has, for each module, those that it takes from the tree: by a replace directive, or through go.work.
func localUses(outer ecosystem.Folder, ways []string) map[string][]string {
	uses := map[string][]string{}
	for _, way := range ways {
		file, err := modfile.Parse("go.mod", []byte(outer.ReadAt(path.Join(way, "go.mod"))), nil)
		if err != nil || outer.Has("go.work") { // In a workspace a module can import any other without requiring it.
			uses[way] = []string{"."}
			continue
		}
		for _, r := range file.Replace {
			used := path.Join(way, r.New.Path)
			if !slices.Contains(ways, used) {
				used = "."
			}
			if r.New.Version == "" {
				uses[way] = append(uses[way], used)
			}
		}
	}
	return uses
}

// useOwnSums is for a module that keeps no go.sum, and is tidied before its tests. That is done to a copy outside the tree.
func useOwnSums(p *ecosystem.Project, f ecosystem.Folder) {
	copied := f.Output("go.mod")
	p.Download = []policy.Command{{Run: []string{"sh", "-c", `cat go.mod >"$1" && go mod tidy -modfile="$1"`, "tidy-a-copy", copied}}}
	p.Test.Run = slices.Insert(p.Test.Run, 2, "-modfile="+copied)
}
