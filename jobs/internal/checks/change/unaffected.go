package change

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Member is a project in a workspace. Dir is the way to it from the folder of the command that tests it.
type Member struct{ Dir, Name string }

// Unaffected lists the members of a workspace whose tests a command may leave out: nothing in them changed, and
// nothing in them names a member that did, even through others. It lists none if anything changed outside the members,
// other than docs, or if something out there may lead from one member to another.
func (c *Change) Unaffected(command policy.Command) []Member {
	i := slices.IndexFunc(known.Ecosystems, func(e *ecosystem.Ecosystem) bool { return e.Family() == Ran{Command: command}.family() })
	if i < 0 || known.Ecosystems[i].MemberName == nil || len(c.files) == 0 || !everyMember.MatchString(c.textOf(command)) {
		return nil
	}
	e, start := known.Ecosystems[i], path.Clean(command.Dir)
	names := c.members(e, start)
	affected := c.affected(e, names)
	if len(affected) == 0 {
		return nil
	}
	var unaffected []Member
	for _, dir := range slices.Sorted(maps.Keys(names)) {
		if !affected[dir] {
			unaffected = append(unaffected, Member{strings.TrimPrefix(dir, start+"/"), names[dir]})
		}
	}
	return unaffected
}

// members has the names of the projects below a folder, by their folders.
func (c *Change) members(e *ecosystem.Ecosystem, start string) map[string]string {
	names := map[string]string{}
	for _, file := range c.trees[head].paths() {
		dir := path.Dir(file)
		if !slices.Contains(e.Manifests, path.Base(file)) || dir == start || start != "." && !strings.HasPrefix(dir, start+"/") {
			continue
		}
		name := e.MemberName(c.trees[head].read(file))
		if name != "" && name == e.MemberName(c.trees[base].read(file)) && c.isManifest(e, dir, path.Base(file)) {
			names[dir] = name
		}
	}
	return names
}

// affected returns the folders of the members that the change can affect, or nothing if that may be any.
func (c *Change) affected(e *ecosystem.Ecosystem, names map[string]string) set {
	// A member that lies inside another belongs to both.
	owners := func(file string) (dirs []string) {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if names[dir] != "" {
				dirs = append(dirs, dir)
			}
		}
		return dirs
	}
	affected := set{}
	var signs []string
	affect := func(dirs []string) {
		for _, dir := range dirs {
			if !affected[dir] {
				affected[dir] = true
				signs = append(signs, signsOf(dir, names[dir])...)
			}
		}
	}
	for _, f := range c.files {
		if len(owners(f.path)) == 0 && f.kind != Docs {
			return nil
		}
		affect(owners(f.path))
	}
	for len(signs) > 0 {
		round := signs
		signs = nil
		for _, file := range c.trees[head].paths() {
			dirs := owners(file)
			if len(dirs) > 0 && affected[dirs[0]] || !mayLead(e, file, len(dirs) > 0) {
				continue
			}
			text := c.trees[head].read(file)
			if !slices.ContainsFunc(round, func(sign string) bool { return strings.Contains(text, sign) }) {
				continue
			}
			if len(dirs) == 0 {
				return nil
			}
			affect(dirs)
		}
	}
	return affected
}

// mayLead reports whether a file can make a project use another. The workspace's own manifest lists them all.
func mayLead(e *ecosystem.Ecosystem, file string, inMember bool) bool {
	if inMember {
		return !policy.Match(docFiles, file)
	}
	language := known.LanguageOf(file, "")
	return language != nil && language.Family == e.Family() || path.Ext(file) == ".json" && strings.Contains(path.Base(file), "sconfig")
}

// signsOf lists the texts by which a file may refer to a member: its name in quotes or as a key, or its folder in a path.
func signsOf(dir, name string) []string {
	signs := []string{"\n" + name + " ", "\n" + name + ".", "\n" + name + "=", "." + name + "]", strings.ReplaceAll(name, "-", "_") + "::"}
	for _, end := range []string{`"`, "'", "`", "/", "@"} {
		signs = append(signs, `"`+name+end, "'"+name+end, "`"+name+end, ":"+name+end, "/"+path.Base(dir)+end,
			`"`+path.Base(dir)+end, "'"+path.Base(dir)+end)
	}
	return append(signs, "/"+path.Base(dir)+" ", "/"+path.Base(dir)+"\n")
}
