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

// Entry is a file with Content, an empty Folder, a copy of the server's Local file or folder, or a Repository.
type Entry struct {
	// Path is absolute, under [sandbox.Root] or [sandbox.Home].
	Path        string
	Description string
	Ephemeral   bool

	Content    string
	Executable bool
	Folder     bool
	Local      string
	// Repository is "owner/name" or a folder. Ref is a branch or a tag, or empty for the default branch.
	Repository, Ref string
}

// Shares reports whether the shared workspace is offered to a repository.
func (m WorkspaceSpec) Shares(repo job.Repo) bool {
	if repo.Local() {
		return slices.Contains(m.SharedWith, repo.Folder)
	}
	return repopattern.MatchAny(m.SharedWith, repo.String())
}
