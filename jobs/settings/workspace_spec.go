package settings

import (
	"slices"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/repopattern"
	"github.com/errand-bot/errand/sandbox"
)

// WorkspaceSpec is what a profile declares of its workspaces.
type WorkspaceSpec struct {
	// Spec has the root, the environment, the accounts and the grants.
	Spec    sandbox.Spec
	Entries []Entry
	// Described says what the grants are for, by their paths in the sandbox.
	Described map[string]string
	// SharedWith are the repositories whose jobs share one workspace: "owner/name", "owner/*", or a local folder.
	SharedWith []string
}

// Entry is something that a workspace starts with. Exactly one of Content, Folder, Local and Repository is set.
type Entry struct {
	// Path is absolute, under [sandbox.Root] or [sandbox.Home]. It follows from the entry's key in the operator's file.
	Path string `yaml:"-"`

	Content    *Content `yaml:"content,omitempty"`
	Executable bool     `yaml:"executable,omitempty"`
	Folder     bool     `yaml:"folder,omitempty"`
	// Local is a file or a folder of the server, which is copied.
	Local string `yaml:"local,omitempty" path:"host"`
	// Repository is "owner/name", or the absolute path of a repository on the server. Ref is a branch or a tag.
	Repository string `yaml:"repository,omitempty"`
	Ref        string `yaml:"ref,omitempty"`

	Ephemeral   bool   `yaml:"ephemeral,omitempty"`
	Description string `yaml:"description,omitempty"`
}

// Content is a file's text, with all its white space.
type Content string

// Shares reports whether the shared workspace is offered to a repository.
func (m WorkspaceSpec) Shares(repo job.Repo) bool {
	if repo.Local() {
		return slices.Contains(m.SharedWith, repo.Folder)
	}
	return repopattern.MatchAny(m.SharedWith, repo.String())
}
