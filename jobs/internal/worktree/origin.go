package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
)

// Origin is the remote as a sandbox's git knows it.
type Origin struct {
	// URL is what git remote -v shows. It holds no credential.
	URL string
	// Branch is the short name of the base branch, and Tip is its commit.
	Branch, Tip string
}

// SetOrigin says what the Repo's worktrees are clones of, from their next restore on.
func (r *Repo) SetOrigin(origin Origin) { r.origin.Store(&origin) }

// RefsDigest changes with the name of the base branch and with the tags, which commands in a worktree can read.
func (r *Repo) RefsDigest() string {
	names := r.mirror.showing().refs.under(tagRefs).String()
	if origin := r.origin.Load(); origin != nil {
		names += origin.Branch
	}
	return shortDigest(names)
}

// origin returns the zero Origin unless there is a base branch to name.
func (w *Worktree) origin() Origin {
	set := w.repo.origin.Load()
	if set == nil || checkRef(BranchRef(set.Branch)) != nil {
		return Origin{}
	}
	return Origin{URL: set.URL, Branch: set.Branch, Tip: cmp.Or(w.options.Base, set.Tip)}
}

// runWithRefs runs an operation that ends in the script's follow_origin, which reads a line to note and then
// the refs that a clone would have.
func (w *Worktree) runWithRefs(ctx context.Context, operation string, args ...string) error {
	refs := w.given.refs.under(tagRefs)
	if origin := w.origin(); origin.Tip != "" {
		refs = append(refs, namedObject{origin.Tip, "refs/remotes/origin/" + origin.Branch})
		// Git cannot have both a branch and another below its name.
		base, own := origin.Branch+"/", w.options.Branch+"/"
		if !strings.HasPrefix(base, own) && !strings.HasPrefix(own, base) {
			refs = append(refs, namedObject{origin.Tip, BranchRef(origin.Branch)})
		}
	}
	note := w.edition + ":" + w.tagsDigest() + ":" + w.origin().Tip
	_, err := w.run(ctx, strings.NewReader(note+"\n"+refs.String()), append([]string{operation}, args...)...)
	return err
}

func (w *Worktree) tagsDigest() string { return shortDigest(w.given.refs.under(tagRefs).String()) }

func shortDigest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// originEnvironment has the base branch, and sections for git's config files.
func (w *Worktree) originEnvironment() []string {
	origin := w.origin()
	return []string{
		"ERRAND_BASE=" + origin.Branch,
		"ERRAND_USER=" + fmt.Sprintf("[user]\nname = %s\nemail = %s", quoted(w.options.Name), quoted(w.options.Email)),
		"ERRAND_REMOTE=" + fmt.Sprintf(
			"[remote \"origin\"]\nurl = %s\nfetch = +refs/heads/*:refs/remotes/origin/*\n[branch %s]\nremote = origin\nmerge = %s",
			quoted(origin.URL), quoted(origin.Branch), quoted(BranchRef(origin.Branch))),
	}
}
