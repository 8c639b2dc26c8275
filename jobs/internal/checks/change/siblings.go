package change

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// OutOfReach lists those of some projects, each in a folder of its own, that the change cannot affect. Such projects
// share no workspace, so one can use another only by a path. It lists none if anything but docs changed outside them, or
// if the root has a manifest that may tie them together.
func (c *Change) OutOfReach(dirs []string) []string {
	if slices.Contains(dirs, ".") || c.rootMayTie() {
		return nil
	}
	owners := func(file string) []string {
		return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !strings.HasPrefix(file, dir+"/") })
	}
	var reached []string
	for _, f := range c.files {
		if len(owners(f.path)) == 0 && f.kind != Docs {
			return nil
		}
		reached = append(reached, owners(f.path)...)
	}
	slices.Sort(reached)
	reached = slices.Compact(reached)
	if len(reached) == 0 {
		return nil
	}
	for done := 0; done < len(reached); {
		var signs []string
		for _, dir := range reached[done:] {
			signs = append(signs, pathSigns(dir)...)
		}
		done = len(reached)
		reach := func(file string, text func() string) {
			others := slices.DeleteFunc(owners(file), func(dir string) bool { return slices.Contains(reached, dir) })
			if len(others) > 0 && containsAny(text(), signs) {
				reached = append(reached, others...)
			}
		}
		for _, command := range slices.Concat(c.policy.Setup, c.policy.Commands) {
			reach(command.Dir+"/", func() string { return strings.Join(command.Run, " ") })
		}
		for _, file := range c.trees[head].paths() {
			if !policy.Match(docFiles, file) {
				reach(file, func() string { return c.trees[head].read(file) })
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return slices.Contains(reached, dir) })
}

func (c *Change) rootMayTie() bool {
	names := slices.Clone(known.WorkspaceFiles)
	for _, e := range known.Ecosystems {
		names = append(names, e.Manifests...)
	}
	return slices.ContainsFunc(names, c.trees[head].has)
}

// pathSigns lists the texts by which a file in another project may lead to a folder: a path, or a part of one.
func pathSigns(dir string) []string {
	name := path.Base(dir)
	return []string{"./" + dir, "./" + name, "/workspace/" + dir, `"` + name + `"`, "'" + name + "'", `"` + dir + "/", "'" + dir + "/"}
}

func containsAny(text string, signs []string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}
