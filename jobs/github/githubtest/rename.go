package githubtest

import (
	"fmt"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// RenameBranch gives a branch another name. The default branch stays the default, and open pull requests into the
// branch follow it, while those from it are closed.
func (r *Repo) RenameBranch(by *User, from, to string) error {
	defer r.server.change()()
	head := r.git.Branch(from)
	if head == "" {
		return fmt.Errorf("%s has no branch %q", r.fullName(), from)
	}
	if err := r.git.Apply(bare.Update{Ref: "refs/heads/" + to, Old: bare.Zero, New: head}); err != nil {
		return err
	}
	if r.defaultBranch == from {
		r.defaultBranch = to
		if err := r.git.SetHead(to); err != nil {
			return err
		}
	}
	for _, pull := range r.openPulls() {
		if pull.base == from {
			pull.base = to
		}
	}
	return r.moveRef(by, bare.Update{Ref: "refs/heads/" + from, Old: head, New: bare.Zero})
}
