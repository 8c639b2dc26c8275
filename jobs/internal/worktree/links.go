package worktree

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// A commit links to content that is kept elsewhere: the commits of its submodules, and its files in Git LFS. The server
// fetches both and sends them to each sandbox. What it cannot have is no error: the worktree goes without, and says so.

// Source is a repository that may be read.
type Source struct {
	// Key names its mirror: see [OpenMirror]. Address is what its relative submodules are resolved against.
	Key, Address string
	// Fetching runs an exchange with it.
	Fetching func(ctx context.Context, exchange func(Remote) error) error
}

// Links say where a repository's submodules and LFS files may come from.
type Links struct {
	// Home is the repository itself.
	Home Source
	// Trusted is the commit whose .gitmodules counts, so that no change can send the server elsewhere.
	Trusted string
	// Reach returns the repository at an HTTP(S) address. It refuses one with a [Withheld].
	Reach func(ctx context.Context, address string) (Source, error)
}

// Withheld says why a submodule is not fetched, in words that anyone may read.
type Withheld string

func (w Withheld) Error() string { return string(w) }

// links is what a Repo has fetched. Each thing is tried once, so that all the sandboxes of a check have the same.
type links struct {
	mu sync.Mutex
	Links
	byCommit map[string]*linked
	modules  map[[2]string][]module // by path and commit
	objects  map[lfsObject]bool
}

// linked is what one commit links to.
type linked struct {
	// modules has the nested ones too, each after the one that holds it.
	modules []module
	// objects are those that the server has, and pointers the paths of the others.
	objects  []lfsObject
	pointers []string
}

// SetLinks lets the Repo's worktrees have their submodules and LFS files, from their next restore on.
func (r *Repo) SetLinks(to Links) {
	r.links.mu.Lock()
	defer r.links.mu.Unlock()
	if r.links.Trusted != to.Trusted {
		r.links.byCommit = map[string]*linked{}
		r.links.modules = map[[2]string][]module{}
		r.links.objects = map[lfsObject]bool{}
	}
	r.links.Links = to
}

func (r *Repo) linked(ctx context.Context, commit string) (*linked, error) {
	r.links.mu.Lock()
	defer r.links.mu.Unlock()
	if r.links.Trusted == "" {
		return &linked{}, nil
	}
	if known := r.links.byCommit[commit]; known != nil {
		return known, nil
	}
	features, err := r.features(ctx, commit)
	if err != nil {
		return nil, err
	}
	found := &linked{}
	if found.modules, err = r.fetchModules(ctx, features.gitlinks, 0); err != nil {
		return nil, err
	}
	if features.lfs {
		if found.objects, found.pointers, err = r.fetchLFS(ctx, commit); err != nil {
			return nil, err
		}
	}
	r.links.byCommit[commit] = found
	return found, nil
}

// Linked is what a worktree has, and lacks, of the content that a commit links to.
type Linked struct {
	// HasSubmodules and HasLFS are set if it has any.
	HasSubmodules, HasLFS bool
	// Empty are the submodules that it lacks, each with the reason, and Pointers the files that it lacks.
	Empty, Pointers []string
}

// Linked fetches what a commit links to, unless that has been done.
func (r *Repo) Linked(ctx context.Context, commit string) (Linked, error) {
	found, err := r.linked(ctx, commit)
	if err != nil {
		return Linked{}, err
	}
	summary := Linked{HasLFS: len(found.objects) > 0, Pointers: found.pointers}
	for _, m := range found.modules {
		if m.repo == nil {
			summary.Empty = append(summary.Empty, fmt.Sprintf("%s (%s)", m.path, m.why))
		} else {
			summary.HasSubmodules = true
		}
	}
	return summary, nil
}

// Gaps has a sentence for each kind of thing that is lacking.
func (l Linked) Gaps() (sentences []string) {
	const most = 10
	if len(l.Pointers) > 0 {
		sentences = append(sentences, "These files in Git LFS are only pointers, as they could not be fetched: "+plaintext.Some(l.Pointers, most)+".")
	}
	if len(l.Empty) > 0 {
		sentences = append(sentences, "These submodules were not fetched, so they are empty folders: "+plaintext.Some(l.Empty, most)+".")
	}
	return sentences
}

// localPath returns where a repository on this machine keeps something of git's.
func localPath(ctx context.Context, folder, name string) (string, error) {
	found, err := call{workDir: folder, args: []string{"rev-parse", "--path-format=absolute", "--git-path", name}}.run(ctx)
	return strings.TrimSpace(found), err
}
