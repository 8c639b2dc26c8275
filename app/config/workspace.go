package config

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// The lifetimes of a profile's workspaces.
const (
	LifetimeFresh  = "fresh"
	LifetimeShared = "shared"
)

// Workspace declares what a profile's sandboxes hold, and how long they last.
type Workspace struct {
	Lifetime string `yaml:"lifetime"`
	// SharedWith are the repositories whose jobs get the shared workspace: "owner/name", "owner/*", or the absolute
	// path of a folder for errand run.
	SharedWith []string `yaml:"shared_with,omitempty"`

	Root string `yaml:"root,omitempty"`
	// Entries are keyed by their path from the root, or from the home folder if it starts with ~/.
	Entries map[string]settings.Entry `yaml:"entries,omitempty"`
	Env     map[string]string         `yaml:"env,omitempty"`
	Users   []string                  `yaml:"users,omitempty"`
	Groups  map[string][]string       `yaml:"groups,omitempty"`
	RunAs   string                    `yaml:"run_as,omitempty"`
	Grants  []Grant                   `yaml:"grants,omitempty"`
}

// Grant shows a path of the backend's machine in the sandbox.
type Grant struct {
	Path string `yaml:"path"`
	// HostPath defaults to Path.
	HostPath    string `yaml:"host_path" path:"host"`
	Writable    bool   `yaml:"writable,omitempty"`
	Description string `yaml:"description,omitempty"`
}

// validateWorkspace leaves to the sandbox what only that can judge: which paths and accounts are free.
func (c *Config) validateWorkspace(r *report, key string, w Workspace) {
	shared := w.Lifetime == LifetimeShared
	switch {
	case shared && len(w.SharedWith) == 0:
		r.at(key+".lifetime", "is shared, so list in shared_with the repositories that may share it, such as [owner/name]")
	case shared && !c.Gates.AllowCreate:
		r.at(key+".lifetime", "is shared, but with gates.allow_create off every job uses sandbox.workspace; change one of them")
	case w.Lifetime == LifetimeFresh && len(w.SharedWith) > 0:
		r.at(key+".shared_with", "means nothing unless lifetime is shared; set that, or remove this")
	}
	names := slices.Sorted(maps.Keys(w.Entries))
	for _, name := range names {
		c.validateEntry(r, key+".entries."+name, name, w.Entries[name])
		for _, outer := range names {
			if strings.HasPrefix(name, outer+"/") && !w.Entries[outer].Folder {
				r.at(key+".entries."+name, "lies inside the entry %s, which is not a plain folder; give it another path", outer)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		if name == "HOME" || slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}, strings.ToUpper(name)) {
			r.at(key+".env."+name, "is set by Errand itself; remove it")
		}
	}
	for i, grant := range w.Grants {
		if at := yamlfile.Item(key+".grants", i); !strings.HasPrefix(grant.Path, "/") {
			r.at(at+".path", "must be the absolute path at which commands find it, such as /mnt/data")
		} else {
			c.keepPrivate(r, at, grant.HostPath)
			c.keepApart(r, at, grant)
		}
	}
}

// keepApart refuses a writable grant through which a job could alter what checks and other jobs are given, or plant a
// link where the server will follow it. Profiles may grant the very same path as writable.
func (c *Config) keepApart(r *report, key string, grant Grant) {
	if !grant.Writable {
		return
	}
	given := slices.Clone(c.Sandbox.Toolchains)
	for _, profile := range c.Profiles {
		for _, entry := range profile.Workspace.Entries {
			given = append(given, entry.Local, entry.Repository)
		}
		for _, other := range profile.Workspace.Grants {
			if !other.Writable || other.HostPath != grant.HostPath {
				given = append(given, other.HostPath)
			}
		}
	}
	slices.Sort(given)
	for _, path := range given {
		if filepath.IsAbs(path) && overlap(path, grant.HostPath) {
			r.at(key, "is writable and overlaps %s, so a job could alter what checks and other jobs are given; name a path of its own", path)
			return
		}
	}
}

func (c *Config) validateEntry(r *report, key, name string, e settings.Entry) {
	rest := strings.TrimPrefix(name, "~/")
	if parts := strings.Split(rest, "/"); !fs.ValidPath(rest) || rest == "." || rest == "~" {
		r.at(key, "must be named by a path from the root, such as config/dev.yml, or from the home folder, such as ~/.npmrc")
	} else if slices.Contains(parts, ".git") || rest != name && slices.Contains([]string{".errand", "repos"}, parts[0]) {
		r.at(key, "is a path that belongs to git or to Errand; choose another")
	}
	kinds := slices.DeleteFunc([]bool{e.Content != nil, e.Folder, e.Local != "", e.Repository != ""}, func(set bool) bool { return !set })
	switch {
	case len(kinds) != 1:
		r.at(key, "needs exactly one of content, folder: true, local and repository")
	case e.Executable && e.Content == nil:
		r.at(key+".executable", "goes only with content; a local file keeps its own mode")
	case e.Ref != "" && e.Repository == "":
		r.at(key+".ref", "goes only with repository")
	case e.Local != "":
		c.keepPrivate(r, key+".local", e.Local)
	case e.Repository != "" && !filepath.IsAbs(e.Repository) && (!repositoryName.MatchString(e.Repository) || strings.HasSuffix(e.Repository, "*")):
		r.at(key+".repository", "must be owner/name, or the absolute path of a repository on this machine")
	}
}

// keepPrivate refuses a path that would bring Errand's own keys or data into a sandbox.
func (c *Config) keepPrivate(r *report, key, path string) {
	for _, private := range c.PrivatePaths() {
		if overlap(path, private) {
			r.at(key, "overlaps %s, which no sandbox may see; name a path of its own", private)
			return
		}
	}
}

// overlap reports whether one path lies in the other, as they are written or where their links lead.
func overlap(a, b string) bool {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	realA, realB := followLinks(a), followLinks(b)
	return within(a, b) || within(b, a) || within(realA, realB) || within(realB, realA)
}

func followLinks(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}
